import math

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kingclaw.market.prices import Bar, Prices
from kingclaw.market.stats import summarise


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
