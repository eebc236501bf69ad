import asyncio
from datetime import UTC, datetime

import pytest

from kingclaw.errors import BadInput
from kingclaw.lib.web.throttle import Throttle
from kingclaw.teams.quant.market.instruments import resolve
from kingclaw.teams.quant.market.prices import read_prices
from kingclaw.teams.quant.portfolio.stream import read_portfolio
from tests.support.markets import Hurried, daily_csv
from tests.support.statements import serve_lists

FILL = {"kind": "fill", "id": "a", "day": "2024-06-03", "symbol": "2330.TW", "side": "buy"}


async def test_he_keeps_a_ledger_with_no_company_no_model_and_no_prices(kingclaw, rehearsal):
    await kingclaw.text("portfolio", "cash", "2,000,000")
    assert "2 張 300 股" in await kingclaw.text(
        "portfolio", "buy", "2330.TW", "2張300股", "610", "--unlisted"
    )
    sold = await kingclaw.json("portfolio", "sell", "2330", "300", "650.5", "--fee", "0")
    [held] = sold["holdings"]
    assert sold["cash"] == 2_000_000 - 1_404_999 + 195_150
    assert (held["symbol"], held["shares"], held["price_state"]) == ("2330.TW", 2000, "booked")
    assert held["cost"] == pytest.approx(1_404_999 * 20 / 23)

    for arguments, said in [(("sell", "2330.TW", "2001", "600"), "--short"), (("cash", "610,5"), "數字")]:
        ran = await kingclaw("portfolio", *arguments, "--json")
        assert (ran.code, ran.out, said in ran.err) == (1, "", True)
    assert (await kingclaw.json("portfolio", "undo", "3"))["cash"] == 595_001
    corrected = await kingclaw.json("portfolio", "cash", "300萬", "--replaces", "1")
    assert corrected["cash"] == 1_595_001
    entries = await kingclaw.json("portfolio", "entries")
    assert [each["number"] for each in entries if each["reversed"]] == [1, 3]


async def test_programs_that_report_one_fill_together_book_it_once(idle_office):
    await idle_office.start("ceo")
    ask = idle_office.client.request
    fill = FILL | {"shares": 1000, "price": 610.5}
    replies = await asyncio.gather(*(ask("portfolio_book", {"entries": [fill]}, key=key) for key in "abc"))
    assert sorted(reply["booked"] for reply in replies) == [[], [], ["a"]]
    for key, reply in zip("abc", replies, strict=True):
        assert (await ask("portfolio_book", {"entries": [fill]}, key=key))["booked"] == reply["booked"]
    with pytest.raises(BadInput, match="股數"):
        await ask("portfolio_book", {"entries": [fill | {"id": "b"}, fill | {"id": "c", "shares": -1}]})
    with pytest.raises(BadInput, match="查不到 APPL"):
        await ask("portfolio_book", {"entries": [fill | {"id": "d", "symbol": "APPL"}], "verify": True})
    assert len((await read_portfolio(idle_office.log)).entries) == 1


async def test_a_company_that_is_up_records_closes_and_compares_with_0050(
    idle_office, sources, kingclaw, monkeypatch
):
    monkeypatch.setattr(Throttle, "wait_turn", Hurried().wait_turn)
    bars = daily_csv(resolve("0050.TW").last_closed_day(datetime.now(UTC)), count=30)
    first, *_, last = read_prices(bars, "bars").bars[-10:]
    sources.set_bars("0050.TW", bars)
    await idle_office.start("ceo")
    fill = FILL | {"symbol": "0050.TW", "day": first.time, "shares": 1000, "price": first.close, "fee": 0}
    await idle_office.client.request("portfolio_book", {"entries": [fill]})
    await idle_office.restart()
    await idle_office.until("team.portfolio.closes_recorded", lambda event: event.body.benchmark)
    compared = (await kingclaw.json("portfolio", "show", "--offline"))["compared"]
    gain = pytest.approx(last.close / first.close - 1, abs=1e-8)
    assert compared == {
        "until": last.time,
        "return": gain,
        "benchmark": {"symbol": "0050.TW", "return": gain},
    }


async def test_a_bare_code_is_looked_up_on_both_boards(kingclaw, rehearsal, sources):
    serve_lists(sources)
    sources.set_quote("6488.TWO", 400, datetime.now(UTC))
    assert (await kingclaw.json("portfolio", "buy", "6488", "30", "400"))["entry"]["symbol"] == "6488.TWO"
    assert (await kingclaw("portfolio", "buy", "9999", "30", "400")).code == 1
