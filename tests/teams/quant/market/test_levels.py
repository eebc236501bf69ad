from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kingclaw.teams.quant.market.levels import Swing, find_levels, find_swings


def zigzag(*turns):
    """Ten even steps from each turn to the next."""
    return [a + (b - a) * step / 10 for a, b in pairwise(turns) for step in range(10)] + [turns[-1]]


def test_levels_are_grouped_swings_nearest_first(series):
    levels = find_levels(series(zigzag(100, 130, 80, 120, 90, 120.5, 100)))
    assert [(x.price, x.time, x.touches) for x in levels.resistances] == [
        (120.5, "2024-02-20", 2),
        (130, "2024-01-11", 1),
    ]
    assert [(x.price, x.distance) for x in levels.supports] == [(90, -0.1), (80, -0.2)]


def test_a_level_that_the_close_sits_on_is_still_shown(series):
    [level] = find_levels(series(zigzag(100, 80, 120, 80))).supports
    assert (level.price, level.confirmed_at, level.distance, level.distance_atrs) == (80, "2024-01-16", 0, 0)


def test_a_swing_appears_only_once_it_is_confirmed(series):
    closes = zigzag(100, 130, 100)
    assert find_levels(series(closes[:15])).swings == []
    assert find_levels(series(closes[:16])).swings == [Swing("high", 130, "2024-01-11", "2024-01-16")]


@pytest.mark.parametrize(
    ("closes", "trend"),
    [
        (zigzag(100, 120, 110, 130, 120, 140, 135), "up"),
        (zigzag(140, 120, 130, 110, 120, 100, 105), "down"),
        (zigzag(100, 120, 100, 120, 100, 120, 110), "range"),
        (zigzag(100, 120, 110, 130, 120, 140, 112), "range"),
        (range(100, 200), "up"),
        ([100] * 100, "range"),
        ([100], "range"),
    ],
)
def test_trend(series, closes, trend):
    assert find_levels(series(closes)).trend == trend


closes = st.lists(st.integers(10, 200), min_size=30, max_size=80)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(closes)
def test_every_level_was_really_traded(series, closes):
    prices = series(closes, spread=0.123456789)
    levels, bars = find_levels(prices), {bar.time: bar for bar in prices.bars}
    assert all(x.price == getattr(bars[x.time], x.kind) for x in levels.supports + levels.resistances)
    ladder = [
        *(x.price for x in reversed(levels.supports)),
        closes[-1],
        *(x.price for x in levels.resistances),
    ]
    assert ladder == sorted(ladder)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(closes, st.integers(1, 30))
def test_later_bars_never_change_a_confirmed_swing(series, closes, known):
    bars = series(closes).bars
    assert find_swings(bars[:known]) == [
        s for s in find_swings(bars) if s.confirmed_at <= bars[known - 1].time
    ]
