"""Strategies that were researched before a limit was set: none waits for him, and none is sent."""

from kingclaw.sdk import Company, EventLog, TeamContext, list_flows
from kingclaw.teams.quant.portfolio.limits import Limits, strategy
from kingclaw.teams.quant.portfolio.stream import read_portfolio
from proto.events import Event
from proto.flow_events import ApprovalRequested
from proto.views import OPEN, Flow
from proto.work import Packet

KIND = "strategy_execution"


async def in_breach(limits: Limits, log: EventLog, company: Company) -> list[tuple[Flow, list[str]]]:
    """The flows whose waiting packet breaks these limits, each with how."""
    if not limits.are_set:
        return []
    waiting = [flow for flow in await list_flows(log, [*OPEN], None) if flow.pending]
    return [
        (flow, breaches)
        for flow in waiting
        if flow.packet
        and flow.packet.kind == KIND
        and (breaches := strategy.of_packet(limits, flow.packet, company.words))
    ]


async def withdraw_in_breach(context: TeamContext) -> list[str]:
    """Returns their titles."""
    words, limits, titles = context.company.words, (await read_portfolio(context.log)).limits, []
    for flow, breaches in await in_breach(limits, context.log, context.company):
        reason = words("limits.withdrawn_because", breaches=words("limits.and").join(breaches))
        if await context.withdraw(flow.id, reason):
            titles.append(flow.title)
    return titles


async def on_change(event: Event | None, context: TeamContext) -> None:
    """For a limit that was set as a packet was being made, or just before a crash."""
    if not (event and isinstance(event.body, ApprovalRequested) and event.body.packet.kind != KIND):
        await withdraw_in_breach(context)


async def check_action(approval: str, packet: Packet, context: TeamContext) -> str | None:
    words, limits = context.company.words, (await read_portfolio(context.log)).limits
    return words("limits.and").join(strategy.with_held_out(limits, packet, words)) or None
