import re
from datetime import date, datetime

import pytest

from kingclaw.errors import BadInput
from kingclaw.teams.quant.market.instruments import resolve


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (" ２３３０.tw", ("2330.TW", "taiwan", "TWD")),
        ("TPEX:6488", ("6488.TWO", "taiwan", "TWD")),
        ("00636K.TW", ("00636K.TW", "taiwan", "")),
        ("^TWII", ("^TWII", "taiwan", "TWD")),
        ("nasdaq:aapl", ("AAPL", "us", "USD")),
        ("BRK.B", ("BRK-B", "us", "USD")),
        ("SOL.US", ("SOL.US", "us", "USD")),
        ("btc/usdt", ("BTC-USDT", "crypto", "USDT")),
        ("BINANCE:PEPEUSDT", ("PEPE-USDT", "crypto", "USDT")),
        ("ETHBTC", ("ETH-BTC", "crypto", "BTC")),
        *[(symbol, (symbol, "other", "")) for symbol in ("EUR/USD", "0700.HK", "VOD.L", "ES=F", "SAMPLE")],
    ],
)
def test_a_symbol_has_one_spelling(typed, expected):
    found = resolve(typed)
    assert (found.symbol, found.market, found.currency) == expected
    assert resolve(found.symbol) == found


@pytest.mark.parametrize(
    ("typed", "message"), [("2330", "2330.TW or 2330.TWO"), ("BTC", "BTC-USD"), ("a b", "not a")]
)
def test_a_doubtful_symbol_is_refused(typed, message):
    with pytest.raises(BadInput, match=message):
        resolve(typed)


@pytest.mark.parametrize(
    ("symbol", "now", "day"),
    [
        ("2330.TW", "2024-06-17T13:59+08:00", 14),
        ("2330.TW", "2024-06-17T14:00+08:00", 17),
        ("AAPL", "2024-06-18T04:29+08:00", 14),
        ("AAPL", "2024-06-18T04:30+08:00", 17),
        ("BTC-USD", "2024-06-17T07:59+08:00", 15),
        ("BTC-USD", "2024-06-17T08:00+08:00", 16),
    ],
)
def test_a_bar_is_final_only_after_its_market_closes(symbol, now, day):
    assert resolve(symbol).last_closed_day(datetime.fromisoformat(now)) == date(2024, 6, day)


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        *[(name, f"TAIFEX:{name.upper()}") for name in ("txf", "TX", "MTX", "MXF", "TMF", "台指期")],
        *[(name, "^TWII") for name in ("臺指期", "TAIEX", "加權指數")],
        ("SPX", "^GSPC"),
        ("NQ", "NQ=F"),
        ("VIX", "^VIX"),
    ],
)
def test_a_future_or_a_bare_index_is_refused_with_what_to_write(typed, written):
    with pytest.raises(BadInput, match=re.escape(written)):
        resolve(typed)
    assert resolve(written).symbol == written


@pytest.mark.parametrize("typed", ["TX.US", "nyse:tx"])
def test_a_real_us_ticker_of_such_a_name_is_reachable(typed):
    found = resolve(typed)
    assert (found.symbol, found.market, resolve(found.symbol)) == ("TX.US", "us", found)
