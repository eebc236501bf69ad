from typing import Annotated, Any

import msgspec

from kingclaw.present.shorten import shorten
from kingclaw.sdk import ToolContext
from kingclaw.views.dossier import Dossier, load_dossier
from proto.base import doc
from proto.flow_events import FlowStarted
from proto.views import Step
from services.agents.company_status import company_status, flow_line
from services.agents.quoting import for_models
from services.agents.step_results import known_of, known_of_sealed
from services.agents.visibility import visible_output

_GIST_WIDTH = 1000  # 500 Chinese characters


class Status(msgspec.Struct, omit_defaults=True):
    state: str
    steps: list[dict[str, Any]] = []
    result: dict[str, Any] | None = None


def offered(flow: FlowStarted) -> bool:
    """Research on a past date must not learn of later work."""
    return flow.as_of is None


async def flow_status(
    context: ToolContext, flow: Annotated[str | None, doc("A flow's id; null for the whole company.")] = None
) -> Status:
    """Real progress, from the log: what is open and what ended lately, or one flow's steps and result.
    A step has the `warnings` that the chairman is shown: pass them on. Quote what code `measured` by the
    step's id, as `{=work.STEP.field.field}`."""
    if flow is None:
        return Status(await company_status(context.log, context.company, context.flow.flow, ended=20))
    dossier = await load_dossier(context.log, flow)
    steps = [_step(context, dossier, step) for step in dossier.view.steps]
    result = dossier.view.result and visible_output(context, dossier, dossier.view.result.task)
    content = for_models(result.content) if result else None
    return Status(flow_line(dossier.view, context.company), steps, content)


def _step(context: ToolContext, dossier: Dossier, step: Step) -> dict[str, Any]:
    company, task = context.company, step.task or ""
    line: dict[str, Any] = {"id": step.id, "title": step.title, "role": step.role, "status": step.status}
    if output := visible_output(context, dossier, task):
        line["gist"] = shorten(output.gist, _GIST_WIDTH)
        if output == dossier.output(task):  # or part of it is withheld, and a warning could tell of that
            line |= known_of(output, company, dossier.started.as_of or company.today)
    elif dossier.started.plan.step(step.id).sealed:
        line["sealed"] = "No role is shown its result."
        if sealed := dossier.output(task):
            line |= known_of_sealed(sealed, company)
    return line
