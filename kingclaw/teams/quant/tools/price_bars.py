from datetime import date
from typing import Annotated

import msgspec

from kingclaw.sdk import ToolContext
from kingclaw.teams.quant.prices import FlowPrices
from proto.base import doc


class Bars(msgspec.Struct):
    columns: tuple[str, ...]
    rows: list[tuple[object, ...]]


async def price_bars(
    context: ToolContext,
    count: Annotated[int, msgspec.Meta(ge=1, le=120), doc("How many bars.")],
    until: Annotated[date | None, doc("The last day wanted, YYYY-MM-DD; null for the latest bars.")] = None,
) -> Bars:
    """Raw bars from this flow's price file, oldest first. Use it to check what price did around a date.
    In quant research, a role that can backtest gets none of the held-out bars."""
    prices = await FlowPrices(context).prices_to_study()
    bars = (prices.until(until) if until else prices).bars[-count:]
    return Bars(bars[0].__struct_fields__, [msgspec.structs.astuple(bar) for bar in bars])
