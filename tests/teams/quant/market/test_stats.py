import math

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kingclaw.teams.quant.market.prices import Bar, Prices, read_prices
from kingclaw.teams.quant.market.stats import summarise


def test_a_steady_rise(series):
    stats = summarise(series(range(101, 501), spread=1))  # 400 days, from 101 to 500
    assert (stats.bars, stats.first, stats.last, stats.last_close) == (400, "2024-01-01", "2025-02-03", 500)
    assert stats.bars_per_year == pytest.approx(365.25, abs=0.1)
    starts = {"1_bar": 499, "1_week": 493, "1_month": 470, "1_year": 135, "year_to_date": 466}
    for horizon, start in starts.items():
        assert stats.returns[horizon] == pytest.approx(500 / start - 1, rel=1e-3)
    assert stats.moving_averages["20_bars"] == 490.5
    assert (stats.atr_14, stats.rsi_14) == (2, 100)
    assert (stats.high_52_weeks, stats.low_52_weeks) == (501, 136)
    assert stats.drawdown_from_52_week_high == pytest.approx(1 / 501, rel=1e-3)


def test_rsi_and_atr_use_wilders_smoothing(series):
    # Seven rises and seven falls of 1, then a rise of 14: gains average 6.5/14 + 1, and losses 6.5/14.
    stats = summarise(series([100, 101] * 7 + [100, 114]))
    assert stats.rsi_14 == pytest.approx(100 * 20.5 / 27, abs=0.01)
    assert stats.atr_14 == pytest.approx(27 / 14, abs=0.001)


def test_volatility_is_annualised_by_the_bars_own_spacing(series):
    daily = series([100, 110, 99])  # +10% and -10%
    weekly = Prices([series([close] * 15).bars[7 * week] for week, close in enumerate([100, 110, 99])])
    assert summarise(daily).annual_volatility == pytest.approx(math.sqrt(0.02 * 365.25), rel=1e-3)
    assert summarise(weekly).annual_volatility == pytest.approx(math.sqrt(0.02 * 365.25 / 7), rel=1e-3)


def test_volume_is_compared_with_the_bars_before_it(series):
    bars = [*series([5] * 20).bars, Bar("2024-01-21", 5, 5, 5, 5, 250)]
    assert summarise(Prices(bars)).volume_vs_20_bar_average == 2.5


def test_what_one_bar_cannot_tell_is_none(series):
    stats = summarise(series([5]))
    unknown = [
        *stats.returns.values(),
        *stats.moving_averages.values(),
        stats.rsi_14,
        stats.annual_volatility,
    ]
    assert set(unknown) == {None}


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.floats(1e-12, 1e15), min_size=1, max_size=40))
def test_figures_are_finite(series, closes):
    stats = summarise(series(closes))
    # JSON would turn NaN and infinity into null.
    assert msgspec.json.decode(msgspec.json.encode(stats)) == msgspec.to_builtins(stats)


def test_recent_volatility_forgets_what_came_before(series):
    stats = summarise(series([100, 150] * 10 + [100] * 21))
    assert stats.annual_volatility_20_bars == 0 < stats.annual_volatility


def test_the_indicators_of_a_straight_line(series):
    stats = summarise(series(range(101, 501), spread=1))
    # An exponential average of n bars lags a line by (n - 1) / 2, and the close is 9 up a range of 10.
    assert stats.macd == pytest.approx({"line": 7, "signal": 7, "histogram": 0})
    assert (stats.adx_14, stats.kd_9) == (100, {"k": 90, "d": 90})
    width = 2 * math.sqrt((20**2 - 1) / 12)
    assert stats.bollinger_20 == pytest.approx({"lower": 490.5 - width, "upper": 490.5 + width}, abs=1e-3)


def test_indicators_on_real_prices_match_ta_lib(vendor_file):
    """Its STOCH with exponential averages of 5 bars is KD."""
    stats = summarise(read_prices(vendor_file("investing_2330.csv"), "investing"))
    ours = [stats.atr_14, stats.rsi_14, stats.adx_14]
    ours += [*stats.macd.values(), *stats.kd_9.values(), *stats.bollinger_20.values()]
    theirs = [65.4542, 65.9399, 31.6272, 90.6018, 77.4429, 13.1589, 66.9382, 66.2419, 1863.87, 2307.63]
    assert ours == pytest.approx(theirs, rel=5e-4)
