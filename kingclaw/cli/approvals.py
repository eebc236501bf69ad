"""`kingclaw approvals`."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from kingclaw.channels.chat.steering import concern_of
from kingclaw.channels.terminal import Terminal
from kingclaw.cli.command_scope import command_scope
from kingclaw.cli.flow_driver import flow_driver
from kingclaw.cli.inputs import Attach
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
from kingclaw.company.authors import Concern
from kingclaw.company.company import Company
from kingclaw.errors import BadInput, KingClawError
from kingclaw.lib.files import read_file
from kingclaw.platform.log.store import MAX_BLOB_BYTES
from kingclaw.present.documents import packet_document, restored, titled
from kingclaw.present.steering import fate_of, sent_back_to
from kingclaw.views.approvals import read_packet
from kingclaw.views.dossier import load_dossier
from proto.plan import FileRef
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
    attach: Attach = None,
    detach: Detach = False,
    json: Json = False,
) -> None:
    """Approve a packet, and wait for its connector if it has one."""
    await _decide(approval_id, partial(Client.approve, note=note), json, detach, attach)


async def revise(
    approval_id: Id,
    note: Annotated[str, typer.Option(help="What to change.")],
    role: Annotated[
        list[str] | None, typer.Option(help="Who works again, if not the author whom the note concerns.")
    ] = None,
    attach: Attach = None,
    detach: Detach = False,
    json: Json = False,
) -> None:
    """Send a packet back with a note."""
    send_back = partial(Client.revise, note=note, also=role or ())
    await _decide(
        approval_id, send_back, json, detach, attach, unaddressed="" if role else note, revises=True
    )


async def reject(
    approval_id: Id,
    reason: Annotated[str, typer.Option(help="Kept with the decision.")] = "",
    attach: Attach = None,
    json: Json = False,
) -> None:
    """Reject a packet, which ends its flow. A role that asked for it is told instead."""
    await _decide(approval_id, partial(Client.reject, reason=reason), json, attach=attach)


async def retry(approval_id: Id, detach: Detach = False, json: Json = False) -> None:
    """Attempt again an action that failed or is unknown. Check first that it did not happen."""
    await _decide(approval_id, Client.retry, json, detach)


async def dismiss(approval_id: Id, json: Json = False) -> None:
    """Go on without retrying an action that failed or is unknown."""
    await _decide(approval_id, Client.dismiss, json)


async def _decide(
    approval_id: str,
    decide: Callable[..., Awaitable[Approval]],
    json: bool,
    detach: bool = False,
    attach: list[Path] | None = None,
    *,
    unaddressed: str = "",
    revises: bool = False,
) -> None:
    async with command_scope(json) as scope, flow_driver(scope) as driver:
        log, company = scope.link.log, scope.company
        approval = await driver.client.approval(approval_id)
        if (revises or approval.asked_by) and not (flow := await driver.client.flow(approval.flow)).damage:
            driver.check_models(flow)
        if unaddressed and not json:  # a program cannot be asked
            _require_author(await concern_of(approval, unaddressed, log, company), company)
        files, before = await uploaded(attach, driver.client), await log.head()
        approval = await decide(driver.client, approval_id, **({"files": files} if files else {}))
        if not (detach and driver.resident):
            approval = await driver.client.outcome(approval_id)
        show_decision(scope.terminal, approval)
        if revises or files:
            dossier = await load_dossier(log, approval.flow)
            for line in [*sent_back_to(approval.id, dossier, company), *fate_of(files, dossier, company)]:
                scope.terminal.line(line)
        flow = await driver.carry_on(approval.flow, before, detach=detach)
        await show_outcome(scope, flow)
        scope.terminal.value(approval)
    if approval.in_trouble or approval.action == "refused":
        raise KingClawError(f"the outcome of {approval.id} is {approval.action}: {approval.detail}")
    raise_if_failed(flow)


def _require_author(concern: Concern, company: Company) -> None:
    if not concern.sure:
        options = (f"  --role {role}    {company.title_of(role)}" for role in concern.roles)
        raise BadInput("\n".join([company.words("steering.which_role"), *options]))


async def uploaded(paths: list[Path] | None, client: Client) -> list[FileRef]:
    return [await client.upload(path.name, read_file(path, MAX_BLOB_BYTES)) for path in paths or []]


app = group("Decide what waits for you.", list_, show, approve, revise, reject, retry, dismiss)
