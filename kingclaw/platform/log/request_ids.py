"""The id that makes a request happen once. It stays the same when a request's class gains a field."""

from functools import cache
from typing import Any
from uuid import NAMESPACE_OID, UUID, uuid4, uuid5

import msgspec

from proto import budgets, cron, requests

# Released: ids in the log cover these optional fields even at their defaults. Never change this table.
_ALWAYS_HASHED: dict[type, str] = {
    requests.Request: "key",
    requests.StartRequest: "params files inputs origin parent unattended",
    requests.AgentSend: "flow",
    requests.Chat: "role quote",
    requests.Command: "by",
    requests.Cancel: "reason",
    requests.Supersede: "newer",
    requests.Resume: "note",
    requests.Decide: "hash",
    requests.Approve: "note",
    requests.Revise: "role",
    requests.Reject: "reason",
    requests.Settle: "attempt",
    requests.Pause: "by",
    requests.Unpause: "by",
    requests.ProposeProfile: "parent",
    requests.ConfirmProfile: "discard",
    budgets.RaiseBudget: "budget by",
    budgets.SetBudget: "tokens usd flow by",
    cron.Change: "name cron every at tz to origin catch_up enabled by",
    cron.AddJob: "seed",
    cron.EditJob: "agent task",
    cron.JobCommand: "by",
}


def request_id(request: requests.Request) -> UUID:
    """The id of a request's first event. A repeat with the same key finds that event, and stops."""
    if request.key is None:
        return uuid4()
    content = msgspec.json.encode(_hashed(request), order="sorted").decode()
    return uuid5(NAMESPACE_OID, f"{type(request).__name__}:{content}")


def _hashed(value: Any) -> Any:
    """Without the fields that are at their defaults, at any depth, but for those of the table."""
    if isinstance(value, dict):
        return {key: _hashed(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_hashed, value)]
    if not isinstance(value, msgspec.Struct):
        return value
    always = {name for kind in type(value).__mro__ for name in _ALWAYS_HASHED.get(kind, "").split()}
    return {
        name: _hashed(getattr(value, name))
        for name, default in _defaults(type(value)).items()
        if name in always or getattr(value, name) != default
    }


@cache
def _defaults(kind: type[msgspec.Struct]) -> dict[str, object]:
    return {
        field.name: field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
        for field in msgspec.structs.fields(kind)
    }
