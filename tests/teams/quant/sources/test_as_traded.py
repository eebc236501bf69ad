"""Prices as they traded, the actions beside them, and the newest bar."""

import asyncio
import json
import tomllib
from array import array
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from string import Formatter

import pytest

from kingclaw.lib.web.throttle import SourceError
from kingclaw.teams import quant
from kingclaw.teams.quant.market.instruments import resolve
from kingclaw.teams.quant.market.prices import read_prices
from kingclaw.teams.quant.sources import prices
from kingclaw.teams.quant.sources.overnight import closes
from tests.support.markets import daily_csv
from tests.teams.quant.sources.conftest import DAY, bars, on_yahoo

pytestmark = pytest.mark.slow

RECORDED = Path(__file__).parents[5] / "shared" / "data" / "recorded" / "taiwan"
WORDS = [
    tomllib.loads((Path(quant.__file__).parent / f"words/sources.{language}.toml").read_text())["source"]
    for language in ("en", "zh-TW")
]


def stepped(end, count, *steps, volume=1000):
    """Flat bars. Each step is a first day and its price, which Yahoo would keep in single precision."""
    rows = ["Date,Open,High,Low,Close,Volume"]
    for bar in bars(daily_csv(end, count)):
        price = array("f", [[price for day, price in steps if day <= bar.time][-1]])[0]
        rows.append(f"{bar.time},{price},{price},{price},{price},{volume}")
    return "\n".join(rows).encode()


def at(day, clock="09:00+08:00"):
    return int(datetime.fromisoformat(f"{day}T{clock}").timestamp())


def events(splits=(), dividends=(), clock="09:00+08:00"):
    found = {
        "splits": {d: {"date": at(d, clock), "numerator": n, "denominator": 1000} for d, n in splits},
        "dividends": {d: {"date": at(d, clock), "amount": amount} for d, amount in dividends},
    }
    return lambda result: result.update(events=found)


def steps_of(fetched, adjusted=False):
    read = read_prices(fetched.csv, "")
    found = []
    for bar in (read.adjusted() if adjusted else read).bars:
        close = round(bar.close, 2) if adjusted else bar.close
        found += [] if found and found[-1][1] == close else [(bar.time, close)]
    return found


def actions(fetched):
    return [(str(each.day), each.kind, round(each.factor, 4), each.source) for each in fetched.actions]


def notes(fetched):
    for note in fetched.notes:
        for words in WORDS:
            assert {name for _, name, *_ in Formatter().parse(words[note.kind]) if name} == {
                "day",
                *note.values,
            }
    return [(note.kind, str(note.day)) for note in fetched.notes]


def spoil_last(quote_at=None, quote=(), **row):
    """Yahoo's last row gets `row`, and its meta the price, high, low and volume of `quote`."""

    def spoil(result):
        for name, value in row.items():
            result["indicators"]["quote"][0][name][-1] = value
        result["indicators"]["adjclose"][0]["adjclose"][-1] = result["indicators"]["quote"][0]["close"][-1]
        names = [f"regularMarket{name}" for name in ("Price", "DayHigh", "DayLow", "Volume")]
        result["meta"] |= dict(zip(names, quote, strict=False), regularMarketTime=quote_at)

    return spoil


async def test_us_splits_are_undone_to_the_cent_and_later_ones_are_not_told(markets, fetch):
    steps = ("2000", round(74.76 / 28, 6)), ("2024-06-10", 10.71 / 4)
    markets.set_bars("AAPL", stepped(date(2024, 6, 21), 15, *steps, volume=28_000))
    splits, dividends = [("2024-06-10", 7000), ("2024-06-18", 4000)], [("2024-06-05", 0.0267)]
    on_yahoo(markets, events(splits, [*dividends, ("2024-06-20", 0.1)], "09:30-04:00"))
    fetched = await fetch("AAPL")
    assert steps_of(fetched) == [("2024-06-03", 74.76), ("2024-06-10", 10.71)]
    assert {bar.volume for bar in bars(fetched.csv)} == {1000, 7000}
    assert actions(fetched) == [
        ("2024-06-05", "dividend", 0.99, "Yahoo Finance"),
        ("2024-06-10", "split", 0.1429, "Yahoo Finance"),
    ]
    assert (fetched.actions_known, notes(fetched)) == (True, [])


