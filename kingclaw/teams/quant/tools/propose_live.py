from decimal import Decimal
from typing import Annotated

from kingclaw.sdk import AwaitsHisPress, ToolContext, doc, propose
from kingclaw.teams.quant.portfolio.entries import checked_number
from kingclaw.teams.quant.portfolio.live.paper_jobs import find_on_paper
from kingclaw.teams.quant.portfolio.live.requests import GO_LIVE, GoLive


async def propose_live(
    context: ToolContext, symbol: str, amount: Annotated[float, doc("In the symbol's currency.")]
) -> AwaitsHisPress:
    """Propose to trade a paper strategy with the sum that he named. To stop, he types 停止實盤."""
    chosen = await find_on_paper(context.log, context.company, symbol)
    capital = checked_number(Decimal(str(amount)), "amount", context.company.words)
    return await propose(context, GO_LIVE.subject, GoLive(strategy=chosen.flow.id, capital=capital))
