"""`kingclaw tasks`."""

from typing import Annotated

import typer

from kingclaw.channels.terminal import Terminal
from kingclaw.cli.command_scope import CommandScope, command_scope
from kingclaw.cli.flow_driver import flow_driver
from kingclaw.cli.outcome import show_outcome
from kingclaw.cli.runtime import Json, Limit, group
from kingclaw.errors import NotFound
from kingclaw.lib.parts import Code, Paragraph
from kingclaw.platform.text import to_json
from kingclaw.present.costs import usage
from kingclaw.present.figures import marked_text
from kingclaw.present.results import result_parts
from kingclaw.present.sources import sources_of
from kingclaw.views.results import read_result
from proto.views import Task
from proto.work import Output

Id = Annotated[str, typer.Argument(metavar="ID", help="As `tasks list` shows it.")]


async def list_(
    flow: Annotated[str | None, typer.Option(metavar="ID", help="Only this flow's tasks.")] = None,
    limit: Limit = 100,
    json: Json = False,
) -> None:
    """List tasks, newest first."""
    async with command_scope(json) as scope:
        tasks = await scope.client.tasks(flow=flow, limit=limit)
        _table(scope.terminal, tasks)
        scope.terminal.value(tasks)


async def show(
    task_id: Id,
    result: Annotated[
        str | None, typer.Option(metavar="EVENT", help="Only this result, as a figure's source names it.")
    ] = None,
    json: Json = False,
) -> None:
    """Show a task's whole transcript, as the model saw it, and the sources of its figures."""
    async with command_scope(json) as scope:
        task, terminal = await scope.client.task(task_id), scope.terminal
        if result is not None:
            await _show_result(scope, task, result)
            return

        def turn(heading: str) -> None:
            terminal.line(f"\n■ {heading}", "bold cyan")

        _table(terminal, [task])
        if task.tools:
            turn("tools")
            terminal.parts(Code(tool["name"], to_json(tool)) for tool in task.tools)
        for message in task.messages:
            turn(
                f"tool, from now on in place of result {message.call_id}"
                if message.replaces
                else message.role
            )
            terminal.parts([Paragraph(message.content)] if message.content else [])
            terminal.parts(Code(call.name, call.arguments) for call in message.calls)
        if task.output:
            _show_output(terminal, task.output, is_call=task.kind == "call")
        if task.error:
            terminal.line(f"\n{task.error}", "red")
        terminal.line(f"\n{usage(task.usage, terminal.company)}", "dim")
        terminal.value(task)


def _show_output(terminal: Terminal, output: Output, *, is_call: bool) -> None:
    """A call has no transcript, so its result stands for one."""
    words = terminal.words
    if is_call:
        terminal.parts([Code(output.type, to_json(output.content))])
    for heading, parts in sources_of([output.content], words):
        terminal.line(f"\n■ {heading}", "bold cyan")
        terminal.parts(parts)
    if marks := marked_text("", [output.content], words):
        terminal.line(f"\n{marks}")


async def _show_result(scope: CommandScope, task: Task, event_id: str) -> None:
    if (result := await read_result(scope.link.log, task.id, event_id)) is None:
        raise NotFound(f"task {task.id} has no result {event_id!r}; leave out --result to see them all")
    _table(scope.terminal, [task])
    scope.terminal.parts(result_parts(result, scope.terminal.words))
    scope.terminal.value({"task": task.id, "tool": result.tool, "result": result.content})


async def cancel(task_id: Id, json: Json = False) -> None:
    """Stop a task. If its flow has other work, the flow waits for you."""
    async with command_scope(json) as scope, flow_driver(scope) as driver:
        task = await driver.client.cancel_task(task_id)
        _table(scope.terminal, [task])
        await show_outcome(scope, await driver.client.flow(task.flow))
        scope.terminal.value(task)


def _table(terminal: Terminal, tasks: list[Task]) -> None:
    words, title_of = terminal.words, terminal.company.title_of
    terminal.table(
        ["id", "status", "time", "role", "step"],
        [
            [t.id, words(f"status.{t.status}"), terminal.time(t.created_at), title_of(t.role), t.step]
            for t in tasks
        ],
    )


app = group("Inspect and stop tasks and flows.", list_, show, cancel)
