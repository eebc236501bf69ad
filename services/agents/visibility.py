"""What a task may be shown of finished work. Its brief, its figures and `flow_status` all read it here."""

from functools import partial

from kingclaw.company.teams import attempt
from kingclaw.errors import BadInput, unknown
from kingclaw.sdk import FlowData, ToolContext
from kingclaw.views.dossier import Dossier
from proto.work import Output

_WITHHELD = "The rest draws on data that is kept from you. Your own tools give what you may see."


def visible_output(context: ToolContext, dossier: Dossier, task: str) -> Output | None:
    """None if it is unfinished or sealed. A `call` step ran as another role, who may see more of the data."""
    if (output := dossier.output(task)) is None or dossier.is_sealed(task):
        return None
    kept = context.company.output_type(output.type).when_withheld
    if kept is None or output.content.keys() <= {*kept} or not _is_data_withheld(context):
        return output
    content = {name: value for name, value in output.content.items() if name in kept}
    return Output(task, output.type, content | {"withheld": _WITHHELD})


def visible_step(context: ToolContext, dossier: Dossier, name: str) -> Output:
    """The latest finished work of the step with this id, or of this role. Raises BadInput with why not."""
    steps = [step for step in dossier.started.plan.steps if step.kind != "approve"]
    named = [step for step in steps if step.id == name] or [step for step in steps if step.role == name]
    if not named:
        raise BadInput(unknown("step", name, [step.id for step in steps]))
    step = named[-1]
    if step.sealed:
        raise BadInput(f"no role is shown the result of {step.id}. He has it on his card")
    tasks = (a.task for a in reversed(dossier.assignments.values()) if a.step == step.id and not a.asked_by)
    if output := next(filter(None, (visible_output(context, dossier, task) for task in tasks)), None):
        return output
    raise BadInput(f"nothing has been handed in at {step.id}")


def _is_data_withheld(context: ToolContext) -> bool:
    """Also if a team's code fails to say."""

    def is_open(data: FlowData) -> bool:
        return not (data.has(context.flow) and data.withheld(context))

    every = context.company.teams.every(FlowData, even_off=True)
    return not all(attempt(data.name, partial(is_open, data)) for data in every)
