"""The part of a flow's view that approvals and their actions make."""

from contextlib import suppress
from typing import Any

import msgspec

from kingclaw.platform.log.store import EventLog
from proto import flow_events as fe
from proto.events import Event
from proto.ids import flow_of
from proto.views import Approval, Flow, StepStatus
from proto.work import Packet

Change = (
    fe.ApprovalDecided
    | fe.ApprovalWithdrawn
    | fe.ApprovalHandedOver
    | fe.ActionDue
    | fe.ActionAttempted
    | fe.ActionEnded
    | fe.ActionDismissed
)
_STEP_AFTER: dict[str, StepStatus] = {
    "done": "completed",
    "handed_over": "completed",
    "cancelled": "cancelled",
    "refused": "rejected",
}


async def read_packet(log: EventLog, approval: str) -> tuple[Packet | None, Any]:
    """As today's class, or None if it cannot be read, and as the JSON that was stored."""
    for event in await log.flow(flow_of(approval), [fe.ApprovalRequested.TYPE]):
        stored = msgspec.json.decode(event.data)
        if isinstance(stored, dict) and stored.get("approval") == approval:
            with suppress(msgspec.DecodeError):
                if isinstance(event.body, fe.ApprovalRequested):
                    return event.body.packet, stored.get("packet")
            return None, stored.get("packet")
    return None, None


def requested(flow: Flow, event: Event, asked: fe.ApprovalRequested) -> None:
    packet = asked.packet
    if flow_of(asked.approval) != flow.id or any(each.id == asked.approval for each in flow.approvals):
        raise ValueError(f"{asked.approval} is no new approval of this flow")
    if flow.pending and flow.packet:
        flow.other_packets[flow.pending[-1].id] = flow.packet
    flow.packet = packet
    flow.approvals.append(
        Approval(
            asked.approval,
            flow.id,
            asked.step,
            packet.kind,
            packet.title,
            asked.hash,
            flow.rehearsal,
            event.at,
            restored_from=flow.restored_from,
            asked_by=asked.asked_by,
            connector=packet.connector,
            trial=packet.trial,
            # Released: `on_paper` is a key of every approval's JSON.
            on_paper=packet.goes_on_paper,
            checked=asked.checked,
            can_revise=asked.can_revise,
        )
    )
    step = {step.id: step for step in flow.steps}[asked.step]
    step.status = "awaiting_approval"
    step.attempt += asked.asked_by is None


def changed(flow: Flow, event: Event, change: Change) -> None:
    approval = {each.id: each for each in flow.approvals}[change.approval]
    closes = isinstance(change, fe.ApprovalDecided | fe.ApprovalWithdrawn)
    if approval.status != ("pending" if closes else "approved"):
        raise ValueError(f"approval {approval.id} is {approval.status}")
    status: StepStatus = "running"
    match change:
        case fe.ApprovalDecided():
            approval.status, approval.decided_at = change.decision, event.at
            approval.by, approval.note = change.by, change.note
            status = "running" if change.decision == "approved" else "rejected"
            _put_away(flow, approval)
        case fe.ApprovalWithdrawn():
            approval.status, status = change.status, "cancelled"
            _put_away(flow, approval)
        case fe.ApprovalHandedOver():
            approval.action, status = "handed_over", "completed"
        case fe.ActionDue():
            approval.action, approval.detail = "due", ""
        case fe.ActionAttempted():
            approval.action, approval.attempts, approval.connector = (
                "attempting",
                change.attempt,
                change.connector,
            )
        case fe.ActionEnded(outcome=outcome):
            approval.action, approval.detail = outcome, change.detail
            status = _STEP_AFTER.get(outcome, "failed")
        case fe.ActionDismissed():
            approval.dismissed, status = True, "skipped"
    _move_step(flow, approval, status)


def _move_step(flow: Flow, approval: Approval, status: StepStatus) -> None:
    step = {step.id: step for step in flow.steps}[approval.step]
    latest = next(each for each in reversed(flow.approvals) if each.step == step.id)
    if approval.asked_by:
        step.status = "running" if latest is approval and step.status == "awaiting_approval" else step.status
    elif latest is approval and step.status != "pending":
        step.status = status


def _put_away(flow: Flow, closed: Approval) -> None:
    """While any approval is pending, `packet` is the last one's. A role's request is not a flow's result."""
    flow.other_packets.pop(closed.id, None)
    if flow.pending:
        flow.packet = flow.other_packets.pop(flow.pending[-1].id, flow.packet)
    elif closed.asked_by:
        flow.packet = None
