"""The habits of weaker models, put right where the meaning is plain. No I/O."""

import re
from collections.abc import Callable, Collection, Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from kingclaw.platform.text import DECODE_ERRORS, scrub, to_json
from proto import task_events as te
from services.agents.model.reply import CallReader, History, ModelReply
from services.agents.model.traditional import (
    CODE,
    may_be_simplified,
    name_pieces,
    to_traditional,
)

MEMORIES_PER_TASK = 10

_TAG = "(?:think|thinking|thought)"
_LEADING_THOUGHT = re.compile(rf"\A\s*<{_TAG}>.*?</{_TAG}>\s*", re.S)
_THOUGHT = re.compile(rf"({CODE})|<{_TAG}>.*?</{_TAG}>\s*|(?:\A\s*|^)<{_TAG}>.*", re.S | re.M)
_THOUGHT_END = re.compile(r"(?<!`)</think>\s*")  # alone, where the server's template wrote the opening tag
_CALL_START = re.compile(rf"{CODE}|(<tool_call>)", re.S)
_CALL = re.compile(r"<tool_call>(.*?)(?:</tool_call>\s*|\Z)", re.S)

_HAND_OUT = ("sessions_spawn", "run_order", "start_discussion", "cron_add")
_UNDOES = {"cron_change": "id", "flow_cancel": "flow"}  # with the key of their results that says what
# The tools whose arguments a person reads. A search or a query may be in Simplified Chinese on purpose.
_READ_BY_PEOPLE = (
    *("submit", "give_up", "sessions_send", "sessions_spawn", "start_discussion", "cron_add", "cron_change"),
    *("memory_write", "memory_correct", "propose_profile", "request_message", "request_payment"),
)
_NOT_PROSE = re.compile(r"(^|_)(code|content|path|url|name|file|attachment|payee|to|quote|source|id)s?$")
_NAME = re.compile(r'"([^"\\，。！？；]{2,20})"')  # a whole short string of a tool's result


def as_meant(reply: ModelReply, history: History) -> ModelReply:
    """Without the thinking in its text, and with the calls that it wrote at the end of its text."""
    text = _without_thoughts(reply.text)
    start = _first_written_call(text)
    written = _written_calls(text[start:]) if start is not None else []
    if not written:
        return reply._replace(text=text)
    if reply.calls:  # the server has read them as well
        return reply._replace(text=text[:start].strip())
    reader = CallReader(history)
    for function in written:
        reader.read({}, "id", function)
    return ModelReply(text[:start].strip(), reader.calls, [])


def _without_thoughts(text: str) -> str:
    text = _THOUGHT.sub(lambda found: found[1] or "", text)
    end = _THOUGHT_END.search(text)
    return text[end.end() :] if end and "```" not in text[: end.start()] else text


def _first_written_call(text: str) -> int | None:
    return next((found.start() for found in _CALL_START.finditer(text) if found[1]), None)


def _written_calls(text: str) -> list[dict[str, Any]]:
    """None unless all of the text is calls: with words after it, one may be a quotation from a web page."""
    if _CALL.sub("", text):
        return []
    try:
        calls = [scrub(msgspec.json.decode(each, type=dict[str, Any])) for each in _CALL.findall(text)]
    except DECODE_ERRORS:
        return []
    if not all(isinstance(call.get("name"), str) for call in calls):
        return []
    return [{"name": c["name"], "arguments": c.get("arguments") or c.get("parameters")} for c in calls]


def unread_call(text: str) -> te.TaskCorrected | None:
    """What the model is told of a call in its text that `as_meant` could not take."""
    if _first_written_call(text) is None:
        return None
    return te.TaskCorrected(
        "A <tool_call> in your text was not run. Call the tool itself, or reply without the tag.",
        mistake="it wrote a tool call as text (does the server parse tool calls?)",
    )


def without_thoughts_in_calls(reply: te.ModelReplied) -> te.ModelReplied:
    return _with_prose(reply, lambda text: _LEADING_THOUGHT.sub("", text))


