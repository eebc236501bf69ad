import asyncio
from array import array
from datetime import UTC, date, datetime, timedelta

import pytest

from kingclaw.lib.web.throttle import SourceError, Throttle
from kingclaw.platform.log.database import Database
from kingclaw.teams.quant.market.instruments import resolve
from kingclaw.teams.quant.market.prices import read_prices
from kingclaw.teams.quant.sources import prices
from kingclaw.teams.quant.sources.prices import months, sources
from tests.support.markets import daily_csv
from tests.teams.quant.sources.conftest import DAY, bars, on_yahoo

pytestmark = pytest.mark.slow

HEADER = "Date,Open,High,Low,Close,Adj Close,Volume\n"


def months_asked(markets):
    return sum(request.path.endswith("STOCK_DAY") for request in markets.requests)


@pytest.mark.parametrize(
    ("symbol", "source", "adjusted"),
    [
        *[
            (symbol, "Yahoo Finance", "dividends_and_splits")
            for symbol in ("2330.TW", "6488.TWO", "^TWII", "BRK.B", "BTC.US")
        ],
        ("BTC/USDT", "Binance", "none"),
        ("BTC-USD", "Coinbase", "none"),
    ],
)
async def test_every_page_arrives_and_nothing_after_the_as_of_date(markets, fetch, symbol, source, adjusted):
    csv = daily_csv(DAY + timedelta(30), 2100, resolve(symbol).weekends)
    markets.set_bars(symbol, csv)
    fetched = await fetch(symbol)
    assert bars(fetched.csv) == read_prices(csv, "").until(DAY).bars
    assert (fetched.source, fetched.adjusted) == (source, adjusted)


@pytest.mark.parametrize("symbol", ["2330.TW", "AAPL", "BTC-USD", "BTC-USDT"])
async def test_the_unfinished_bar_is_left_out(markets, fetch, symbol):
    instrument, now = resolve(symbol), datetime.now(UTC)
    markets.set_bars(symbol, daily_csv(now.date() + timedelta(3), 20, instrument.weekends))
    last = bars((await fetch(symbol, None)).csv)[-1].day
    assert last in {instrument.last_closed_day(moment) for moment in (now, datetime.now(UTC))}


async def test_history_stops_at_twenty_years(markets, fetch):
    markets.set_bars("AAPL", daily_csv(DAY, 5400), "Apple Inc.")
    fetched = await fetch("AAPL")
    assert (bars(fetched.csv)[0].time, fetched.name) == ("2004-06-14", "Apple Inc.")


async def test_earlier_dividends_count_and_later_splits_and_dividends_leave_no_trace(markets, fetch):
    rows = "2024-06-13,25,25,25,25,10,400\n2024-06-14,20,20,20,20,10,400\n2024-06-17,21,21,21,21,21,400\n"
    markets.set_bars("AAPL", (HEADER + rows).encode())
    splits = {str(at): {"date": at, "numerator": 4, "denominator": 1} for at in (1598880600, 1718631000)}
    on_yahoo(markets, lambda result: result.update(events={"splits": splits}))
    read = read_prices((await fetch("AAPL")).csv, "")
    assert [(bar.close, bar.volume) for bar in read.bars] == [(100, 100), (80, 100)]
    assert [bar.close for bar in read.adjusted().bars] == [80, 80]


async def test_without_a_usable_adjusted_close_there_is_no_such_column(markets, fetch):
    markets.set_bars("AAPL", f"{HEADER}2024-06-13,5,5,5,5,-1,1\n2024-06-14,6,6,6,6,6,1\n".encode())
    fetched = await fetch("AAPL")
    assert (fetched.adjusted, [bar.close for bar in bars(fetched.csv)]) == ("none", [5, 6])


