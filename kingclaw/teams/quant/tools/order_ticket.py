from typing import Any

import msgspec

from kingclaw.sdk import BadInput, ToolContext
from kingclaw.teams.quant.portfolio.live.flows import flow_key
from kingclaw.teams.quant.portfolio.stream import read_portfolio
from proto.ids import flow_id

BY_ORDER_ONLY = True


async def order_ticket(context: ToolContext) -> dict[str, Any]:
    """Read a live strategy's ticket, with the portfolio before and after it."""
    ticket = (await read_portfolio(context.log)).live.tickets.get(context.flow.params["ticket"])
    if ticket is None or context.flow.flow != flow_id(flow_key(ticket.order)):
        raise BadInput("only a live strategy's signal makes a ticket, and code asks for its approval")
    content: dict[str, Any] = msgspec.to_builtins(ticket.order)
    return content | {"portfolio": msgspec.to_builtins(ticket.effect)}
