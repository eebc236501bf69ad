from typing import Any

import msgspec

from kingclaw.sdk import ToolContext
from kingclaw.teams.quant.market.levels import LOOKBACK_BARS, find_levels
from kingclaw.teams.quant.prices import FlowPrices, Symbol
from kingclaw.teams.quant.series_notes import price_basis


async def price_levels(context: ToolContext, symbol: Symbol = None) -> dict[str, Any]:
    """The trend over 60 bars, supports and resistances (nearest first) and recent swings. Each price is a
    high or low of the last 500 bars, as traded; one from before a split in `checks` is in today's shares.
    `touches` counts the swings near it, and `distance` is a fraction of the last close. A swing was not known
    before its `confirmed_at`."""
    prices = FlowPrices(context, symbol)
    series = (await prices.to_study()).series
    levels = msgspec.structs.asdict(find_levels(series.restated()))
    return {"symbol": prices.symbol, **levels, **price_basis(series, LOOKBACK_BARS)}