async def test_a_split_that_yahoo_lists_but_has_not_divided_by_is_not_undone(markets, fetch):
    markets.set_bars("AAPL", stepped(DAY, 10, ("2000", 200), ("2024-06-10", 51)))
    on_yahoo(markets, events([("2024-06-10", 4000)], clock="09:30-04:00"))
    assert steps_of(await fetch("AAPL")) == [("2024-06-03", 200), ("2024-06-10", 51)]


@pytest.mark.parametrize("symbol", ["2884.TW", "6488.TWO"])
async def test_cash_and_stock_on_one_day_are_one_dividend_and_the_exchange_wins(markets, fetch, symbol):
    markets.set_bars(symbol, stepped(DAY, 40, ("2000", 52.5 / 1.05), ("2024-05-15", 48)))
    on_yahoo(markets, events([("2024-05-15", 1050)], [("2024-05-15", 2.1 / 1.05)]))
    markets.fail("twse" if symbol.endswith(".TW") else "tpex")
    alone = await fetch(symbol)
    assert steps_of(alone) == [("2024-04-22", 52.5), ("2024-05-15", 48)]
    assert actions(alone) == [("2024-05-15", "dividend", 0.9143, "Yahoo Finance")]

    markets.fail("twse" if symbol.endswith(".TW") else "tpex", None)
    markets.list_action(symbol, date(2024, 5, 15), "dividend", 52.5, 47.9)
    markets.list_action(symbol, date(2024, 6, 17), "dividend", 48, 47)
    fetched = await fetch(symbol)
    assert actions(fetched) == [("2024-05-15", "dividend", 0.9124, "TWSE" if "2884" in symbol else "TPEx")]
    assert (fetched.csv, notes(fetched)) == (alone.csv, [])


async def test_a_reduction_that_yahoo_dates_earlier_counts_once_and_restores_the_prices(markets, fetch):
    markets.set_bars("2603.TW", stepped(DAY, 40, ("2000", 202), ("2024-05-20", 169)))
    on_yahoo(markets, events([("2024-05-20", 400)], [("2024-05-09", 15)]))
    markets.list_action("2603.TW", date(2024, 5, 9), "dividend", 80.8, 74.8)
    markets.list_action("2603.TW", date(2024, 5, 20), "capital_reduction", 80.8, 187)
    markets.list_action("2603.TW", date(2024, 5, 20), "dividend", 187, 187)
    fetched = await fetch("2603.TW")
    assert steps_of(fetched) == [("2024-04-22", 80.8), ("2024-05-20", 169)]
    assert [each[:3] for each in actions(fetched)] == [
        ("2024-05-09", "dividend", 0.9257),
        ("2024-05-20", "capital_reduction", 2.3144),
    ]


@pytest.mark.parametrize(
    ("symbol", "reference"),
    [("6415.TW", 25), ("0052.TW", 25), ("6548.TWO", 25), ("00680L.TWO", 25), ("00681R.TWO", 400)],
)
async def test_every_list_of_splits_is_read(markets, fetch, symbol, reference):
    markets.set_bars(symbol, stepped(DAY, 40, ("2000", 100), ("2024-05-20", reference)))
    markets.list_action(symbol, date(2024, 5, 20), "split", 100, reference)
    fetched = await fetch(symbol)
    assert ([each[:3] for each in actions(fetched)], notes(fetched)) == (
        [("2024-05-20", "split", reference / 100)],
        [],
    )


