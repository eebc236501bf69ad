"""A series is judged by its market's rules: no false move survives unnamed, and no real one is touched."""

import csv
import io
import random
from datetime import date, timedelta
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from itertools import pairwise

import pytest
from msgspec.structs import replace

from kingclaw.teams.quant.market.actions import Action
from kingclaw.teams.quant.market.bars import Bar, Prices
from kingclaw.teams.quant.market.check import Evidence, as_written, check_series
from kingclaw.teams.quant.market.instruments import resolve
from kingclaw.teams.quant.market.levels import find_levels
from kingclaw.teams.quant.market.limits import Limit
from kingclaw.teams.quant.market.prices import read_prices
from kingclaw.teams.quant.market.stats import summarise
from kingclaw.teams.quant.market.watch import Thesis
from kingclaw.teams.quant.market.watch import check as watch

CALM = [200.0] * 10  # past a listing's first days
TAIWAN = [
    *("0050", "1101", "1216", "1303", "2002", "2303", "2308", "2317", "2330", "2357", "2382"),
    *("2412", "2454", "2603", "2881", "2882", "2891", "3008", "3036", "3711", "6669"),
]


def weekdays(values, start=date(2024, 3, 4), adjusted=None):
    """Each value is a close, or (open, high, low, close, volume), or None for a day with no bar."""
    days = (day for n in range(9999) if (day := start + timedelta(n)).weekday() < 5)
    rows = [(v, v * 1.01, v * 0.99, v, 1000) if isinstance(v, int | float) else v for v in values]
    bars = [Bar(str(day), *row) for day, row in zip(days, rows, strict=False) if row]
    factors = {bar.time: each / bar.close for bar, each in zip(bars, adjusted or [], strict=False)}
    return Prices(bars, factors=factors)


def flat(price, volume=1000):
    return price, price, price, price, volume


def check(prices, symbol="2330.TW", **evidence):
    return check_series(prices, resolve(symbol), Evidence(**evidence))


def found(series):
    return [(each.kind, each.handling) for each in series.findings if each.kind != "not_as_traded"]


def closes(prices):
    return [bar.close for bar in prices.bars]


def action(prices, index, kind, factor, source="TWSE"):
    return Action(prices.bars[index].day, kind, factor, source)


def exchange_limits(close, day, is_fund):
    """The exchange's rule again, in decimals, sharing nothing with the product."""
    ticks = [("50", "0.01"), ("Inf", "0.05")]
    if not is_fund:
        ticks = [("10", "0.01"), ("50", "0.05"), ("100", "0.1"), ("500", "0.5"), ("1000", "1"), ("Inf", "5")]

    def on_tick(price, rounding):
        tick = next(Decimal(tick) for below, tick in ticks if price < Decimal(below))
        return (price / tick).quantize(1, rounding) * tick

    limit = Decimal("0.07" if day < "2015-06-01" else "0.10")
    return on_tick(close * (1 - limit), ROUND_CEILING), on_tick(close * (1 + limit), ROUND_FLOOR)


@pytest.mark.slow
@pytest.mark.parametrize("named", [True, False])
def test_on_the_exchanges_own_prices_every_forbidden_move_is_named_and_no_limit_day(vendor_file, named):
    forbidden, at_limit, locked, breaks, no_fills = set(), set(), {}, set(), {}
    for code in TAIWAN:
        content = vendor_file(f"tw/{code}.csv")
        rows = [row for row in csv.DictReader(io.StringIO(content.decode())) if row["Close"]]
        for before, row in pairwise(rows):
            down, up = exchange_limits(Decimal(before["Close"]), row["Date"], code == "0050")
            close, key = Decimal(row["Close"]), (code, row["Date"])
            if not down <= close <= up:
                forbidden.add(key)
            elif close in (down, up):
                at_limit.add(key)
                if row["High"] == row["Low"]:
                    locked[key] = "buy" if close == up else "sell"
        series = check(read_prices(content, code), f"{code}.TW" if named else "UNNAMED")
        assert series.findings == series.breaks
        breaks |= {(code, each.time) for each in series.breaks}
        no_fills |= {(code, time): side for time, side in series.traded.no_fills.items()}
    assert (breaks, no_fills) == (forbidden, locked)
    assert (len(forbidden), len(at_limit), len(locked)) == (20, 194, 41)


