from typing import Annotated, Any

import msgspec

from kingclaw.platform.text import clip
from kingclaw.sdk import ToolContext
from kingclaw.views.dossier import load_dossier
from proto.base import doc
from proto.flow_events import FlowStarted
from services.agents.company_status import company_status, flow_line
from services.agents.quoting import for_models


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
        output = dossier.output(step.task or "")
        gist = {"gist": clip(output.gist, 500)} if output and not dossier.is_sealed(output.task) else {}
        steps.append({"title": step.title, "role": step.role, "status": step.status, **gist})
    result = dossier.view.result
    result = None if result and dossier.is_sealed(result.task) else result
    content = for_models(result.content) if result else None
    return Status(flow_line(dossier.view, context.company), steps, content)
