import pytest

from tests.support import statements as files

pytestmark = pytest.mark.slow


async def test_a_statement_is_booked_once_and_one_in_doubt_not_at_all(kingclaw, sources, tmp_path):
    files.serve_lists(sources)
    (tmp_path / "a.csv").write_text("date,symbol,side,quantity,price,fee\n2025-03-03,2330,buy,2,610,486\n")
    asked = await kingclaw("portfolio", "import", "a.csv")
    assert asked.code and "「張」還是「股」" in asked.err and "--unit lots" in asked.err
    assert "沒有記帳" in await kingclaw.text("portfolio", "import", "a.csv", "--unit", "張", "--dry-run")
    for booked in (1, 0):
        shown = await kingclaw.json("portfolio", "import", "a.csv", "--unit", "lots")
        [holding] = shown["holdings"]
        assert (shown["booked"], shown["known"], shown["cash"]) == (booked, 1 - booked, -1_220_486)
        assert (holding["symbol"], holding["shares"], holding["cost"]) == ("2330.TW", 2000, 1_220_486)