@pytest.mark.parametrize("splits", [[], [("2025-06-18", 4000)], [("2014-01-02", 4000)]])
@pytest.mark.parametrize("as_of", [date(2025, 7, 1), DAY])
async def test_0050_is_put_back_on_the_scale_that_it_traded_at(markets, fetch, splits, as_of):
    end, steps = date(2025, 7, 1), [("2000", 58.7), ("2014-01-02", 58.55), ("2025-06-18", 14.7)]
    markets.set_official("0050.TW", stepped(end, 3200, *steps))
    markets.set_bars("0050.TW", stepped(end, 3200, steps[0], ("2014-01-02", 14.6375), steps[2]))
    on_yahoo(markets, events(splits))
    markets.list_action("0050.TW", date(2013, 10, 24), "dividend", 58.7, 58)
    markets.list_action("0050.TW", date(2014, 10, 24), "dividend", 58.55, 58)
    markets.list_action("0050.TW", date(2025, 6, 18), "split", 58.55, 14.64)
    fetched = await fetch("0050.TW", as_of)
    assert steps_of(fetched)[0][1] == 58.7
    assert steps_of(fetched)[1:] == [step for step in steps[1:] if step[0] <= str(as_of)]
    adjusted = [close for _, close in steps_of(fetched, adjusted=True)]
    assert max(adjusted) / min(adjusted) < 1.01
    assert [each.kind for each in fetched.actions] == ["dividend", "dividend", *["split"] * (as_of == end)]
    assert [kind for kind, _ in notes(fetched)] == ["rescaled"]


async def test_a_stock_dividend_that_yahoo_divided_by_without_listing_it_is_undone(markets, fetch):
    markets.set_bars("2884.TW", stepped(DAY, 99, ("2000", 50)))
    markets.list_action("2884.TW", date(2024, 3, 1), "dividend", 52.5, 52)
    markets.list_action("2884.TW", date(2024, 5, 15), "dividend", 52.5, 50)
    assert steps_of(await fetch("2884.TW")) == [("2024-01-30", 52.5), ("2024-05-15", 50)]


@pytest.mark.parametrize(
    ("steps", "close"),
    [
        ([("2000", 50)], 52.5),
        ([("2000", 50)], 200),
        ([("2000", 50), ("2024-05-14", 5), ("2024-05-15", 50)], 50),
    ],
)
async def test_one_close_that_differs_rescales_nothing(markets, fetch, steps, close):
    markets.set_bars("2884.TW", csv := stepped(DAY, 40, *steps))
    markets.list_action("2884.TW", date(2024, 5, 15), "dividend", close, close / 1.05)
    fetched = await fetch("2884.TW")
    assert (bars(fetched.csv), notes(fetched)) == (bars(csv), [("closes_differ", "2024-05-14")])


@pytest.mark.skipif(not RECORDED.exists(), reason="the recorded replies are not beside this checkout")
@pytest.mark.parametrize(
    ("file", "report", "symbol", "day", "kind", "close", "reference"),
    [
        ("twse-stocks-dividends", "TWT49U", "00690.TW", "2024-03-04", "dividend", 31.35, 30.6),
        (
            "twse-stocks-capital-reductions",
            "TWTAUU",
            "2911.TW",
            "2024-03-11",
            "capital_reduction",
            6.23,
            8.65,
        ),
        ("twse-stocks-splits", "TWTB8U", "6415.TW", "2022-07-13", "split", 2485, 621.25),
        ("tpex-stocks-dividends", "exDailyQ", "5478.TWO", "2024-03-22", "dividend", 166.5, 157.5),
        (
            "tpex-stocks-capital-reductions",
            "revivt",
            "3064.TWO",
            "2024-02-05",
            "capital_reduction",
            10.65,
            35.5,
        ),
        ("tpex-stocks-splits", "pvChgRslt", "6548.TWO", "2022-09-05", "split", 90.6, 36.24),
    ],
)
async def test_recorded_lists(markets, fetch, file, report, symbol, day, kind, close, reference):
    markets.set_bars(symbol, stepped(DAY, 600, ("2000", close), (day, reference)))
    markets.fail("twse", (200, json.loads((RECORDED / f"{file}.json").read_text())), report)
    fetched = await fetch(symbol)
    assert [each[:3] for each in actions(fetched)] == [(day, kind, round(reference / close, 4))]
    assert notes(fetched) == []


