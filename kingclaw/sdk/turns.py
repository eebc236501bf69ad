"""For a tool that works in a turn of a conversation, and can end it with no further model call."""

from typing import Any

import msgspec

from proto.flow_events import FlowStarted
from proto.plan import CHAT

KEY = "code_tells_him"


class Told(msgspec.Struct, omit_defaults=True):
    line: str = ""
    unless_you_do: bool = False
    if_you_spoke: bool = False


def closing(
    result: object, line: str = "", *, unless_said: bool = False, if_said: bool = False
) -> dict[str, Any]:
    """`line` is in his language, and empty for a proposal, which code shows anyway.

    With `unless_said`, the model's own words take its place. With `if_said`, a model that wrote none is
    called again.
    """
    fields: dict[str, Any] = msgspec.to_builtins(result)
    return fields | {KEY: msgspec.to_builtins(Told(line, unless_said, if_said))}


def in_conversation(flow: FlowStarted) -> bool:
    return flow.plan.order == CHAT
