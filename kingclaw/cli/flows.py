"""`kingclaw tasks flow`."""

from typing import Annotated, cast

import typer

from kingclaw.cli.desk import desk_of
from kingclaw.cli.outcome import raise_if_failed, show_outcome
from kingclaw.cli.runtime import Json, Limit, group
from kingclaw.cli.terminal import Terminal
from kingclaw.cli.visit import visiting
from kingclaw.cli.work import Detach
from kingclaw.errors import BadInput
from kingclaw.present.documents import titled
from proto.views import Flow, FlowStatus

Id = Annotated[str, typer.Argument(metavar="ID", help="As `tasks flow list` shows it.")]


async def list_(
    status: Annotated[str | None, typer.Option(help="Only flows with this status.")] = None,
    limit: Limit = 100,
    json: Json = False,
) -> None:
    """List flows, newest first."""
    async with visiting(json) as visit:
        flows = await visit.client.flows(status=cast(FlowStatus | None, status), limit=limit)
        flow_table(visit.terminal, flows)
        visit.terminal.value(flows)


def flow_table(terminal: Terminal, flows: list[Flow]) -> None:
    words = terminal.words
    terminal.table(
        ["id", "status", "time", "title"],
        [[f.id, words(f"status.{f.status}"), terminal.time(f.created_at), titled(f, words)] for f in flows],
    )


async def show(flow_id: Id, json: Json = False) -> None:
    """Show a flow's steps, and its packet or result."""
    async with visiting(json) as visit:
        flow, terminal = await visit.client.flow(flow_id), visit.terminal
        words, title_of = terminal.words, visit.company.title_of
        terminal.heading(words("terminal.flow", id=flow.id, title=titled(flow, words)))
        terminal.table(
            ["step", "role", "status", "task"],
            [[s.title, title_of(s.role), words(f"status.{s.status}"), s.task or ""] for s in flow.steps],
        )
        if flow.status != "running":
            show_outcome(terminal, flow)
        terminal.value(flow)


async def cancel(
    flow_id: Id,
    reason: Annotated[str, typer.Option(help="Kept with the flow.")] = "",
    json: Json = False,
) -> None:
    """Stop a flow for good. Calls in flight are aborted."""
    async with visiting(json) as visit, desk_of(visit) as desk:
        flow = await desk.client.cancel(flow_id, reason=reason)
        show_outcome(visit.terminal, flow)
        visit.terminal.value(flow)


async def resume(
    flow_id: Id,
    note: Annotated[str, typer.Option(help="Guidance for all that follows.")] = "",
    detach: Detach = False,
    json: Json = False,
) -> None:
    """Go on with a flow that called for you, or that was interrupted."""
    async with visiting(json) as visit, desk_of(visit) as desk:
        flow, before = await desk.client.flow(flow_id), await visit.link.log.head()
        if flow.status in ("running", "escalated"):
            desk.check_models(flow)
        if flow.status == "running" and note:
            raise BadInput("the flow has not called for you, so it takes no note; resume it without --note")
        if flow.status != "running":
            await desk.client.resume(flow_id, note=note)
        flow = await desk.carry_on(flow_id, before, detach=detach)
        show_outcome(visit.terminal, flow)
        visit.terminal.value(flow)
    raise_if_failed(flow)


app = group("Follow, cancel and resume flows.", list_, show, cancel, resume)
