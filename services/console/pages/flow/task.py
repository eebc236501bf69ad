"""One task, as its model saw it. A long text is fetched when he opens it."""

from typing import NamedTuple

from kingclaw.errors import NotFound, no_such
from kingclaw.lib.parts import Code, Document, Part, Section
from kingclaw.platform.text import to_json
from kingclaw.present import costs, documents
from kingclaw.present.outputs import picture_of
from kingclaw.present.results import result_parts
from kingclaw.sdk.console import PageContext, View
from kingclaw.views.dossier import load_dossier
from kingclaw.views.results import Result, read_result, read_results
from proto.attachments import attachments_of
from proto.ids import flow_of
from proto.views import Message, Transcript
from services.console.pages.flow.flow import dossier_of
from services.console.pages.flow.timeline import duration, title_of

SHORT = 600  # characters that are shown unfolded
_ANCHOR_DIGITS = 8  # from the end of an event's id, as a figure's source gives them


class Turn(NamedTuple):
    message: Message
    parts: list[Code]
    tool: str = ""
    result: Result | None = None

    @property
    def length(self) -> int:
        return sum(len(part.text) for part in self.parts)


def anchor(result: Result) -> str:
    return result.event[-_ANCHOR_DIGITS:]


async def show(context: PageContext) -> View:
    company, task = context.company, await context.client.task(context.path["task"])
    flow, results = await context.client.flow(task.flow), await read_results(context.log, task.id)
    return View(
        "task.html",
        task=task,
        flow=flow,
        heading=title_of(task, flow, await dossier_of(flow, context), company),
        took=duration(task.created_at, task.ended_at, context.words),
        usage=costs.usage(task.usage, company),
        failure=task.error and documents.failure(task, task.error, context.words),
        turns=_turns(task, [each for each in results if each.arguments is not None]),
        handed_in=next((each for each in results if each.arguments is None), None),
        document=task.output and documents.work_document(flow, task.output, company, company.today),
        anchor=anchor,
        short=SHORT,
    )


def _turns(task: Transcript, results: list[Result]) -> list[Turn]:
    """Each result has one message, in order. A shorter form that replaced it later has no anchor."""
    tools, remaining, turns = {}, iter(results), []
    for message in task.messages:
        tools.update({call.id: call.name for call in message.calls})
        result = next(remaining, None) if message.role == "tool" and not message.replaces else None
        # A step that code runs has a result, and no call before it.
        tool = tools.get(message.call_id or "") or (result.tool if result else "")
        turns.append(Turn(message, _parts(message), tool, result))
    return turns


def _parts(message: Message) -> list[Code]:
    said = [Code("", message.content)] if message.content else []
    return [*said, *(Code(call.name, call.arguments) for call in message.calls)]


async def message(context: PageContext) -> View:
    task, number = await context.client.task(context.path["task"]), int(context.path["number"])
    if not 0 < number <= len(task.messages):
        raise NotFound(f"task {task.id} has no message {number}")
    return _piece(context, "message", [*_parts(task.messages[number - 1])])


async def tools(context: PageContext) -> View:
    task = await context.client.task(context.path["task"])
    return _piece(context, "tools_given", [Code(tool["name"], to_json(tool)) for tool in task.tools])


async def result(context: PageContext) -> View:
    task, event = context.path["task"], context.path["event"]
    if (found := await read_result(context.log, task, event)) is None:
        raise NotFound(f"task {task} has no result {event!r}")
    return _piece(context, "whole_result", [*result_parts(found, context.words)])


async def output(context: PageContext) -> View:
    company, task = context.company, context.path["task"]
    dossier = await load_dossier(context.log, flow_of(task))
    if (work := dossier.output(task)) is None:
        raise no_such("output", task)
    return View(
        "piece.html",
        task=task,
        heading=context.words("console_flow.output"),
        document=documents.work_document(dossier.view, work, company, company.today),
        picture=picture_of(work.type, work.content, company),
        files=attachments_of(work.content),
        live=False,
    )


def _piece(context: PageContext, heading: str, parts: list[Part]) -> View:
    return View(
        "piece.html",
        task=context.path["task"],
        heading=context.words(f"console_flow.{heading}"),
        document=Document("", [], [Section("", parts)]),
        picture=None,
        files=(),
        live=False,
    )
