"""A backtest's chart and trade list. No model is shown them: a tool's result has only their hash."""

import math
from collections.abc import Sequence
from datetime import date
from itertools import groupby, pairwise
from typing import Literal

import msgspec
from msgspec.structs import replace

from kingclaw.teams.quant.market.account import Reason, Trade
from kingclaw.teams.quant.market.bars import Bar
from kingclaw.teams.quant.market.indicators import rounded
from kingclaw.teams.quant.market.series import Series
from kingclaw.teams.quant.market.trades import TradeRecord

_STRETCHES = 250
# More candles than this are a smear on a phone.
_CANDLES = 70
_CLOSES = 3000


class Fill(msgspec.Struct, frozen=True):
    """`time` is that of its candle. Only an exit has a `reason`."""

    time: str
    kind: Literal["long", "short", "exit"]
    reason: Reason | None = None


class Level(msgspec.Struct, frozen=True):
    price: float
    kind: Literal["support", "resistance", "invalidation"]


class Candles(msgspec.Struct, frozen=True):
    """`basis` is `restated` if some are in today's shares, and None if nothing is known of it."""

    bars: list[Bar]
    fills: list[Fill]
    period: Literal["bar", "day", "week"]
    basis: Literal["traded", "restated"] | None = None


class Curve(msgspec.Struct, frozen=True):
    """What 1 grew to, at enough of the bars to draw it. A released curve has only the first four fields."""

    times: list[str]
    strategy: list[float]
    buy_and_hold: list[float]
    held_out_from: date | None = None
    equal_exposure: list[float] = []
    fills: list[Fill] = []  # the latest
    candles: Candles | None = None
    levels: list[Level] = []
    symbol: str | None = None
    trade_list: list[TradeRecord] = []  # whole, which would swamp a tool's result
    closes: dict[str, float] = {}  # by time, of the series that was scored. Only a held-out score has them


def make_curve(
    bars: Sequence[Bar], trades: Sequence[Trade], equity: list[float], held: list[float], equal: list[float]
) -> Curve:
    """Each stretch of bars keeps its highs and lows, so that thinning hides no drawdown."""
    count = len(bars)
    size, kept = math.ceil(count / _STRETCHES), {0, *part_ends(count)}
    for start in range(0, count, size):
        stretch = range(start, min(start + size, count))
        kept |= {pick(stretch, key=side.__getitem__) for side in (equity, held) for pick in (min, max)}
    shown = sorted(kept)
    ours, theirs, matched = ([rounded(side[n], 5) for n in shown] for side in (equity, held, equal))
    fills = [fill for trade in trades[-5 * _CANDLES :] for fill in _fills(trade)]
    return Curve([bars[n].time for n in shown], ours, theirs, None, matched, fills, _candles(bars, fills))


def part_ends(count: int) -> list[int]:
    """The last bar of each fifth, which every curve keeps, so that curves can be compared there."""
    return [max(count * part // 5 - 1, 0) for part in range(1, 6)]


def with_traded(curve: Curve, series: Series) -> Curve:
    """Candles of prices that he can act on, in place of the adjusted ones that were scored."""
    candles = _candles(series.restated().bars, curve.fills)
    off_ticks = max((each.time for each in series.findings if each.kind == "not_as_traded"), default="")
    if off_ticks < candles.bars[0].time:
        is_traded = candles == _candles(series.traded.bars, curve.fills)
        candles = replace(candles, basis="traded" if is_traded else "restated")
    return replace(curve, candles=candles)


def with_closes(curve: Curve, bars: Sequence[Bar]) -> Curve:
    """For the chart that he explores. Of a long history, each stretch keeps its highest and its lowest."""
    size = 1 if len(bars) <= _CLOSES else math.ceil(2 * len(bars) / _CLOSES)
    kept = {0, len(bars) - 1}
    for start in range(0, len(bars), size):
        stretch = range(start, min(start + size, len(bars)))
        kept |= {pick(stretch, key=lambda n: bars[n].close) for pick in (min, max)}
    return replace(curve, closes={bars[n].time: rounded(bars[n].close, 6) for n in sorted(kept)})


def joined(whole: Curve, tested: Curve, held_out: Curve, start: date) -> Curve:
    """The two accounts whose figures he is shown, end to end, each with the benchmark of its own exposure."""

    def chain(before: list[float], after: list[float]) -> list[float]:
        return [*before, *(rounded(before[-1] * value, 5) for value in after)] if before else []

    return replace(
        whole,
        times=tested.times + held_out.times,
        strategy=chain(tested.strategy, held_out.strategy),
        buy_and_hold=chain(tested.buy_and_hold, held_out.buy_and_hold),
        equal_exposure=chain(tested.equal_exposure, held_out.equal_exposure),
        held_out_from=start,
        trade_list=tested.trade_list + held_out.trade_list,
    )


def _fills(trade: Trade) -> list[Fill]:
    entry = Fill(trade.opened, "short" if trade.is_short else "long")
    return [entry, Fill(trade.closed, "exit", trade.reason)] if trade.closed else [entry]


def _candles(bars: Sequence[Bar], fills: list[Fill]) -> Candles:
    """The latest bars; or the latest weeks, if only they reach back to an entry."""

    def has_entry(since: Bar) -> bool:
        return any(fill.kind != "exit" and fill.time >= since.time for fill in fills)

    latest = bars[-_CANDLES:]
    gaps = sorted((after.day - before.day).days for before, after in pairwise(latest))
    is_daily = bool(gaps) and gaps[0] >= 1 and gaps[len(gaps) // 2] <= 4  # 4 spans a long weekend
    by_week = groupby(bars[-7 * _CANDLES :], key=lambda bar: bar.day.isocalendar()[:2])
    weeks = [[*week] for _, week in by_week][-_CANDLES:]
    is_weekly = is_daily and not has_entry(latest[0]) and has_entry(weeks[0][0])
    groups = weeks if is_weekly else [[bar] for bar in latest]
    candle_of = {bar.time: group[-1].time for group in groups for bar in group}
    return Candles(
        [_merged(group) for group in groups],
        [replace(fill, time=candle_of[fill.time]) for fill in fills if fill.time in candle_of],
        "week" if is_weekly else "day" if is_daily else "bar",
    )


def _merged(bars: list[Bar]) -> Bar:
    high, low = max(bar.high for bar in bars), min(bar.low for bar in bars)
    return Bar(bars[-1].time, bars[0].open, high, low, bars[-1].close, sum(bar.volume for bar in bars))
