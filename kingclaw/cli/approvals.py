"""`kingclaw approvals`."""

from collections.abc import Awaitable, Callable
from typing import Annotated

import msgspec
import typer

from kingclaw.channels.terminal import Terminal
from kingclaw.cli.command_scope import command_scope
from kingclaw.cli.flow_driver import flow_driver
from kingclaw.cli.outcome import (
    raise_if_failed,
    show_damage,
    show_decision,
    show_outcome,
    show_packet,
    show_unsettled,
)
from kingclaw.cli.runtime import Json, group
from kingclaw.cli.work import Detach
from kingclaw.client import Client
from kingclaw.errors import KingClawError
from kingclaw.present.documents import packet_document, restored, titled
from kingclaw.views.approvals import read_packet
from proto.views import Approval

Id = Annotated[str, typer.Argument(metavar="ID", help="As `approvals list` shows it.")]


async def list_(json: Json = False) -> None:
    """List what waits for your decision."""
    async with command_scope(json) as scope:
        approvals = await scope.client.approvals()
        approval_table(scope.terminal, approvals)
        show_unsettled(scope.terminal, await scope.client.unsettled())
        scope.terminal.value(approvals)


def approval_table(terminal: Terminal, approvals: list[Approval]) -> None:
    words = terminal.words
    terminal.table(
        ["id", "kind", "time", "title"],
        [[a.id, words(f"kind.{a.kind}"), terminal.time(a.requested_at), titled(a, words)] for a in approvals],
    )
    for approval in approvals:
        for warning in restored(approval, terminal.company):
            terminal.line(f"⚠ {approval.id}{words('mark.colon')}{warning}", "yellow")


async def show(approval_id: Id, json: Json = False) -> None:
    """Show a packet in full."""
    async with command_scope(json) as scope:
        approval = await scope.client.approval(approval_id)
        packet, stored = await read_packet(scope.link.log, approval.id)
        if (flow := await scope.client.flow(approval.flow)).damage:
            if packet:
                scope.terminal.document(
                    packet_document(packet, scope.company, scope.company.today, whole=True)
                )
            show_damage(scope.terminal, flow)
        elif packet:
            await show_packet(scope, flow, packet, approval, whole=True)
        scope.terminal.value(msgspec.structs.asdict(approval) | {"packet": stored})


async def approve(
    approval_id: Id,
    note: Annotated[str, typer.Option(help="Kept with the decision.")] = "",
    detach: Detach = False,
    json: Json = False,
) -> None:
    """Approve a packet, and wait for its connector if it has one."""
    await _decide(approval_id, lambda client: client.approve(approval_id, note=note), json, detach)


async def revise(
    approval_id: Id,
    note: Annotated[str, typer.Option(help="What to change.")],
    role: Annotated[str | None, typer.Option(help="Who works again, if not the order's choice.")] = None,
    detach: Detach = False,
    json: Json = False,
) -> None:
    """Send a packet back with a note."""
    await _decide(
        approval_id,
        lambda client: client.revise(approval_id, note, role=role),
        json,
        detach,
        needs_model=True,
    )


async def reject(
    approval_id: Id,
    reason: Annotated[str, typer.Option(help="Kept with the decision.")] = "",
    json: Json = False,
) -> None:
    """Reject a packet, which ends its flow. A role that asked for it is told instead."""
    await _decide(approval_id, lambda client: client.reject(approval_id, reason=reason), json)


async def retry(approval_id: Id, detach: Detach = False, json: Json = False) -> None:
    """Attempt again an action that failed or is unknown. Check first that it did not happen."""
    await _decide(approval_id, lambda client: client.retry(approval_id), json, detach)


async def dismiss(approval_id: Id, json: Json = False) -> None:
    """Go on without retrying an action that failed or is unknown."""
    await _decide(approval_id, lambda client: client.dismiss(approval_id), json)


async def _decide(
    approval_id: str,
    decide: Callable[[Client], Awaitable[Approval]],
    json: bool,
    detach: bool = False,
    *,
    needs_model: bool = False,
) -> None:
    async with command_scope(json) as scope, flow_driver(scope) as driver:
        approval = await driver.client.approval(approval_id)
        if (needs_model or approval.asked_by) and not (
            flow := await driver.client.flow(approval.flow)
        ).damage:
            driver.check_models(flow)
        before = await scope.link.log.head()
        approval = await decide(driver.client)
        if not (detach and driver.resident):
            approval = await driver.client.outcome(approval_id)
        show_decision(scope.terminal, approval)
        flow = await driver.carry_on(approval.flow, before, detach=detach)
        await show_outcome(scope, flow)
        scope.terminal.value(approval)
    if approval.in_trouble:
        raise KingClawError(f"the outcome of {approval.id} is {approval.action}: {approval.detail}")
    raise_if_failed(flow)


app = group("Decide what waits for you.", list_, show, approve, revise, reject, retry, dismiss)
