from typing import Annotated, Any

import msgspec

from kingclaw.present.shorten import shorten
from kingclaw.sdk import ToolContext
from kingclaw.views.dossier import load_dossier
from proto.base import doc
from proto.flow_events import FlowStarted
from services.agents.company_status import company_status, flow_line
from services.agents.quoting import for_models
from services.agents.visibility import visible_output

_GIST_WIDTH = 1000  # 500 Chinese characters


class Status(msgspec.Struct, omit_defaults=True):
    state: str
    steps: list[dict[str, str]] = []
    result: dict[str, Any] | None = None


def offered(flow: FlowStarted) -> bool:
    """Research on a past date must not learn of later work."""
    return flow.as_of is None


async def flow_status(
    context: ToolContext, flow: Annotated[str | None, doc("A flow's id; null for the whole company.")] = None
) -> Status:
    """Real progress, from the log: what is open and what ended lately, or one flow's steps and result."""
    if flow is None:
        return Status(await company_status(context.log, context.company, context.flow.flow, ended=20))
    dossier = await load_dossier(context.log, flow)
    steps = []
    for step in dossier.view.steps:
        line = {"title": step.title, "role": step.role, "status": step.status}
        if output := visible_output(context, dossier, step.task or ""):
            line["gist"] = shorten(output.gist, _GIST_WIDTH)
        elif dossier.started.plan.step(step.id).sealed:
            line["sealed"] = "No role is shown its result."
        steps.append(line)
    result = dossier.view.result and visible_output(context, dossier, dossier.view.result.task)
    content = for_models(result.content) if result else None
    return Status(flow_line(dossier.view, context.company), steps, content)