@pytest.mark.slow
def test_yahoos_file_loses_its_invented_days_and_bad_ticks_and_its_support_is_as_traded(vendor_file):
    series = check(read_prices(vendor_file("yahoo_2330.TW.csv"), "yahoo"))
    assert found(series).count(("no_trade_days", "removed")) == 107
    ticks = [each.time for each in series.findings if each.kind == "bad_tick"]
    assert ticks == ["2012-01-02", "2012-01-03", "2012-01-04"]
    assert series.traded.no_fills["2008-10-23"] == "sell"  # when falls were held to 3.5%
    assert find_levels(series.adjusted()).supports[1].price == pytest.approx(545.99, abs=0.01)
    assert find_levels(series.restated()).supports[0].price == 551


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "symbol", "kinds"),
    [
        ("yfinance_multirow_2330.TW.csv", "2330.TW", {"no_trade_days", "not_as_traded"}),
        ("investing_2330.csv", "2330.TW", set()),
        ("binance_BTCUSDT-1h-2021-01.csv", "BTC-USDT", set()),
    ],
)
def test_other_vendors_files_have_no_break(vendor_file, name, symbol, kinds):
    assert {each.kind for each in check(read_prices(vendor_file(name), name), symbol).findings} == kinds


def test_limit_prices_are_the_exchanges_at_every_price():
    rng = random.Random(1)
    for _ in range(2000):
        limit, day = Limit(is_fund=rng.random() < 0.3), rng.choice([date(2015, 5, 29), date(2015, 6, 1)])
        close = round(round((price := 10 ** rng.uniform(0, 3.7)) / limit.tick(price)) * limit.tick(price), 2)
        expected = exchange_limits(Decimal(str(close)), str(day), limit.is_fund)
        assert limit.prices(close, day) == tuple(map(float, expected))
    assert Limit().prices(0.08, date(2024, 1, 2)) == (0.07, 0.09)


@pytest.mark.parametrize(
    ("symbol", "start", "close", "is_named"),
    [
        ("2330.TW", date(2024, 3, 4), 180, False),
        ("2330.TW", date(2024, 3, 4), 179.5, True),
        ("6488.TWO", date(2024, 3, 4), 220.5, True),
        ("2330.TW", date(2015, 3, 2), 214, False),
        ("2330.TW", date(2015, 3, 2), 214.5, True),
        ("2330.TW", date(2008, 9, 29), 192, True),
        ("0050.TW", date(2024, 3, 4), 179.95, True),
        ("00631L.TW", date(2024, 3, 4), 160, False),
        ("00631L.TW", date(2024, 3, 4), 159.95, True),
        ("00632R.TW", date(2024, 3, 4), 221, True),
        ("00646.TW", date(2024, 3, 4), 160, False),  # foreign shares
        ("00637L.TW", date(2024, 3, 4), 270, False),
        ("^TWII", date(2024, 3, 4), 179, False),
        ("AAPL", date(2024, 3, 4), 160, False),
        ("UNNAMED", date(2024, 3, 4), 160, False),
    ],
)
def test_the_limit_is_that_of_the_security_and_the_day(symbol, start, close, is_named):
    series = check(weekdays([*CALM, close, close], start), symbol)
    assert found(series) == [("beyond_limit", "kept")] * is_named
    assert len(series.traded.bars) == 12


def test_a_listings_first_five_days_have_no_limit():
    assert found(check(weekdays([100, 125, 100, 120, 100, 100]))) == []
    assert found(check(weekdays([100, 100, 100, 100, 100, 120, 120]))) == [("beyond_limit", "kept")]


def test_weekly_bars_have_no_daily_limit():
    assert found(check(Prices(weekdays([200] * 50 + [160] * 20).bars[::5]))) == []


def test_a_limit_day_in_adjusted_prices_is_no_break_and_still_locks():
    prices = weekdays([round(price * 0.7313, 2) for price in CALM] + [flat(160.9), flat(144.8), 144.8])
    series = check(prices)
    assert (found(series), [*series.traded.no_fills.values()]) == ([], ["buy", "sell"])


@pytest.mark.parametrize("adjusted", [None, [58.7] * 10 + [14.64] * 5])
def test_a_step_that_no_source_explains_cuts_the_history_whatever_is_claimed(adjusted):
    prices = weekdays([58.7] * 10 + [14.64] * 5, adjusted=adjusted)
    series = check(prices, "0050.TW", claim="dividends_and_splits")
    assert found(series) == [("beyond_limit", "cut")]
    assert (closes(series.adjusted()), series.adjustment) == ([14.64] * 5, "unconfirmed")
    assert (series.breaks[0].time, series.breaks[0].ratio) == (prices.bars[10].time, 0.249404)


