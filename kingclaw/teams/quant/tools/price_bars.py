from datetime import date
from typing import Annotated, Any

import msgspec

from kingclaw.sdk import ToolContext
from kingclaw.teams.quant.prices import FlowPrices, Symbol
from kingclaw.teams.quant.series_notes import MOST_CHECKS, as_check
from proto.base import doc


class Bars(msgspec.Struct):
    columns: tuple[str, ...]
    rows: list[tuple[object, ...]]
    symbol: str | None = None
    checks: list[dict[str, Any]] = []


async def price_bars(
    context: ToolContext,
    count: Annotated[int, msgspec.Meta(ge=1, le=120), doc("How many bars.")],
    until: Annotated[date | None, doc("The last day wanted, YYYY-MM-DD; null for the latest bars.")] = None,
    symbol: Symbol = None,
) -> Bars:
    """Bars as they traded, oldest first. Use it to check what price did around a date. `checks` dates any
    dividend, split or fault among them. In quant research, a role that can backtest gets none of the held-out
    bars."""
    prices = FlowPrices(context, symbol)
    series = (await prices.to_study()).series
    bars = (series.traded.until(until) if until else series.traded).bars[-count:]
    found = [as_check(each) for each in series.findings if bars[0].time <= each.time <= bars[-1].time]
    rows = [msgspec.structs.astuple(bar) for bar in bars]
    return Bars(bars[0].__struct_fields__, rows, prices.symbol, found[-MOST_CHECKS:])
