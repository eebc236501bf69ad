"""What it means for a flow that the owner has erased words from it. Pure."""

from collections.abc import Collection

from proto import flow_events as fe
from proto.events import Body
from services.ceo.draft import Draft
from services.ceo.state import FlowState

_REASON = "words were erased from its packet"


def after_erasure(state: FlowState, packets: Collection[str]) -> list[Body]:
    """`packets` are the approvals that held the words. One that is pending is no longer what he was shown."""
    if state.ended:
        return []
    draft = Draft(state)
    draft.emit(fe.FlowErased())
    for name, approval in state.approvals.items():
        if name in packets and draft.state.approvals[name].status == "pending":
            draft.withdraw([approval.step])
            if approval.asked_by:  # the role starts again when he resumes, and may ask anew
                draft.emit(fe.StepFailed(approval.step, approval.asked_by, _REASON))
            if draft.state.escalation is None:
                draft.emit(fe.FlowEscalated(approval.step, "erased", _REASON))
    return draft.events