def test_a_smaller_step_stays_and_the_series_is_not_called_adjusted():
    series = check(weekdays([*CALM, 170, 170]), actions_known=True)
    assert (closes(series.adjusted())[9:11], series.adjustment) == ([200, 170], "except_breaks")


@pytest.mark.parametrize("symbol", ["2330.TW", "AAPL", "UNNAMED"])
def test_an_adjusted_close_that_removes_a_step_repairs_it(symbol):
    series = check(weekdays([*CALM, 50, 50], adjusted=[50] * 12), symbol)
    assert (found(series), series.adjustment) == ([("adjusted_close", "adjusted")], "dividends_and_splits")
    assert closes(series.adjusted()) == closes(series.restated()) == [50] * 12
    assert (closes(series.traded)[0], series.breaks[0].ratio) == (200, 0.25)


def test_listed_actions_repair_returns_and_only_a_change_of_shares_restates_levels():
    prices = weekdays([*CALM, 190, 190, None, None, 380, 380, 95, 95])
    actions = (
        action(prices, 10, "dividend", 0.95),
        action(prices, 10, "dividend", 0.95, "Yahoo Finance"),
        Action(prices.bars[12].day - timedelta(1), "capital_reduction", 2, "TWSE"),
        action(prices, 14, "split", 0.25),
    )
    series = check(prices, actions=actions, actions_known=True)
    assert (closes(series.adjusted()), series.adjustment) == ([95] * 16, "dividends_and_splits")
    assert closes(series.restated()) == [100] * 10 + [95] * 6
    assert [each.kind for each in series.breaks] == ["capital_reduction", "split"]
    assert series.restated().bars[13].volume == 4 * series.traded.bars[13].volume

    stats = summarise(series.restated(), series.adjusted())
    assert (stats.high_52_weeks, stats.returns["1_week"], stats.annual_volatility) == (101, 0, 0)
    assert check(prices, actions=actions).adjustment == "listed_actions"


def test_an_action_and_the_adjusted_close_are_not_both_counted():
    prices = weekdays([*CALM, 190, 190, 190], adjusted=[190] * 13)
    for index in (10, 11):  # sources may be a day apart
        series = check(prices, actions=(action(prices, index, "dividend", 0.95),))
        assert closes(series.adjusted())[0] == 190


@pytest.mark.parametrize("symbol", ["2330.TW", "AAPL"])
def test_an_adjustment_that_the_prices_do_not_show_is_ignored(symbol):
    prices = weekdays([50] * 12)
    listed = check(prices, symbol, actions=(action(prices, 8, "split", 0.25),))
    column = check(weekdays([50] * 12, adjusted=[200] * 8 + [50] * 4), symbol)
    for series in (listed, column):
        assert (found(series), closes(series.adjusted())) == ([("not_in_prices", "kept")], [50] * 12)


def test_a_dividend_does_not_excuse_a_split_on_its_day():
    prices = weekdays([*CALM, 49, 49])
    series = check(prices, actions=(action(prices, 10, "dividend", 0.98),), actions_known=True)
    assert ("beyond_limit", "cut") in found(series)


@pytest.mark.parametrize(
    ("symbol", "crash", "kinds"),
    [
        ("2330.TW", [flat(180), flat(162), flat(146), flat(131.5), 131.5], []),
        ("2330.TW", [None, None, None, 131.5, 131.5], ["across_missing_days"]),
        ("2330.TW", [*[None] * 60, 70, 70], ["across_missing_days"]),
        ("BTC-USD", [(200, 201, 95, 110, 9000), 110], []),
        ("BTC-USD", [(200, 200, 90, 100, 9000), (100, 205, 100, 200, 9000), 200], []),
        ("AAPL", [(110, 120, 95, 100, 40_000), 100], []),
        ("AAPL", [(45, 50, 38, 40, 90_000), 40], ["jump"]),
        ("AAPL", [100, 100], ["jump"]),  # as quiet as a split
    ],
)
def test_a_crash_is_never_smoothed_or_cut(symbol, crash, kinds):
    prices = weekdays([*CALM, *crash])
    series = check(prices, symbol)
    assert (series.adjusted().bars, found(series)) == (prices.bars, [(kind, "kept") for kind in kinds])


@pytest.mark.parametrize(("symbol", "ticks"), [("2330.TW", [240]), ("2330.TW", [20, 20]), ("AAPL", [2000])])
def test_bad_ticks_are_left_out(symbol, ticks):
    series = check(weekdays([*CALM, *ticks, 201, 201]), symbol)
    assert found(series) == [("bad_tick", "removed")] * len(ticks)
    assert closes(series.adjusted()) == [*CALM, 201, 201]


