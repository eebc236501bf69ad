"""What the APIs have in common."""

import json
import re
from typing import Any, NamedTuple

import msgspec

from kingclaw.platform.text import DECODE_ERRORS, scrub, to_json
from proto import task_events as te

Entry = te.ModelReplied | te.ToolReturned | te.TaskCorrected
History = list[Entry]  # the conversation after the brief


class ModelReply(NamedTuple):
    text: str
    calls: list[te.ToolCall]
    raw: list[dict[str, Any]]


class CallReader:
    """Collects a reply's tool calls, mending in place what the server would refuse to take back."""

    def __init__(self, history: History) -> None:
        self.calls: list[te.ToolCall] = []
        self._ids = {
            call.id for entry in history if isinstance(entry, te.ModelReplied) for call in entry.calls
        }

    def read(self, item: dict[str, Any], id_key: str, function: dict[str, Any]) -> None:
        call_id, number = item.get(id_key), len(self._ids)
        while not isinstance(call_id, str) or not call_id or call_id in self._ids:
            number += 1
            call_id = f"call_{number}"
        self._ids.add(call_id)
        arguments = function.get("arguments") or "{}"
        if not isinstance(arguments, str):
            arguments = to_json(arguments)
        name = str(function.get("name") or "unnamed")
        call = te.ToolCall(call_id, name, _storable(arguments))
        self.calls.append(call)
        item[id_key] = call_id
        function.update(echo(call))


def echo(call: te.ToolCall) -> dict[str, str]:
    """A call as servers take it back: they refuse an odd name, and arguments that are not a JSON object."""
    try:
        is_object = isinstance(msgspec.json.decode(call.arguments), dict)
    except DECODE_ERRORS:
        is_object = False
    return {
        "name": re.sub(r"[^A-Za-z0-9_-]", "_", call.name)[:64],
        "arguments": call.arguments if is_object else "{}",
    }


def _storable(arguments: str) -> str:
    """Arguments are JSON inside JSON, so a NUL or a lone surrogate in them is still an escape."""
    try:
        value = json.loads(arguments)
        clean = scrub(value)
        return arguments if clean == value else to_json(clean)
    except (ValueError, RecursionError):
        return arguments


def tokens_in(text: str) -> int:
    """An estimate for any tokenizer: a Chinese character, or three of English or JSON, to a token."""
    return len(text.encode(errors="replace")) // 3 + 1