@pytest.mark.parametrize(
    "failure", ["down", "bad_date", (200, "<html>"), (200, {"stat": "OK", "fields": ["x"], "data": [["1"]]})]
)
async def test_a_list_that_fails_costs_a_note_and_is_asked_for_again(markets, fetch, failure):
    markets.set_bars("2330.TW", csv := stepped(DAY, 40, ("2000", 100)))
    markets.list_action("2330.TW", date(2024, 5, 15), "dividend", 100, 99)
    markets.fail("twse", failure, "TWTAUU")
    fetched = await fetch("2330.TW")
    assert (bars(fetched.csv), len(fetched.actions)) == (bars(csv), 1)
    assert notes(fetched) == [("reductions_unlisted", "2024-04-22")]
    markets.fail("twse", None, "TWTAUU")
    assert notes(await fetch("2330.TW")) == []


async def test_an_exchange_that_bans_us_is_asked_once(markets, fetch):
    markets.set_bars("2330.TW", daily_csv(DAY, 40))
    markets.fail("twse", "rate_limit")
    kinds = {kind for kind, _ in notes(await fetch("2330.TW"))}
    assert kinds == {"close_unchecked", "dividends_unlisted", "reductions_unlisted", "splits_unlisted"}
    assert len(markets.to("twse")) == 1


async def test_an_exchange_whose_turn_never_comes_does_not_cost_the_prices(
    markets, fetch, throttle, monkeypatch
):
    async def wait_turn(host, gap):
        await (asyncio.Event().wait() if "twse" in host else asyncio.sleep(0))

    markets.set_bars("2330.TW", csv := daily_csv(DAY, 40))
    monkeypatch.setattr(throttle, "wait_turn", wait_turn)
    monkeypatch.setattr(prices, "_CHECKS_SHARE", 0.001)
    fetched = await fetch("2330.TW")
    assert (bars(fetched.csv), notes(fetched)[0]) == (bars(csv), ("close_unchecked", str(DAY)))


async def test_ten_symbols_on_a_cold_cache_ask_for_each_list_once(markets, fetch, throttle):
    today = resolve("2330.TW").last_closed_day(datetime.now(UTC))
    symbols = ["0050.TW", *(f"{code}.TW" for code in range(2301, 2310))]
    markets.set_bars("0050.TW", daily_csv(today, 5300))
    for symbol in symbols[1:]:
        markets.set_bars(symbol, daily_csv(today, 600))
    markets.list_action("2330.TW", date(2013, 7, 3), "dividend", 110, 107)
    await asyncio.gather(*(fetch(symbol, None) for symbol in symbols))
    asked = [(request.path, *request.query.values()) for request in markets.to("twse")]
    assert len(asked) == len(set(asked)) <= 22  # two seconds each
    assert [key.split()[-3:-1] for key, seconds in throttle.kept.items() if seconds > 30 * 86_400] == [
        ["2011-01-01", "2015-12-31"]
    ]


NEW_YORK = at(DAY, "16:00-04:00")
PLACEHOLDER = dict.fromkeys(("open", "high", "low", "close"), 3248.0) | {"volume": 0}


@pytest.mark.parametrize(
    ("row", "opened", "kind"),
    [
        ({"close": None}, 3245.75, "close_from_quote"),
        ({"close": 3249.0, "volume": 0}, 3245.75, "close_from_quote"),
        (PLACEHOLDER, 3246.0, "bar_from_quote"),
        (dict.fromkeys(PLACEHOLDER), 3246.0, "bar_from_quote"),
    ],
)
async def test_a_blank_or_placeholder_bar_is_taken_from_the_quote_and_not_kept(
    markets, fetch, row, opened, kind
):
    markets.set_bars("AAPL", daily_csv(DAY, 5))
    on_yahoo(markets, spoil_last(NEW_YORK, (3246, 3250, 3244, 777), **{"open": 3245.75} | row))
    fetched = await fetch("AAPL")
    assert fetched.csv.splitlines()[-1].decode() == f"{DAY},{opened},3250.0,3244.0,3246.0,3246.0,777.0"
    assert notes(fetched) == [(kind, str(DAY))]
    del markets.edit["yahoo"]
    assert notes(await fetch("AAPL")) == []