def test_a_low_that_no_limit_allows_never_becomes_a_level():
    prices = weekdays([*CALM, (200, 202, 20, 199, 1000), (220, 220, 180, 180, 1000)])
    assert [bar.low for bar in check(prices).traded.bars[-2:]] == [199, 180]
    coin = check(prices, "BTC-USD")
    assert (coin.traded.bars, found(coin)) == (prices.bars, [("bad_range", "kept")])


def test_invented_days_are_left_out_but_a_file_without_volume_keeps_every_bar():
    prices = weekdays([*CALM, flat(200, 0), flat(200, 0), 201])
    assert found(check(prices)) == [("no_trade_days", "removed")] * 2
    assert [*as_written(prices, resolve("UNNAMED")).no_fills.values()] == ["both"] * 2
    closes_only = weekdays([flat(200, 0)] * 10 + [flat(220, 0)])
    assert (check(closes_only).traded, as_written(closes_only, resolve("2330.TW"))) == (closes_only,) * 2


def test_the_last_bar_is_left_out_if_it_cannot_be_a_finished_days():
    for last in [(200, 204, 199, 203, 0), (200, 204, 199, 210, 1000)]:
        prices = weekdays([*CALM, last])
        assert (closes(check(prices).traded), found(check(prices))) == (CALM, [("unfinished", "removed")])
        assert found(check(prices, noted=(prices.bars[-1].day,))) == []
    assert found(check(weekdays([*CALM, (200, 204, 199, 203, 0)]), "^TWII")) == []
    prices = weekdays([*CALM, 203])
    assert closes(check(prices, closed=prices.bars[-2].day).traded) == CALM
    assert found(check(prices, closed=prices.bars[-1].day)) == []


def test_an_impossible_last_bar_is_named_and_cuts_nothing():
    series = check(weekdays([*CALM, 50]))
    assert (found(series), len(series.traded.bars)) == ([("beyond_limit", "kept")], 11)


def test_only_a_bar_that_never_left_the_limit_is_locked_and_cuts_and_adjusting_keep_that():
    opened = (220, 220, 219, 220, 1000)
    values = [*CALM, opened, flat(242), flat(265.5), flat(239), flat(205), (205, 206, 204, 205, 0), 205]
    prices = weekdays(values)
    series = check(prices, actions=(action(prices, 14, "dividend", 0.95),))
    times = [bar.time for bar in prices.bars]
    expected = {times[11]: "buy", times[13]: "sell", times[14]: "sell", times[15]: "both"}
    assert series.adjusted().no_fills == expected
    assert series.traded.until(prices.bars[11].day).no_fills == {times[11]: "buy"}
    assert replace(series.traded, factors=dict.fromkeys(times, 1.0)).adjusted().no_fills == expected
    assert check(prices, "AAPL").traded.no_fills == {times[15]: "both"}


def test_nothing_after_the_last_bar_leaves_a_trace():
    rng, price, values, adjusted = random.Random(2), 200.0, [], []
    for day in range(120):
        price *= rng.uniform(0.97, 1.03) * (0.25 if day == 100 else 1)
        values.append(price)
        adjusted.append(price * (0.25 if day < 100 else 1))
    whole, before = weekdays(values, adjusted=adjusted), weekdays(values[:99], adjusted=values[:99])
    later = (action(whole, 100, "split", 0.25), action(whole, 99, "dividend", 0.99))
    assert check(whole.until(before.bars[-1].day), actions=later) == check(before)


def test_round_numbers_and_cents_are_not_taken_for_taiwans_ticks():
    rng = random.Random(3)
    for step in (1, 0.01):
        values = [flat(round(200 + step * rng.randrange(9), 2)) for _ in range(60)]
        ranged = [(close, round(close + step, 2), close, close, 1000) for close, *_ in values]
        assert check(weekdays(ranged), "UNNAMED").limit is None


def test_a_thesis_follows_a_split_and_is_reopened_by_a_cut():
    prices = weekdays([*CALM, 50, 50])
    thesis = Thesis(prices.bars[9].day, 200, 190)
    repaired = check(prices, actions=(action(prices, 10, "split", 0.25),))
    assert watch(repaired.adjusted(), thesis.day, thesis, news=False) == "unchanged"
    assert watch(check(prices).adjusted(), thesis.day, thesis, news=False) == "invalidated"
