"""The rules of an approved action: it is attempted once, and again only if the chairman says so.

A checked action stays due, with nothing sent, until its check has passed. It is never attempted again.
"""

from typing import NamedTuple

from kingclaw.errors import Conflict, no_such
from proto import flow_events as fe
from proto import requests
from proto.actions import TROUBLE, Outcome
from services.ceo.draft import Draft
from services.ceo.state import RESTORED


class Attempt(NamedTuple):
    """From the one replica that holds the action's lock. An attempt that it finds open has lost its maker."""

    approval: str
    connector: str


class AttemptResult(NamedTuple):
    approval: str
    attempt: int
    outcome: Outcome
    detail: str


class Refusal(NamedTuple):
    approval: str
    cause: str


Report = Attempt | AttemptResult | Refusal  # what the executor tells a flow


def release(draft: Draft, name: str) -> None:
    approval = draft.state.approvals[name]
    if approval.checked and draft.state.restored:  # no check can know what was sent after the backup
        draft.emit(fe.ActionEnded(name, 0, "unknown", RESTORED))
    elif approval.checked or approval.packet.connector is not None:
        draft.emit(fe.ActionDue(name))
    else:
        draft.emit(fe.ApprovalHandedOver(name))


def refuse(draft: Draft, message: Refusal) -> None:
    """A late one, from a replica that had lost the lock, says nothing of what has been sent since."""
    approval = draft.state.approvals[message.approval]
    if approval.action != "due":
        return
    if approval.outcome == "unknown":  # only the retry is refused: the attempt before it may have worked
        draft.emit(fe.ActionEnded(message.approval, approval.attempts, "unknown", message.cause))
        return
    draft.emit(fe.ActionEnded(message.approval, approval.attempts, "refused", message.cause))
    if not approval.asked_by:
        draft.end(fe.FlowEnded("rejected"))


def attempt(draft: Draft, message: Attempt) -> None:
    approval = draft.state.approvals[message.approval]
    if approval.action == "due" and approval.packet.connector is None:
        draft.emit(fe.ActionEnded(message.approval, 0, "handed_over"))
    elif approval.action == "due":
        draft.emit(fe.ActionAttempted(message.approval, approval.attempts + 1, message.connector))
    elif approval.action == "attempting":
        why = approval.detail or "the service stopped during the call"
        draft.emit(fe.ActionEnded(message.approval, approval.attempts, "unknown", why))


def record_result(draft: Draft, message: AttemptResult) -> None:
    """A maker that was given up for lost may still come back with the facts."""
    approval = draft.state.approvals[message.approval]
    if message.attempt != approval.attempts:
        return
    late = approval.action == "unknown" and message.outcome != "unknown"
    if approval.dismissed and message.outcome != "done":
        return  # it would be listed as waiting for him, with nothing left to choose
    spares_a_retry = approval.action == "due" and message.outcome == "done"
    if approval.action == "attempting" or late or spares_a_retry:
        draft.emit(fe.ActionEnded(*message))


def settle(draft: Draft, request: requests.Settle) -> None:
    state = draft.state
    if (approval := state.approvals.get(request.id)) is None:
        raise no_such("approval", request.id)
    if approval.action not in TROUBLE or approval.dismissed:
        now = "dismissed" if approval.dismissed else (approval.action or approval.status).replace("_", " ")
        raise Conflict(f"the action of {request.id} is {now}, not failed or unknown; nothing was changed")
    if request.attempt not in (None, approval.attempts):
        raise Conflict(f"the last attempt of {request.id} is number {approval.attempts}; nothing was changed")
    if isinstance(request, requests.Dismiss):
        draft.emit(fe.ActionDismissed(request.id, request.by))
    elif approval.checked:
        raise Conflict(f"the action of {request.id} is never attempted again, so it can only be dismissed")
    elif state.awaits(request.id):
        draft.emit(fe.ActionDue(request.id, request.by))
    else:
        raise Conflict(f"the work behind {request.id} was stopped or sent back, so it can only be dismissed")