async def test_yahoos_null_impossible_repeated_and_noisy_rows(markets, fetch):
    def spoil(result):
        quote = result["indicators"]["quote"][0]
        quote["open"][0], quote["low"][1] = None, 1e6
        quote["low"][2] = array("f", [39.7])[0]
        for column in (result["timestamp"], *quote.values(), result["indicators"]["adjclose"][0]["adjclose"]):
            column.append(column[-1])
        quote["volume"][-1] = 1234

    markets.set_bars("AAPL", daily_csv(DAY, 4))
    on_yahoo(markets, spoil)
    read = read_prices((await fetch("AAPL")).csv, "")
    assert (read.dropped, len(read.bars), read.bars[0].low, read.bars[1].volume) == (2, 2, 39.7, 1234)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("symbol", "TSM", "symbol is 'TSM', not '2330.TW'"),
        ("currency", "USD", "currency is 'USD', not 'TWD'"),
        ("currency", None, "currency"),
        ("exchangeName", "TWO", "exchange is 'TWO', not 'TAI'"),
        ("exchangeTimezoneName", "Asia/Tokyo", "timezone"),
    ],
)
async def test_a_ticker_is_never_taken_for_another_company(markets, fetch, key, value, message):
    markets.set_bars("2330.TW", daily_csv(DAY, 5))
    on_yahoo(markets, lambda result: result["meta"].update({key: value}))
    with pytest.raises(SourceError, match=f"another instrument: its {message}"):
        await fetch("2330.TW")
    assert not markets.to("twse")


@pytest.mark.parametrize(
    ("symbol", "source", "change"),
    [
        ("2330.TW", "twse", lambda body: body.update(title=body["title"].replace("2330", "2303"))),
        ("BTC-USDT", "binance", lambda body: body["symbols"][0].update(baseAsset="BT", quoteAsset="CUSDT")),
        ("BTC-USD", "coinbase", lambda body: body.update(quote_currency="EUR")),
    ],
)
async def test_the_other_sources_are_checked_too(markets, fetch, symbol, source, change):
    markets.set_bars(symbol, daily_csv(DAY, 5))
    markets.fail("yahoo")
    markets.edit[source] = change
    with pytest.raises(SourceError, match="another instrument"):
        await fetch(symbol)


@pytest.mark.parametrize("symbol", ["2330.TW", "AAPL", "BTC-USD", "BTC-USDT"])
@pytest.mark.parametrize(
    ("days", "message"), [(-10, "stale reply: its last bar is 2024-06-04"), (400, "empty")]
)
async def test_a_stale_or_empty_reply_says_so(markets, fetch, symbol, days, message):
    markets.set_bars(symbol, daily_csv(DAY + timedelta(days), 200))
    with pytest.raises(SourceError, match=f"no prices for {symbol}: .*{message}"):
        await fetch(symbol)
    assert months_asked(markets) <= 2


async def test_the_lunar_new_year_is_not_staleness(markets, fetch):
    markets.set_bars("2330.TW", daily_csv(date(2023, 1, 17), 5))
    markets.fail("twse", report="holidaySchedule")
    assert bars((await fetch("2330.TW", date(2023, 1, 29))).csv)[-1].time == "2023-01-17"


@pytest.mark.parametrize(
    ("symbol", "source", "error", "message"),
    [
        ("AAPL", "yahoo", "unknown", "Yahoo Finance does not know the symbol"),
        ("AAPL", "yahoo", "rate_limit", "Yahoo Finance is limiting requests"),
        ("AAPL", "yahoo", "down", "not prices .*Will be right back"),
        ("AAPL", "yahoo", (200, ""), "it is empty"),
        ("AAPL", "yahoo", (200, {"chart": {"result": []}}), "empty reply"),
        ("2330.TW", "twse", "rate_limit", "Yahoo Finance does not know .*; TWSE failed .*SECURITY"),
        ("2330.TW", "twse", "bad_date", "TWSE refused .*查詢日期"),
        ("BTC-USDT", "binance", "unknown", "Invalid symbol"),
        ("BTC-USDT", "binance", "banned", "Binance has banned"),
        ("BTC-USDT", "binance", "region", "Binance does not serve this region"),
        ("BTC-USD", "coinbase", "unknown", "Coinbase does not know the symbol"),
        ("BTC-USD", "coinbase", "down", r"Coinbase failed \(HTTP 500"),
    ],
)
async def test_failures_are_told_apart(markets, fetch, symbol, source, error, message):
    markets.fail(source, error)
    with pytest.raises(SourceError, match=message):
        await fetch(symbol)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda result: result["timestamp"].pop(), "differ in length"),
        (lambda result: result["meta"].update(dataGranularity="1mo"), "not daily"),
        (lambda result: result.update(timestamp=[10**18] * 5), "not prices"),
    ],
)
async def test_a_malformed_chart_is_an_error(markets, fetch, change, message):
    markets.set_bars("AAPL", daily_csv(DAY, 5))
    on_yahoo(markets, change)
    with pytest.raises(SourceError, match=message):
        await fetch("AAPL")


