"""What the two APIs have in common."""

import json
from typing import Any, NamedTuple

from kingclaw.text import to_json
from proto import task_events as te
from proto.work import Usage

# The conversation after the brief.
History = list[te.ModelReplied | te.ToolReturned | te.TaskCorrected]


class Reply(NamedTuple):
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
        self.calls.append(te.ToolCall(call_id, name, arguments))
        item[id_key] = call_id
        function.update(name=name, arguments=arguments if _is_json(arguments) else "{}")


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def read_usage(body: dict[str, Any], given: str, generated: str) -> Usage:
    def count(*path: str) -> int:
        value: Any = body.get("usage")
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value if type(value) is int and 0 <= value < 2**31 else 0

    return Usage(1, count(given), count(f"{given}_details", "cached_tokens"), count(generated))