@pytest.mark.parametrize(
    "spoil",
    [
        spoil_last(close=None),
        spoil_last(**PLACEHOLDER),
        spoil_last(at(DAY, "11:00-04:00"), (3246, 3250, 3244, 777)),
        spoil_last(at("2024-06-17", "11:00-04:00"), (3246, 3250, 3244, 777), close=None),
    ],
)
async def test_a_bar_that_no_closing_quote_makes_good_is_left_out_and_not_kept(markets, fetch, spoil):
    markets.set_bars("AAPL", daily_csv(DAY, 5))
    on_yahoo(markets, spoil)
    fetched = await fetch("AAPL")
    assert (bars(fetched.csv)[-1].time, notes(fetched)) == ("2024-06-13", [("bar_missing", str(DAY))])
    del markets.edit["yahoo"]
    assert bars((await fetch("AAPL")).csv)[-1].day == DAY


async def test_a_half_day_and_an_index_without_volume_are_finished(markets, fetch):
    markets.set_bars("^SOX", stepped(day := date(2024, 7, 3), 5, ("2000", 5000)))
    on_yahoo(markets, spoil_last(at(day, "13:00-04:00"), (5000, 5000, 5000, 0), volume=0))
    fetched = await fetch("^SOX", day)
    assert (bars(fetched.csv)[-1].day, notes(fetched)) == (day, [])


async def test_a_bar_and_a_quote_that_differ_are_both_told(markets, fetch):
    markets.set_bars("AAPL", stepped(DAY, 5, ("2000", 50)))
    on_yahoo(markets, spoil_last(NEW_YORK, (51, 51, 50, 777)))
    fetched = await fetch("AAPL")
    assert (notes(fetched), fetched.notes[0].values) == (
        [("close_disputed", str(DAY))],
        {"close": 50, "quote": 51},
    )


async def test_us_markets_has_the_quoted_close_and_no_split_in_its_changes(sources, inquire):
    def change(result):
        spoil_last(NEW_YORK, (102, 102, 100, 777), close=None)(result)
        events([("2024-06-12", 2000)], clock="09:30-04:00")(result)

    for symbol in ("^GSPC", "^IXIC", "^DJI", "^SOX", "TSM"):
        sources.set_bars(symbol, stepped(DAY, 9, ("2000", 100)))
    on_yahoo(sources, change)
    found = await closes(inquiry := inquire(now=datetime(2024, 6, 15, tzinfo=UTC)))
    assert {(each.date, each.close, each.change, each.change_5_days) for each in found} == {
        (DAY, 102, 0.02, 0.02)
    }
    assert inquiry.missing == []

    on_yahoo(sources, spoil_last(close=None))
    assert {each.date for each in await closes(inquiry)} == {date(2024, 6, 13)}
    assert f"no finished bar of S&P 500 for {DAY}" in inquiry.missing[0].why


@pytest.mark.parametrize("symbol", ["2330.TW", "6488.TWO", "^TWII"])
@pytest.mark.parametrize("day", [DAY, date(2024, 7, 1)])
@pytest.mark.parametrize(
    ("row", "kind"),
    [
        ({"close": None}, "bar_from_exchange"),
        (dict.fromkeys(("open", "high", "low", "close"), 97.0), "close_corrected"),
        (dict.fromkeys(("open", "high", "low", "close"), 25.0), "close_corrected"),
    ],
)
async def test_the_exchanges_newest_close_wins(markets, fetch, symbol, day, row, kind):
    markets.set_bars(symbol, stepped(day, 40, ("2000", 99), (str(day), 100)))
    on_yahoo(markets, spoil_last(**row))
    fetched = await fetch(symbol, day)
    assert [close for _, close in steps_of(fetched)] == [99, 100]
    assert (notes(fetched), fetched.adjusted) == ([(kind, str(day))], "dividends_and_splits")


