from kingclaw.sdk import ToolContext
from kingclaw.teams.quant.market.structure import Structure, find_structure
from kingclaw.teams.quant.prices import FlowPrices


async def price_structure(context: ToolContext) -> Structure:
    """Recent breaks of structure in this flow's prices, and the nearest order blocks (OB) and fair-value gaps
    that still stand. A break is the first close beyond the latest swing; a `reversal` (CHoCH) goes against
    the break before it. `next_break_above` and `next_break_below` are the swings that would break next.
    An order block is the last bar against the move that made a break. A zone ends with a close beyond its
    far edge, and `touched_at` is when price first came back to it. Nothing was known before its
    `confirmed_at`. `distance` is a fraction of the last close."""
    return find_structure(await FlowPrices(context).prices())
