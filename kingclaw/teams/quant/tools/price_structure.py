from typing import Any

import msgspec

from kingclaw.sdk import ToolContext
from kingclaw.teams.quant.market.levels import LOOKBACK_BARS
from kingclaw.teams.quant.market.structure import find_structure
from kingclaw.teams.quant.prices import FlowPrices, Symbol
from kingclaw.teams.quant.series_notes import price_basis


async def price_structure(context: ToolContext, symbol: Symbol = None) -> dict[str, Any]:
    """Recent breaks of structure, and the nearest order blocks (OB) and fair-value gaps that still stand.
    A break is the first close beyond the latest swing; a `reversal` (CHoCH) goes against the break before it.
    `next_break_above` and `next_break_below` are the swings that would break next. An order block is the last
    bar against the move that made a break. A zone ends with a close beyond its far edge, and `touched_at` is
    when price first came back to it. Nothing was known before its `confirmed_at`. `distance` is a fraction of
    the last close. Prices are as traded, in today's shares before a split."""
    prices = FlowPrices(context, symbol)
    series = (await prices.to_study()).series
    structure = msgspec.structs.asdict(find_structure(series.restated()))
    return {"symbol": prices.symbol, **structure, **price_basis(series, LOOKBACK_BARS)}
