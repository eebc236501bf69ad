"""The rules of a damaged flow. It has no state to go on from, so its view is used to end it, and no more."""

from typing import Literal

from kingclaw.errors import Conflict
from kingclaw.views.damage import refusal
from proto import flow_events as fe
from proto import requests
from proto.actions import UNDER_WAY
from proto.events import Body
from proto.views import Approval, Flow
from services.ceo.actions import Attempt, AttemptResult, Refusal
from services.ceo.decide import Input, pending_approval


def decide_damaged(flow: Flow, message: Input) -> list[Body]:
    """Raises Unreadable for whatever would go on with it. What became of an action is still recorded."""
    approvals = {approval.id: approval for approval in flow.approvals}
    match message:
        case requests.Cancel() if flow.is_open:
            return _end(flow, flow.pending, "cancelled", message.reason, message.by)
        case requests.Cancel() if flow.status == "cancelled":
            return []
        case requests.Cancel():
            raise Conflict(f"flow {flow.id} is already {flow.status}")
        case requests.Reject() if flow.is_open:
            rejected = pending_approval(approvals, message)
            decided = fe.ApprovalDecided(message.id, "rejected", rejected.hash, message.by, message.reason)
            others = [approval for approval in flow.pending if approval is not rejected]
            return [decided, *_end(flow, others, "rejected", message.reason, message.by)]
        case requests.Dismiss() if message.id in approvals and approvals[message.id].in_trouble:
            return [fe.ActionDismissed(message.id, message.by)]
        case Attempt() | AttemptResult():
            return _outcome(approvals[message.approval], message) if message.approval in approvals else []
        case Refusal():
            return []
    raise refusal(flow)


def _end(
    flow: Flow, pending: list[Approval], status: Literal["cancelled", "rejected"], reason: str, by: str
) -> list[Body]:
    return [
        *(fe.ApprovalWithdrawn(approval.id, "cancelled") for approval in pending),
        *(_stopped(approval) for approval in flow.approvals if approval.action in UNDER_WAY),
        # Every task's id begins with the flow's, so this also reaches those that the view has missed.
        fe.StepWithdrawn(step="", task=flow.id),
        fe.FlowEnded(status, reason, by, damaged=True),
    ]


def _stopped(approval: Approval) -> fe.ActionEnded:
    if approval.action == "due" and not approval.attempts:
        return fe.ActionEnded(approval.id, 0, "cancelled")
    return fe.ActionEnded(approval.id, approval.attempts, "unknown", "its flow is damaged")


def _outcome(approval: Approval, message: Attempt | AttemptResult) -> list[Body]:
    if isinstance(message, Attempt):
        return [_stopped(approval)] if approval.action == "attempting" else []
    awaited = approval.action in ("attempting", "unknown") and not approval.dismissed
    return [fe.ActionEnded(*message)] if awaited and message.attempt == approval.attempts else []
