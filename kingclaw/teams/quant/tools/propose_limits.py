from kingclaw.sdk import AwaitsHisPress, BadInput, ToolContext, propose
from kingclaw.teams.quant.portfolio.limits import FRACTIONS
from kingclaw.teams.quant.portfolio.limits.requests import SET_LIMITS, from_text
from proto.flow_events import FlowStarted
from proto.plan import CHAT


def offered(flow: FlowStarted) -> bool:
    return flow.plan.order == CHAT


async def propose_limits(
    context: ToolContext,
    max_position: str | None = None,
    risk_per_trade: str | None = None,
    max_exposure: str | None = None,
    max_drawdown: str | None = None,
    no_shorts: bool | None = None,
) -> AwaitsHisPress:
    """Propose the risk limits that he states, each a share of his equity like "30%". "none" removes one, and
    null keeps it. Code enforces only these, never the profile's text."""
    typed = dict(zip(FRACTIONS, [max_position, risk_per_trade, max_exposure, max_drawdown], strict=True))
    if (request := from_text(typed, no_shorts, context.company.words)) is None:
        raise BadInput("give at least one limit")
    return await propose(context, SET_LIMITS.subject, request)
