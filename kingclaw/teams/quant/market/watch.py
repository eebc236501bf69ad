"""Whether a symbol needs research again. No I/O."""

from datetime import date, timedelta
from typing import Literal, NamedTuple

from kingclaw.teams.quant.market.bars import Prices

Finding = Literal["no_new_bar", "unchanged", "no_strategy", "invalidated", "news", "week_passed"]

REVIEW_AFTER = timedelta(7)


class Thesis(NamedTuple):
    """A pending or live strategy, and the close that it was written on. Both prices are as traded then."""

    day: date
    close: float
    invalidation: float | None


def check(prices: Prices, researched: date | None, thesis: Thesis | None, *, news: bool) -> Finding:
    """`prices` are adjusted. `researched` is the last bar that the team has worked on."""
    last = prices.bars[-1].day
    if researched and last <= researched:
        return "no_new_bar"
    if thesis is None or researched is None:
        return "no_strategy"
    if (broken := _broken_on(prices, thesis)) and broken > researched:
        return "invalidated"
    if news:
        return "news"
    return "week_passed" if last - researched >= REVIEW_AFTER else "unchanged"


def _broken_on(prices: Prices, thesis: Thesis) -> date | None:
    """The first close on the far side of the level."""
    before = [bar for bar in prices.bars if bar.day <= thesis.day]
    if not before:  # the history was cut since, so the level is in prices that no longer compare
        return prices.bars[0].day
    if thesis.invalidation is None:
        return None
    # A dividend or split since then has rescaled the history, and the level goes with it.
    level = thesis.invalidation * before[-1].close / thesis.close
    side = 1 if thesis.invalidation <= thesis.close else -1
    return next((bar.day for bar in prices.bars[len(before) :] if side * (bar.close - level) < 0), None)
