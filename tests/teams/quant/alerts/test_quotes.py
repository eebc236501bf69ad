from datetime import date, datetime
from decimal import Decimal

import pytest

from kingclaw.platform.settings import Settings
from kingclaw.teams.quant.market.quote import Quote, is_current
from kingclaw.teams.quant.market.sessions import session
from kingclaw.teams.quant.sources import mis, quotes
from tests.support.markets import Hurried
from tests.support.watching import TAIPEI, moment


def at(text):
    return datetime.fromisoformat(f"2026-{text}").replace(tzinfo=TAIPEI)


@pytest.mark.parametrize(
    ("symbol", "quoted", "now", "current"),
    [
        ("2330.TW", "03-06 10:00", "03-06 10:09", True),
        ("2330.TW", "03-06 10:00", "03-06 10:11", False),
        ("2330.TW", "03-06 13:29", "03-06 13:33", True),
        ("2330.TW", "03-06 13:29", "03-06 15:00", False),
        ("2330.TW", "03-06 13:30", "03-09 09:05", True),  # over a weekend
        ("2330.TW", "03-06 13:30", "03-09 09:11", False),
        ("2330.TW", "02-26 13:30", "02-27 11:00", True),  # a listed holiday
        ("2330.TW", "03-09 10:00", "03-06 10:00", False),
        ("AAPL", "04-03 04:00", "04-03 23:00", True),  # Good Friday
        ("BTC-USD", "03-07 10:00", "03-07 10:11", False),
        ("USDTWD=X", "03-07 05:00", "03-09 12:00", True),
        ("USDTWD=X", "03-03 05:00", "03-05 12:00", False),
    ],
)
def test_a_quote_ages_only_while_its_market_is_open(symbol, quoted, now, current):
    quote = Quote(symbol, Decimal(1), at(quoted), "", holidays=(date(2026, 2, 27),))
    assert is_current(quote, at(now)) is current


def test_new_york_keeps_its_holidays_and_half_days():
    assert f"{session('AAPL', at('11-26 20:00')).closes:%m-%d %H:%M}" == "11-27 13:00"
    assert session("AAPL", at("07-03 20:00")).day == date(2026, 7, 6)


async def ask(sources, source, symbols, now, known=None):
    wire = quotes.wire_to(source, Hurried(), Settings({"KINGCLAW_SOURCES_URL": sources.url}))
    return await quotes.ask(wire, symbols, known or {}, (), now)


@pytest.mark.parametrize(
    ("row", "before", "price"),
    [
        ({"z": "79.3000"}, None, "79.3"),
        ({}, None, "79.3"),
        ({}, "79.4", "79.4"),
        ({"b": "79.2000_", "a": "79.3000_"}, "79.5", "79.3"),
        ({"b": "-", "a": "0.0000_79.2000_"}, "79.5", "79.2"),
        ({"ts": "1", "z": "71.2000", "pz": "71.2000", "b": "71.2000_", "a": "71.3000_"}, "79.4", "79.4"),
        ({"l": "-", "h": "-"}, None, "79.1"),
        ({"l": "-", "h": "-", "b": "-", "a": "-"}, None, None),
    ],
)
async def test_the_price_when_the_last_trade_is_not_given(sources, row, before, price):
    """The figures are those of a real reply for 1215."""
    now = moment("11:29:31")
    real = {"z": "-", "pz": "-", "l": "79.2000", "h": "79.5000", "y": "79.1000"}
    sources.set_quote("1215.TW", 1, now, **real | {"b": "79.3000_79.2000_", "a": "79.4000_79.5000_"} | row)
    known = {"1215.TW": Quote("1215.TW", Decimal(before), moment("11:28"), "")} if before else {}
    quote = (await ask(sources, mis.SOURCE, ["1215.TW"], now, known)).quotes.get("1215.TW")
    assert (quote and str(quote.price)) == price


async def test_a_trial_before_the_open_is_no_price(sources):
    sources.set_quote("2330.TW", 900, moment("08:45"), ts="1", l="-", h="-", y="1000.0000")
    quote = (await ask(sources, mis.SOURCE, ["2330.TW"], moment("08:45"))).quotes["2330.TW"]
    assert (quote.price, quote.at) == (1000, moment("13:30", -1))


async def test_both_boards_share_a_batch_and_the_wrong_board_is_unknown(sources):
    symbols = ["6488.TWO", "^TWII", *(f"{1101 + n}.TW" for n in range(60))]
    for symbol in symbols:
        sources.set_quote(symbol, 10, moment("10:00"))
    answers = await ask(sources, mis.SOURCE, [*symbols, "6488.TW"], moment("10:00"))
    assert ({*answers.quotes}, answers.unknown, len(sources.requests)) == ({*symbols}, {"6488.TW"}, 2)
    sources.fail("mis", "refused")
    assert "參數不足" in (await ask(sources, mis.SOURCE, symbols, moment("10:00"))).failure


async def test_other_markets_have_their_own_sources(sources):
    prices = {"AAPL": "201.5", "USDTWD=X": "31.25", "BTC-USD": "65000.1", "ETH-USDT": "3000.5"}
    found, unknown = {}, set()
    for symbol, price in prices.items():
        sources.set_quote(symbol, float(price), moment("23:00"))
    for source, batch in quotes.by_source(["ZZZZ", "ZZZ-USD", "ZZZ-USDT", "7203.T", *prices]).items():
        answers = await ask(sources, source, batch, moment("23:00"))
        found, unknown = found | answers.quotes, unknown | answers.unknown
    assert {symbol: str(quote.price) for symbol, quote in found.items()} == prices
    assert unknown == {"ZZZZ", "ZZZ-USD", "ZZZ-USDT"}
