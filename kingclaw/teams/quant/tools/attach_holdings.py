from kingclaw.sdk import Content, ToolContext
from kingclaw.teams.quant.portfolio.risk.research import holdings_for_briefing

BY_ORDER_ONLY = True


async def attach_holdings(context: ToolContext) -> Content:
    """Run on each briefing that is handed in, so that it opens with what he holds, in code's figures."""
    return await holdings_for_briefing(context)