async def test_a_close_that_the_exchange_has_not_published_is_compared_later(markets, fetch):
    markets.set_bars("2330.TW", daily_csv(DAY, 9))
    markets.set_official("2330.TW", daily_csv(DAY - timedelta(1), 9))
    assert notes(await fetch("2330.TW")) == [("close_unpublished", str(DAY))]
    markets.set_official("2330.TW", daily_csv(DAY, 9))
    assert notes(await fetch("2330.TW")) == []


async def test_a_listed_holiday_is_not_a_missing_bar_but_a_typhoon_is_named(markets, fetch):
    markets.holidays = {date(2024, 6, 10)}
    markets.set_bars("2330.TW", daily_csv(date(2024, 6, 7), 9))
    assert notes(await fetch("2330.TW", date(2024, 6, 10))) == []
    await fetch("2330.TW", date(2024, 6, 10))
    assert len(markets.to("yahoo")) == 1
    assert notes(await fetch("2330.TW", date(2024, 6, 12))) == [("bar_missing", "2024-06-12")]


async def test_the_first_trading_day_in_the_list_of_holidays_is_no_holiday(markets, fetch):
    markets.set_bars("2330.TW", daily_csv(date(2023, 12, 29), 9))
    assert notes(await fetch("2330.TW", date(2024, 1, 1))) == []
    assert notes(await fetch("2330.TW", date(2024, 1, 2))) == [("bar_missing", "2024-01-02")]


async def test_with_the_list_the_new_year_excuses_only_its_own_days(markets, fetch):
    markets.holidays = {date(2023, 1, 18) + timedelta(ahead) for ahead in range(10)}
    markets.set_bars("2330.TW", daily_csv(date(2023, 1, 17), 5))
    markets.set_bars("2317.TW", daily_csv(date(2024, 1, 15), 5))
    assert notes(await fetch("2330.TW", date(2023, 1, 29))) == []
    with pytest.raises(SourceError, match="stale"):
        await fetch("2317.TW", date(2024, 1, 23))


async def test_without_the_list_a_day_with_no_bar_may_be_a_holiday(markets, fetch):
    markets.set_bars("2330.TW", daily_csv(date(2024, 6, 7), 9))
    markets.fail("twse", report="holidaySchedule")
    assert notes(await fetch("2330.TW", date(2024, 6, 10))) == [("holidays_unknown", "2024-06-10")]


@pytest.mark.parametrize(("symbol", "source"), [("6488.TWO", "TPEx"), ("^TWOII", "TPEx"), ("^TWII", "TWSE")])
async def test_the_exchange_stands_in_for_yahoo(markets, fetch, symbol, source):
    markets.set_bars(symbol, csv := daily_csv(day := date(2025, 2, 14), 90))
    markets.list_action("6488.TWO", date(2025, 1, 9), "dividend", 100, 95)
    markets.fail("yahoo")
    fetched = await fetch(symbol, day)
    volume = 0 if symbol.startswith("^") else 1000
    assert [(bar.time, bar.close, bar.volume) for bar in bars(fetched.csv)] == [
        (bar.time, bar.close, volume) for bar in bars(csv)
    ]
    assert (fetched.source, fetched.actions_known, len(fetched.actions)) == (source, True, bool(volume))
    assert bool(markets.to("yahoo")) == (symbol != "^TWOII")


async def test_an_exchange_that_runs_out_of_time_gives_its_newest_months(markets, fetch, monkeypatch):
    markets.set_bars("^TWOII", daily_csv(DAY, 200))
    monkeypatch.setattr(prices, "_CHECKS_SHARE", 0.1)
    assert notes(await fetch("^TWOII")) == [("history_short", "2024-05-01")]


async def test_without_its_lists_an_exchanges_actions_are_unknown(markets, fetch):
    markets.set_bars("6488.TWO", daily_csv(DAY, 9))
    markets.fail("yahoo")
    markets.fail("tpex", report="exDailyQ")
    fetched = await fetch("6488.TWO")
    assert (fetched.actions_known, notes(fetched)) == (False, [("dividends_unlisted", "2024-06-04")])
