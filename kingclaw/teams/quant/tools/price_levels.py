from kingclaw.sdk import ToolContext
from kingclaw.teams.quant.market.levels import Levels, find_levels
from kingclaw.teams.quant.prices import FlowPrices


async def price_levels(context: ToolContext) -> Levels:
    """The trend over 60 bars, supports and resistances (nearest first) and recent swings in this flow's price
    file. Each price is a real high or low of the last 500 bars. `touches` counts the swings near it, and
    `distance` is a fraction of the last close. A swing was not known before its `confirmed_at`."""
    return find_levels(await FlowPrices(context).prices())
