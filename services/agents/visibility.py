"""What a task may be shown of finished work. Its brief, its figures and `flow_status` all read it here."""

from functools import partial

from kingclaw.company.teams import attempt
from kingclaw.sdk import FlowData, ToolContext
from kingclaw.views.dossier import Dossier
from proto.work import Output

_WITHHELD = "The rest draws on data that is kept from you. Your own tools give what you may see."


def visible_output(context: ToolContext, dossier: Dossier, task: str) -> Output | None:
    """None if it is unfinished or sealed. A `call` step ran as another role, who may see more of the data."""
    if (output := dossier.output(task)) is None or dossier.is_sealed(task):
        return None
    kept = context.company.output_type(output.type).when_withheld
    if kept is None or not _is_data_withheld(context):
        return output
    content = {name: value for name, value in output.content.items() if name in kept}
    return Output(task, output.type, content | {"withheld": _WITHHELD})


def _is_data_withheld(context: ToolContext) -> bool:
    """Also if a team's code fails to say."""

    def is_open(data: FlowData) -> bool:
        return not (data.has(context.flow) and data.withheld(context))

    every = context.company.teams.every(FlowData, even_off=True)
    return not all(attempt(data.name, partial(is_open, data)) for data in every)
