"""A task as its model saw it."""

from typing import Any, NamedTuple

import msgspec

from kingclaw.platform.log.store import EventLog
from proto import task_events as te
from proto.ids import task_stream
from proto.views import Message, Task, Transcript
from proto.work import Output


class Prompt(NamedTuple):
    """The part of a conversation that is fixed when the task starts."""

    instructions: str
    tools: list[dict[str, Any]]
    parts: list[str]  # stored one by one, since many tasks share them

    @property
    def brief(self) -> str:
        return "\n\n".join(self.parts)


async def load_prompt(log: EventLog, started: te.TaskStarted) -> Prompt | None:
    if started.instructions is None or started.tools is None:
        return None
    instructions, tools, *parts = await log.blobs([started.instructions, started.tools, *started.brief])
    return Prompt(instructions.decode(), msgspec.json.decode(tools), [part.decode() for part in parts])


async def read_transcript(log: EventLog, task: Task) -> Transcript:
    transcript = Transcript(**msgspec.structs.asdict(task))
    messages = transcript.messages
    results: list[tuple[int, te.ToolReturned]] = []  # each with its place in `messages`
    sent = 0  # how many messages the model has been sent
    handed_in = False
    for event in await log.stream(task_stream(task.id)):
        match event.body:
            case te.TaskStarted() as started if prompt := await load_prompt(log, started):
                transcript.tools = prompt.tools
                messages += [Message("system", prompt.instructions), Message("user", prompt.brief)]
            case te.ModelReplied(text=text, calls=calls, handed_in=handed_in):
                messages.append(Message("assistant", text, calls))
            case te.ModelRequested():
                sent = len(messages)
            case te.ResultsShortened(kept=kept):
                for number, characters in kept.items():
                    place, whole = results[number - 1]
                    content = whole.shortened(number, characters).content
                    if place < sent:
                        messages.append(Message("tool", content, call_id=whole.call.id, replaces=True))
                    else:
                        messages[place].content = content
            case te.ToolReturned() as returned:
                results.append((len(messages), returned))
                messages.append(Message("tool", returned.content, call_id=returned.call.id))
            case te.TaskCorrected(text=text):
                messages.append(Message("user", text))
            case te.TaskCompleted(type=kind, output=content):
                transcript.output = Output(task.id, kind, content)
                if handed_in:
                    messages[-1].content = content["text"]
    return transcript
