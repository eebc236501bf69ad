from kingclaw.sdk import BadInput, Content, ToolContext, closing, in_conversation, propose
from kingclaw.teams.quant.portfolio.limits import FRACTIONS
from kingclaw.teams.quant.portfolio.risk.requests import SET_LIMITS, from_text

offered = in_conversation


async def propose_limits(
    context: ToolContext,
    max_position: str | None = None,
    risk_per_trade: str | None = None,
    max_exposure: str | None = None,
    max_drawdown: str | None = None,
    no_shorts: bool | None = None,
) -> Content:
    """Propose the risk limits that he states, each a share of his equity like "30%". "none" removes one, and
    null keeps it. Code enforces only these, never the profile's text."""
    typed = dict(zip(FRACTIONS, [max_position, risk_per_trade, max_exposure, max_drawdown], strict=True))
    if (request := from_text(typed, no_shorts, context.company.words)) is None:
        raise BadInput("give at least one limit")
    return closing(await propose(context, SET_LIMITS.subject, request))
