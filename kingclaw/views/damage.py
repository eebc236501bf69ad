"""What a flow's view keeps of an event that cannot be read: enough to list the flow, and to end it."""

from typing import Any, get_args

import msgspec

from kingclaw.errors import Unreadable
from kingclaw.platform.text import clip
from proto import flow_events as fe
from proto.events import Event
from proto.ids import approval_id, flow_of
from proto.plan import ApprovalKind
from proto.views import Approval, Flow


def refusal(flow: Flow) -> Unreadable:
    way_out = ", and can only be cancelled" if flow.is_open else ""
    return Unreadable(f"flow {flow.id} is damaged{way_out}: {flow.damage}")


def damaged(flow: Flow | None, event: Event, error: Exception) -> Flow:
    """`flow` is changed in place. The first cause is the one that is kept."""
    flow = flow or _unstarted(event)
    cause = str(error) if isinstance(error, msgspec.DecodeError) else f"it does not fit ({error!r})"
    where = f"event {event.position} ({event.type}) of flow {flow.id}"
    flow.damage = flow.damage or f"cannot read {where}: {clip(cause, 300)}"
    if event.type == fe.ApprovalRequested.TYPE and flow.is_open:
        _keep_approval(flow, event)
    if event.type.startswith("action."):  # it may have said that something was sent
        for approval in flow.approvals:
            if approval.status == "approved" and approval.connector and approval.action in (None, "due"):
                approval.action = "attempting"
    return flow


def _unstarted(event: Event) -> Flow:
    name = event.flow or ""
    order, title = _text(event, "plan", "order"), _text(event, "plan", "title") or name
    flow = Flow(name, order, title, "damaged", event.rehearsal, {}, {}, event.at, event.at, [])
    flow.mode = "rehearsal" if event.rehearsal else flow.mode
    return flow


def _keep_approval(flow: Flow, event: Event) -> None:
    name = _text(event, "approval")
    if flow_of(name) != flow.id:
        if flow.pending:
            return
        name = approval_id(flow.id, len(flow.approvals) + 1)
    if all(approval.id != name for approval in flow.approvals):
        kind: Any = _text(event, "packet", "kind")
        kind = kind if kind in get_args(ApprovalKind) else "unknown"
        step, digest = _text(event, "step"), _text(event, "hash")
        flow.approvals.append(
            Approval(name, flow.id, step, kind, flow.title, digest, flow.rehearsal, event.at)
        )
        flow.packet = None  # or an earlier one would pass for this approval's


def _text(event: Event, *path: str) -> str:
    """The text at this place in the event's data, if there is any."""
    try:
        found = msgspec.json.decode(event.data)
        for key in path:
            found = found[key]
    except (msgspec.DecodeError, RecursionError, LookupError, TypeError):
        return ""
    return found if isinstance(found, str) else ""
