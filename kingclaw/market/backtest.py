"""Scoring a strategy beside buy-and-hold."""

import math
import statistics
import threading
from collections import Counter

import msgspec

from kingclaw.errors import BadInput
from kingclaw.market.account import Account, simulate
from kingclaw.market.bars import Prices
from kingclaw.market.costs import Costs
from kingclaw.market.indicators import max_drawdown, returns, rounded
from kingclaw.market.sandbox import StrategyError, wanted_positions

__all__ = ["Curve", "Performance", "Result", "StrategyError", "Year", "backtest", "backtest_with_curve"]

# A few weeks' luck, compounded to a year, is not a figure to show anyone.
_LEAST_YEARS_TO_ANNUALISE = 0.25
_DIGITS = 12
_STRETCHES = 250


class Performance(msgspec.Struct, frozen=True):
    total_return: float
    annual_return: float | None
    max_drawdown: float
    sharpe: float


class Year(msgspec.Struct, frozen=True):
    year: int
    strategy_return: float
    buy_and_hold_return: float
    trades: int


class Result(Performance, frozen=True):
    """Returns, drawdown, win rate and exposure are fractions. `win_rate` counts closed trades only."""

    first: str
    last: str
    bars: int
    trades: int
    win_rate: float | None
    exposure: float
    final_position: float
    ruined_at: str | None
    costs: Costs
    buy_and_hold: Performance
    years: list[Year]


class Curve(msgspec.Struct, frozen=True):
    """What 1 grew to, at enough of the bars to draw it."""

    times: list[str]
    strategy: list[float]
    buy_and_hold: list[float]


def backtest(code: str, prices: Prices, costs: Costs, stop: threading.Event | None = None) -> Result:
    """Run `code` over `prices`. Raises StrategyError if it is at fault, and Stopped once `stop` is set."""
    return backtest_with_curve(code, prices, costs, stop)[0]


def backtest_with_curve(
    code: str, prices: Prices, costs: Costs, stop: threading.Event | None = None
) -> tuple[Result, Curve]:
    bars = prices.bars
    if len(bars) < 2:
        raise BadInput("a backtest needs at least two bars, since orders fill at the next bar's open")
    positions = wanted_positions(code, bars, stop)
    account = simulate(bars, positions, costs)
    held = simulate(bars, [1.0] * len(bars), costs)
    wins = [t.equity_after > t.equity_before for t in account.trades if t.equity_after is not None]
    result = Result(
        **msgspec.structs.asdict(_performance(account, prices)),
        first=bars[0].time,
        last=bars[-1].time,
        bars=len(bars),
        trades=len(account.trades),
        win_rate=rounded(statistics.fmean(wins)) if wins else None,
        exposure=rounded(account.bars_held / len(bars)),
        final_position=positions[-1],
        ruined_at=account.ruined_at,
        costs=costs,
        buy_and_hold=_performance(held, prices),
        years=_years(account, held, prices),
    )
    return result, _curve(account, held, prices)


def _curve(account: Account, held: Account, prices: Prices) -> Curve:
    """Each stretch of bars keeps its highs and lows, so that thinning hides no drawdown."""
    count = len(prices.bars)
    size, kept = math.ceil(count / _STRETCHES), {0, count - 1}
    for start in range(0, count, size):
        stretch = range(start, min(start + size, count))
        kept |= {
            pick(stretch, key=side.equity.__getitem__) for side in (account, held) for pick in (min, max)
        }
    shown = sorted(kept)
    return Curve(
        [prices.bars[n].time for n in shown],
        [rounded(account.equity[n], 5) for n in shown],
        [rounded(held.equity[n], 5) for n in shown],
    )


def _performance(account: Account, prices: Prices) -> Performance:
    growth = account.equity[-1]
    changes = returns(account.equity)
    spread = statistics.stdev(changes) if len(changes) > 1 else 0.0
    # A spread this small is rounding error, and dividing by it would give a huge ratio.
    sharpe = (
        statistics.fmean(changes) / spread * math.sqrt(prices.bars_per_year or 0) if spread > 1e-12 else 0.0
    )
    annual = growth ** (1 / prices.years) - 1 if prices.years >= _LEAST_YEARS_TO_ANNUALISE else None
    return Performance(
        total_return=rounded(growth - 1, _DIGITS),
        annual_return=rounded(annual, 6),
        max_drawdown=rounded(max_drawdown(account.equity), _DIGITS),
        sharpe=rounded(sharpe, _DIGITS),
    )


def _years(account: Account, held: Account, prices: Prices) -> list[Year]:
    last_bars = {bar.day.year: index for index, bar in enumerate(prices.bars)}
    opened = Counter(int(trade.opened[:4]) for trade in account.trades)

    def change(equity: list[float], start: int, end: int) -> float:
        return rounded(equity[end] / equity[start] - 1) if equity[start] else 0.0

    return [
        Year(year, change(account.equity, start, end), change(held.equity, start, end), opened[year])
        for start, (year, end) in zip([0, *last_bars.values()], last_bars.items(), strict=False)
    ]
