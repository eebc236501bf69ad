"""What a task's tools returned, each under the event by which a figure names its source."""

from typing import Any, NamedTuple

from kingclaw.platform.log.store import EventLog
from proto import task_events as te
from proto.events import Event
from proto.ids import task_stream


class Result(NamedTuple):
    event: str
    tool: str
    arguments: str | None  # None for what the task itself handed in
    content: dict[str, Any] | None  # None if the tool failed


async def read_results(log: EventLog, task: str) -> list[Result]:
    """Oldest first, and whole, even if the model was shown one in pages."""
    return [*filter(None, map(_result, await log.stream(task_stream(task))))]


async def read_result(log: EventLog, task: str, event: str) -> Result | None:
    """By the end of its event's id."""
    match [each for each in await read_results(log, task) if each.event.endswith(event)]:
        case [found] if found.content is not None:
            return found
    return None


def _result(event: Event) -> Result | None:
    match event.body:
        case te.ToolReturned(call=call, result=result):
            return Result(str(event.id), call.name, call.arguments, result)
        case te.TaskCompleted(type=kind, output=output):
            return Result(str(event.id), kind, None, output)
    return None
