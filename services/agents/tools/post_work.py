from typing import Annotated, Any

from kingclaw.channels.chat.reposts import field_to_copy
from kingclaw.errors import BadInput
from kingclaw.sdk import ToolContext, closing, in_conversation
from kingclaw.views.dossier import Dossier, load_dossier
from proto.base import doc
from proto.deliverables import NOTHING
from services.agents.visibility import visible_step

offered = in_conversation


async def post_work(
    context: ToolContext,
    flow: str,
    step: Annotated[
        str | None, doc("A step's id or role. Null for the flow's copy, or else its result.")
    ] = None,
) -> dict[str, Any]:
    """Have code post earlier work to him word for word, copy ready to paste. Never type it out yourself."""
    dossier = await load_dossier(context.log, flow)
    output = visible_step(context, dossier, step or _usual_step(context, dossier))
    if output.type == NOTHING:
        raise BadInput("that run had nothing to say")
    return closing({"task": output.task})


def _usual_step(context: ToolContext, dossier: Dossier) -> str:
    plan = dossier.started.plan
    copy = (step.id for step in plan.steps if field_to_copy(step.deliverable or "", context.company))
    return next(copy, plan.result)
