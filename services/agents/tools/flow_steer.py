import re
from typing import Annotated, Any

import msgspec

from kingclaw.company.authors import OUT_OF_REVISIONS, step_or_role, steps_named
from kingclaw.errors import BadInput, Conflict
from kingclaw.present.steering import ended, steered
from kingclaw.sdk import ToolContext, closing, in_conversation
from kingclaw.views.dossier import load_dossier
from kingclaw.views.said import Said, said_in
from proto import requests, subjects
from proto.base import doc
from proto.flow_events import FlowStarted
from services.agents.conversation import earlier_turns
from services.agents.proposals import OF_CHANGING, has_fetched_material, is_his_own, propose

_QUESTION = re.compile(r"[?？嗎呢]\s*$")


def offered(flow: FlowStarted) -> bool:
    """Only a turn that answers the chairman has words of his to pass on."""
    return in_conversation(flow) and flow.root is None


async def flow_steer(
    context: ToolContext,
    flow: str,
    redo: Annotated[
        tuple[str, ...],
        doc("The roles or steps whose work he wants changed. Empty if it concerns only later work."),
    ] = (),
    messages: Annotated[
        int, msgspec.Meta(ge=1, le=5), doc("1, or more if his request began in his messages before this one.")
    ] = 1,
) -> dict[str, Any]:
    """Pass the chairman's message, word for word and with its files, to a flow that is open, when he adds to
    or changes what he asked for. A reply of yours does not reach that work, even if it is your own. Later
    steps read it. Those in `redo` start again, as does all that was built on them, so name only whom it
    concerns. Code tells him what is redone."""
    log, company = context.log, context.company
    target = await load_dossier(log, flow)
    if target.view.is_turn:
        raise BadInput("that is a turn of the conversation, and no work to steer")
    turns = await _turns(context, messages)
    if not target.view.is_open:
        return closing({"ended": target.view.status}, ended(target.view, company))
    redo = tuple(step_or_role(name, target.started.plan, company) for name in redo)
    steps_named(target.started.plan, redo)  # he is never asked about a step that does not exist
    said = await said_in(log, turns, company)

    if await _is_reply_to(flow, said, context) or await is_his_own(context, subjects.CEO_RELAY):
        relay = requests.Relay(id=flow, turns=turns, redo=redo, by=context.assignment.role, key=context.key)
        try:
            accepted = await context.bus.request(subjects.CEO_RELAY, relay, requests.Accepted)
        except Conflict as refusal:
            if OUT_OF_REVISIONS not in str(refusal):
                raise
        else:
            return closing(accepted, steered(await load_dossier(log, flow), company))
    steer = requests.Steer(id=flow, note=said.text, redo=redo, files=said.files)
    return closing(await propose(context, subjects.STEER, steer))


async def _turns(context: ToolContext, count: int) -> tuple[str, ...]:
    this = (await load_dossier(context.log, context.flow.flow)).view
    earlier = await earlier_turns(context.log, this) if count > 1 else []
    outdated = {turn.replaces for turn in (this, *earlier)}  # he has edited them, or added to them
    his = [turn.id for turn in earlier if turn.said and turn.id not in outdated]
    return (*reversed(his[: count - 1]), this.id)


async def _is_reply_to(flow: str, said: Said, context: ToolContext) -> bool:
    """He has pointed at the flow and asked for a change, so all that a model chooses is whose work it is."""
    if context.flow.about != flow or said.files or _QUESTION.search(said.text):
        return False
    return bool(OF_CHANGING.search(said.text)) and not await has_fetched_material(context.log, context.flow)
