"""One flow: how it stands, what happened, and what he can do about it."""

from contextlib import suppress

from kingclaw.errors import BadInput, Conflict, Unreadable
from kingclaw.present import costs, documents, outages, steering
from kingclaw.present.outputs import picture_of
from kingclaw.sdk.console import Done, PageContext, View
from kingclaw.views.budgets import hold_of
from kingclaw.views.company import is_paused
from kingclaw.views.dossier import Dossier, load_dossier
from kingclaw.views.outages import wait_of
from kingclaw.views.proposals import proposed_in
from proto.attachments import attachments_of
from proto.events import Event
from proto.flow_events import FlowEscalated
from proto.plan import FileRef
from proto.views import Flow
from services.console.pages.flow.timeline import duration, spent, timeline, why_stopped


async def show(context: PageContext) -> View:
    company, words = context.company, context.words
    flow = await context.client.flow(context.path["flow"])
    dossier, result = await dossier_of(flow, context), None if flow.packet or flow.damage else flow.result
    stop = _latest_stop(dossier) if dossier and flow.escalation else None
    ended_at = None if flow.is_open else flow.updated_at
    can_redo = (step.role for step in flow.steps if step.kind in ("spawn", "send") and step.attempt)
    return View(
        "flow.html",
        flow=flow,
        asked=_asked(flow, dossier),
        cost=spent(flow.usage, company),
        usage=costs.usage(flow.usage, company),
        took=duration(flow.created_at, ended_at, words),
        labels=documents.labels(flow, words),
        escalation=why_stopped(stop, dossier, company) if stop and dossier else None,
        stop=stop and stop.position,
        why_ended="" if flow.is_open else documents.why_ended(flow, words),
        held=await _held(flow, context),
        waits=await _waits(flow, context),
        result=result and documents.result_document(flow, company, company.today),
        # Only what became of each: a proposal's words are made from the company as it is now.
        answers=[each.answer for each in await proposed_in(context.log, flow.id)] if dossier else [],
        picture=result and picture_of(result.type, result.content, company),
        files=attachments_of(result.content) if result else (),
        entries=timeline(flow, dossier, company),
        ahead=[step for step in flow.steps if step.status == "pending"],
        can_redo=[*dict.fromkeys(can_redo)],
    )


async def dossier_of(flow: Flow, context: PageContext) -> Dossier | None:
    if not flow.damage:
        with suppress(Unreadable):  # it was damaged just now, and the next update says so
            return await load_dossier(context.log, flow.id)
    return None


def _asked(flow: Flow, dossier: Dossier | None) -> str:
    """All of what the title is the beginning of."""
    if dossier and flow.order in ("spawn", "send"):
        return dossier.started.plan.steps[0].task
    return flow.said or flow.params.get("request") or flow.title


async def _held(flow: Flow, context: PageContext) -> tuple[str, str] | None:
    """The budget that it waits for, and what he is told of that."""
    hold = await hold_of(context.log, flow.id) if flow.status == "running" else None
    return (hold.budget, costs.held(hold, context.company)) if hold else None


async def _waits(flow: Flow, context: PageContext) -> str:
    if flow.status != "running":
        return ""
    if problem := await wait_of(context.log, flow.id):
        return outages.work_waits(problem, context.words)
    return context.words("console_flow.paused") if not flow.is_turn and await is_paused(context.log) else ""


async def steer(context: PageContext) -> Done:
    flow, note = context.path["flow"], context.field("note").strip()
    if not note:
        raise BadInput(context.words("console_flow.no_note"))
    files = await _stored(context)
    await context.client.steer(flow, note, redo=context.field_list("redo"), files=files, key=context.key)
    return Done(steering.steered(await load_dossier(context.log, flow), context.company))


async def resume(context: PageContext) -> Done:
    flow = context.path["flow"]
    # A page from before it stopped again must not wave through an objection that he has not read.
    stop = _latest_stop(await load_dossier(context.log, flow))
    if stop and context.field("stop") != str(stop.position):
        raise Conflict(context.words("console_flow.stopped_again"))
    files = await _stored(context)
    await context.client.resume(flow, note=context.field("note").strip(), files=files, key=context.key)
    fate = steering.fate_of(files, await load_dossier(context.log, flow), context.company)
    return Done("\n".join([context.words("console_flow.goes_on"), *fate]))


def _latest_stop(dossier: Dossier) -> Event | None:
    return next((each for each in reversed(dossier.events) if each.type == FlowEscalated.TYPE), None)


async def stop(context: PageContext) -> Done:
    await context.client.cancel(context.path["flow"], key=context.key)
    return Done(context.words("console_flow.stopped"))


async def _stored(context: PageContext) -> list[FileRef]:
    return [await context.client.upload(each.name, each.content) for each in context.uploads]
