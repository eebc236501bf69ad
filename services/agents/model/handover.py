"""A task's history, made fit for a model that did not write all of it, or once it has been edited."""

import hashlib

from msgspec.structs import replace

from kingclaw.company.models import ModelEndpoint
from proto import task_events as te
from services.agents.model.reply import Entry, History


def history_for(model: ModelEndpoint, history: History) -> History:
    """Another model's replies lose their reasoning, and their calls get ids that every provider takes."""
    foreign: set[str] = set()

    def carried(entry: Entry) -> Entry:
        if isinstance(entry, te.ModelReplied) and not _wrote(model, entry):
            foreign.update(call.id for call in entry.calls)
            return replace(entry, raw=[], calls=tuple(map(_renamed, entry.calls)))
        if isinstance(entry, te.ToolReturned) and entry.call.id in foreign:
            return replace(entry, call=_renamed(entry.call))
        return entry

    return [*map(carried, history)]


def _wrote(model: ModelEndpoint, reply: te.ModelReplied) -> bool:
    return reply.api == model.api and reply.endpoint in ("", model.label)


def _renamed(call: te.ToolCall) -> te.ToolCall:
    """Anthropic refuses the `:` in Kimi's ids, OpenAI a long one, and Mistral any but nine characters."""
    return replace(call, id=hashlib.sha256(call.id.encode()).hexdigest()[:9])


def after_edit(entry: Entry) -> Entry:
    """Claude's thinking is signed together with all that came before it, and is refused if that changes."""
    if isinstance(entry, te.ModelReplied) and _is_claudes(entry):
        return replace(entry, raw=[])
    return entry


def _is_claudes(reply: te.ModelReplied) -> bool:
    return reply.api == "anthropic" or "claude" in reply.endpoint.lower()