def in_traditional(
    reply: te.ModelReplied, told: list[str], returned: list[te.ToolReturned], prose: Collection[str] = ()
) -> te.ModelReplied:
    """`told` is what the chairman and the task say. Names are known from that, and from `returned`.

    `prose` names the teams' tools whose arguments a person reads.
    """
    tools = (*_READ_BY_PEOPLE, *prose)
    if not any(map(may_be_simplified, [reply.text, *_prose_of(reply, tools)])):
        return reply
    results = [each.content for each in returned if each.error is None]
    short = {name for content in results for name in _NAME.findall(content)}
    names = name_pieces(told) | set(filter(may_be_simplified, short))

    def convert(text: str) -> str:
        is_copied = any(to_json(text) in content for content in results)  # such as a story's headline
        return text if is_copied else to_traditional(text, names)

    return replace(_with_prose(reply, convert, tools), text=convert(reply.text))


def _prose_of(reply: te.ModelReplied, tools: Collection[str]) -> Iterator[str]:
    """The arguments as JSON with no escapes, which some servers write for all Chinese."""
    return (to_json(_arguments(call)) for call in reply.calls if call.name in tools)


def _with_prose(
    reply: te.ModelReplied, change: Callable[[str], str], tools: Collection[str] = _READ_BY_PEOPLE
) -> te.ModelReplied:
    def changed(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: each if _NOT_PROSE.search(key) else changed(each) for key, each in value.items()}
        if isinstance(value, list):
            return [*map(changed, value)]
        return change(value) if isinstance(value, str) else value

    def rewritten(call: te.ToolCall) -> te.ToolCall:
        arguments = _arguments(call) if call.name in tools else {}
        try:
            new = changed(arguments)
        except RecursionError:  # no tool takes such arguments, and the model will be told so
            return call
        return call if new == arguments else replace(call, arguments=to_json(new))

    return replace(reply, calls=tuple(map(rewritten, reply.calls)))


def _arguments(call: te.ToolCall) -> dict[str, Any]:
    try:
        return msgspec.json.decode(call.arguments, type=dict[str, Any])
    except DECODE_ERRORS:
        return {}


def needless(call: te.ToolCall, returned: list[te.ToolReturned]) -> te.ToolReturned | None:
    """The answer to a call that is not run: it hands out the same work again, or is one memory too many."""
    done = [each for each in returned if each.call.name == call.name and each.result is not None]
    if call.name == "memory_write" and len(done) >= MEMORIES_PER_TASK:
        return te.ToolReturned(
            call, error=f"not saved: a task may write {MEMORIES_PER_TASK} memories. Finish your task."
        )
    for earlier in _still_standing(returned) if call.name in _HAND_OUT else ():
        if earlier.call.name == call.name and _gist(earlier.call) == _gist(call):
            result = earlier.result or {}
            again = {"created": False} if "created" in result else {}
            note = "You had already asked for this, so it was not done again."
            return te.ToolReturned(call, result | again | {"note": note})
    return None


def _still_standing(returned: list[te.ToolReturned]) -> list[te.ToolReturned]:
    """What the task has handed out, less the jobs that it has changed and the flows that it has cancelled."""
    standing: list[te.ToolReturned] = []
    for each in returned:
        if each.result is None:
            continue
        if each.call.name in _HAND_OUT:
            standing.append(each)
        elif key := _UNDOES.get(each.call.name):
            standing = [other for other in standing if (other.result or {}).get(key) != each.result[key]]
    return standing


def _gist(call: te.ToolCall) -> dict[str, str]:
    """Spacing, case, a last full stop and arguments that are left empty make no difference."""
    return {
        key: "".join(
            to_json(value.strip().rstrip(".。") if isinstance(value, str) else value).split()
        ).casefold()
        for key, value in _arguments(call).items()
        if value not in (None, "", [])
    }
