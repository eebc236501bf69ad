import pytest

from kingclaw.company.parameters import clean_params, clean_profile, listed_values
from kingclaw.errors import BadInput
from proto.company_events import Profile
from tests.support.company import default_company

COMPANY = default_company()


@pytest.mark.parametrize(
    "typed", ["2024-01-05", "2024/1/5", "2024.01.05", "20240105", "2024年1月5日", " ２０２４－０１－０５ "]
)
def test_a_day_may_be_typed_in_any_year_first_spelling(typed):
    assert clean_params({"as_of": typed, "other": " kept "}, COMPANY) == {
        "as_of": "2024-01-05",
        "other": " kept ",
    }


@pytest.mark.parametrize(
    "typed", ["", "01/02/2024", "2023-02-29", "113/01/05", "0000-01-01", "2024-01-05 9:00"]
)
def test_a_day_that_is_ambiguous_or_impossible_is_refused(typed):
    with pytest.raises(BadInput, match="is not a date; write it like 2024-01-31"):
        clean_params({"as_of": typed}, COMPANY)


@pytest.mark.parametrize(
    ("typed", "symbol"),
    [(" 2330.tw\n", "2330.TW"), ("２３３０．ＴＷ", "2330.TW"), ("^twii", "^TWII"), ("btc/usd", "BTC-USD")],
)
def test_a_symbol_has_one_spelling(typed, symbol):
    assert clean_params({"symbol": typed}, COMPANY) == {"symbol": symbol}


@pytest.mark.parametrize("typed", ["", " ", "^", "2330 TW", "../x", "A\nB", "{symbol}", "A" * 33])
def test_what_is_no_symbol_is_refused(typed):
    with pytest.raises(BadInput, match="is not a symbol"):
        clean_params({"symbol": typed}, COMPANY)


def test_a_stored_symbol_that_is_now_ambiguous_spoils_neither_the_profile_nor_the_other_symbols(load):
    stored = load({"company.toml": '[profile]\nwatchlist = ["TXF", "2330.tw"]'}).config.profile
    assert [*listed_values(stored, COMPANY).values()] == [("2330.TW",)]
    assert clean_profile(stored, COMPANY, stored).watchlist == ("TXF", "2330.TW")
    with pytest.raises(BadInput, match="TAIFEX:MXF"):
        clean_profile(Profile(watchlist=("TXF", "MXF")), COMPANY, stored)
