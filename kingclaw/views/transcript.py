"""A task as its model saw it."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import msgspec

from kingclaw.platform.log.store import EventLog
from proto import task_events as te
from proto.events import Body
from proto.ids import task_stream
from proto.views import Message, Task, Transcript
from proto.work import Output

Part = str | te.Picture


class Prompt(NamedTuple):
    """The part of a conversation that is fixed when the task starts."""

    instructions: str
    tools: list[dict[str, Any]]
    parts: list[Part]  # stored one by one, since many tasks share them
    # The pictures of one call, by hash. One that is not here is only named, as for a model that cannot see.
    images: Mapping[str, bytes] = MappingProxyType({})

    @property
    def texts(self) -> list[str]:
        return [part for part in self.parts if isinstance(part, str)]

    @property
    def pictures(self) -> list[te.Picture]:
        return [part for part in self.parts if isinstance(part, te.Picture)]

    @property
    def brief(self) -> str:
        return "\n\n".join(map(str, self.parts))


async def load_prompt(log: EventLog, started: te.TaskStarted) -> Prompt | None:
    if started.instructions is None or started.tools is None:
        return None
    instructions, tools, *parts = await log.blobs([started.instructions, started.tools, *started.brief])
    texts, at = [part.decode() for part in parts], started.pictures_at
    return Prompt(
        instructions.decode(), msgspec.json.decode(tools), [*texts[:at], *started.pictures, *texts[at:]]
    )


async def read_transcript(log: EventLog, task: Task) -> Transcript:
    transcript = Transcript(**msgspec.structs.asdict(task))
    messages = transcript.messages
    results: list[tuple[int, te.ToolReturned]] = []  # each with its place in `messages`
    sent = 0  # how many messages the model has been sent
    for body in _with_all_texts([event.body for event in await log.stream(task_stream(task.id))]):
        match body:
            case te.TaskStarted() if prompt := await load_prompt(log, body):
                transcript.tools = prompt.tools
                messages += [Message("system", prompt.instructions), Message("user", prompt.brief)]
            case te.ModelReplied(check=False, speech=False, image=False):
                messages.append(Message("assistant", body.text, body.calls))
            case te.ModelRequested():
                sent = len(messages)
            case te.ResultsShortened():
                _shorten(messages, results, body.kept, sent)
            case te.ToolReturned():
                results.append((len(messages), body))
                messages.append(Message("tool", body.content, call_id=body.call.id))
            case te.TaskCorrected():
                messages.append(Message("user", body.text))
            case te.TaskCompleted():
                transcript.output = Output(task.id, body.type, body.output)
    return transcript


def _shorten(
    messages: list[Message], results: list[tuple[int, te.ToolReturned]], kept: dict[int, int], sent: int
) -> None:
    """A result that the model has already seen stays as it was, and its shorter form follows."""
    for number, characters in kept.items():
        place, whole = results[number - 1]
        content = whole.shortened(number, characters).content
        if place < sent:
            messages.append(Message("tool", content, call_id=whole.call.id, replaces=True))
        else:
            messages[place].content = content


def _with_all_texts(bodies: list[Body | None]) -> list[Body | None]:
    # Released: 0.1.0 stored a reply that was handed in as it stood only in the `task.completed` after it.
    match bodies:
        case [*earlier, te.ModelReplied(handed_in=True) as reply, te.TaskCompleted() as completed]:
            return [*earlier, msgspec.structs.replace(reply, text=completed.output["text"]), completed]
    return bodies
