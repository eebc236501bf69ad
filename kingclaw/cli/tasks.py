"""`kingclaw tasks`."""

from typing import Annotated

import typer

from kingclaw.channels.terminal import Terminal
from kingclaw.cli.command_scope import command_scope
from kingclaw.cli.flow_driver import flow_driver
from kingclaw.cli.outcome import show_outcome
from kingclaw.cli.runtime import Json, Limit, group
from kingclaw.lib.parts import Code, Paragraph
from kingclaw.platform.text import to_json
from kingclaw.present.costs import usage
from proto.views import Task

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


async def show(task_id: Id, json: Json = False) -> None:
    """Show a task's whole transcript, as the model saw it."""
    async with command_scope(json) as scope:
        task, terminal = await scope.client.task(task_id), scope.terminal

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
        if task.error:
            terminal.line(f"\n{task.error}", "red")
        terminal.line(f"\n{usage(task.usage, terminal.company)}", "dim")
        terminal.value(task)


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
