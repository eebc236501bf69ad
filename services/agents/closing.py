"""Ending a turn of a conversation on its tool calls, with no model call to say that they worked. No I/O.

A tool joins by returning `closing(result, line)`. Once every call of the model's reply has returned that, the
turn is over: the chairman gets the words that came with the calls, and then code's lines.
"""

from collections.abc import Collection, Iterable
from itertools import takewhile
from typing import Any

import msgspec

from kingclaw.sdk.turns import KEY, Told
from proto import task_events as te
from services.agents.state import TaskState

BY_CODE = "by_code"  # in an answer that holds none of the model's words


def last_words(state: TaskState, tools: Collection[str]) -> str | None:
    """What the model wrote beside its latest calls, if they all close the turn.

    `tools` are the company's own: an outside server's result closes nothing.
    """
    returned = [*takewhile(lambda entry: isinstance(entry, te.ToolReturned), reversed(state.history))]
    if not returned or state.open_calls:
        return None
    told = [_told(each, tools) for each in state.returned[-len(returned) :]]
    words = next(each.text for each in reversed(state.history) if isinstance(each, te.ModelReplied))
    return words if all(each and (words or not each.if_you_spoke) for each in told) else None


def with_lines(
    answer: dict[str, Any], returned: Iterable[te.ToolReturned], tools: Collection[str]
) -> dict[str, Any]:
    """Also when the model had the last word, since it was told that code would say these."""
    words = answer["text"]
    told = filter(None, (_told(each, tools) for each in returned))
    lines = dict.fromkeys(each.line for each in told if not (words and each.unless_you_do))
    return answer | {"text": "\n".join(filter(None, [words, *lines]))} | ({} if words else {BY_CODE: True})


def _told(returned: te.ToolReturned, tools: Collection[str]) -> Told | None:
    if returned.call.name not in tools or KEY not in (result := returned.result or {}):
        return None
    return msgspec.convert(result[KEY], Told)