async def test_a_source_that_limits_requests_is_asked_again(markets, fetch, throttle, monkeypatch):
    async def wait_turn(host, gap):
        markets.fail("yahoo", None if markets.requests else "rate_limit")

    markets.set_bars("AAPL", daily_csv(DAY, 5))
    monkeypatch.setattr(throttle, "wait_turn", wait_turn)
    assert (len(bars((await fetch("AAPL")).csv)), len(markets.requests)) == (5, 2)


async def test_twse_stands_in_for_yahoo_within_its_limits(markets, fetch, throttle):
    csv = daily_csv(DAY, 700)
    markets.set_bars("2330.TW", csv, "台積電")
    markets.fail("yahoo", "rate_limit")
    fetched = await fetch("2330.TW", DAY - timedelta(1))
    assert (fetched.name, fetched.source, fetched.adjusted) == ("台積電", "TWSE", "none")
    assert bars(fetched.csv) == [bar for bar in bars(csv)[:-1] if bar.time >= "2022-07"]
    assert {gap for host, gap in throttle.turns if "twse" in host} == {2}
    assert months_asked(markets) == months.MONTHS

    assert bars((await fetch("2330.TW")).csv)[-1].day == DAY
    assert months_asked(markets) == months.MONTHS + 1  # the finished months were kept


async def test_twse_with_no_bar_yet_this_month_and_a_recent_listing(markets, fetch):
    markets.set_bars("2330.TW", daily_csv(date(2024, 5, 31), 30))
    markets.fail("yahoo")
    assert len(bars((await fetch("2330.TW", date(2024, 6, 2))).csv)) == 30
    assert months_asked(markets) == 4


async def test_a_good_reply_is_cached_in_postgres_and_a_failure_is_not(markets, fetch, database_url):
    markets.set_bars("BTC-USDT", daily_csv(DAY, 5, True))
    async with Database.open(database_url, "agents") as database:
        throttle = Throttle(database)
        markets.fail("binance")
        with pytest.raises(SourceError):
            await fetch("BTC-USDT", throttle=throttle)
        markets.fail("binance", None)
        first = await fetch("BTC-USDT", throttle=throttle)
        markets.fail("binance")
        assert await fetch("BTCUSDT", throttle=throttle) == first


async def test_a_reply_that_lacks_the_newest_bar_is_asked_for_again(markets, fetch):
    closed = resolve("AAPL").last_closed_day(datetime.now(UTC))
    markets.set_bars("AAPL", daily_csv(closed - timedelta(1), 5))
    assert bars((await fetch("AAPL", None)).csv)[-1].day < closed
    markets.set_bars("AAPL", daily_csv(closed, 5))
    assert bars((await fetch("AAPL", None)).csv)[-1].day == closed


async def test_an_unknown_market_asks_for_a_file(markets, fetch):
    with pytest.raises(SourceError, match="give a price file"):
        await fetch("SAMPLE")
    assert markets.requests == []


@pytest.mark.parametrize(
    ("module", "limit", "message"),
    [(sources, "REQUEST_SECONDS", "did not answer"), (prices, "DEADLINE_SECONDS", "did not finish")],
)
async def test_a_silent_source_times_out(fetch, monkeypatch, module, limit, message):
    async def listen(reader, writer):
        await reader.read()
        writer.close()

    monkeypatch.setattr(module, limit, 0.05)
    async with await asyncio.start_server(listen, "127.0.0.1", 0) as server:
        with pytest.raises(SourceError, match=message):
            await fetch("AAPL", url=f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")


async def test_a_dropped_connection_and_an_oversized_reply(markets, fetch, monkeypatch):
    async with await asyncio.start_server(lambda _, writer: writer.close(), "127.0.0.1", 0) as server:
        with pytest.raises(SourceError, match="cannot be reached"):
            await fetch("AAPL", url=f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")
    monkeypatch.setattr(sources, "MAX_REPLY_BYTES", 10)
    with pytest.raises(SourceError, match="larger than"):
        await fetch("AAPL")
