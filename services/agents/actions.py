"""Asking for an action: the request goes to the reviewer, and the task waits for the CEO service's answer."""

from typing import Any

from kingclaw.company.schema import REVIEWER
from kingclaw.errors import BadInput
from kingclaw.platform.text import to_json
from kingclaw.views.dossier import Dossier
from proto import flow_events as fe
from proto import task_events as te
from proto.actions import ActionRequest, Reply
from proto.deliverables import CONSOLIDATES
from proto.ids import task_id
from proto.plan import Step
from proto.work import Assignment
from services.agents.quoting import bullet, quote, section

MAX_REQUESTS = 10  # by one task
MAX_REQUEST_CHARACTERS = 100_000
NEEDS_APPROVAL = (
    "This does not act at once: the reviewer checks it, the chairman decides, and you wait for the outcome."
)
_REVIEW = """\
{role} asks for an action ({kind}), in the course of this task:

{task}

{request}

If you pass it, the chairman is asked to approve it, and it is carried out exactly as written. \
Hold any copy, code or trade in it to the standard of that kind of work. Check that the task calls for it, \
that each recipient and amount comes from the chairman or from the work above, and that it is the kind of \
action that it claims to be."""
_MEANING: dict[Reply, str] = {
    "done": "The chairman approved it, and it was carried out.",
    "handed_over": "The chairman approved it, but nothing was executed: it was handed to him to do himself.",
    "failed": "It was approved but failed, and the chairman chose not to retry. Do not ask again.",
    "unknown": "It was attempted, and nobody knows whether it happened. Say so; do not ask again.",
    "cancelled": "It was not carried out.",
    "refused": "It was approved, but a check refused it. Nothing was done. Do not ask again.",
    "rejected": "The chairman rejected it. Nothing was done. Do not ask again; finish and say so.",
    "sent_back": "It was sent back, and nothing was done. Settle the note, then ask again.",
    "not_reviewed": "The review failed, so the chairman was not asked and nothing was done.",
}


def may_ask_for_actions(assignment: Assignment, step: Step) -> bool:
    """Not in an answer or a conversation, which would keep another waiting for days; nor in housekeeping."""
    return assignment.kind == "spawn" and step.deliverable not in (*CONSOLIDATES, "digest")


def ask_for(
    call: te.ToolCall, request: ActionRequest, dossier: Dossier, assignment: Assignment
) -> te.QuestionAsked:
    asked = dossier.questions_by(assignment.task)
    if sum(earlier.kind == "review" for earlier in asked) >= MAX_REQUESTS:
        raise BadInput(f"you have asked for {MAX_REQUESTS} actions; finish with what you have")
    for earlier in dossier.view.approvals:
        closed = earlier.status == "rejected" or earlier.dismissed
        if closed and (earlier.asked_by, earlier.kind) == (assignment.task, request.kind):
            raise BadInput(f"the chairman has closed the matter of this {request.kind}; finish and say so")
    if len(to_json(request.content)) > MAX_REQUEST_CHARACTERS:
        raise BadInput(f"a request may have {MAX_REQUEST_CHARACTERS:,} characters at most")
    review = _review_of(request, assignment, task_id(assignment.task, len(asked) + 1))
    return te.QuestionAsked(call, review, request)


def assignment_of(dossier: Dossier, task: str) -> Assignment:
    """An action's review is made afresh from the action, or its asker could have another one reviewed."""
    asked = dossier.assigned_by[task].body
    if isinstance(asked, te.QuestionAsked) and asked.action:
        return _review_of(asked.action, dossier.assignments[asked.assignment.asked_by or ""], task)
    return dossier.assignments[task]


def _review_of(request: ActionRequest, assignment: Assignment, task: str) -> Assignment:
    text = _REVIEW.format(
        role=assignment.role,
        kind=request.kind.replace("_", " "),
        task=quote("message", f'to="{assignment.role}"', assignment.text),
        request=quote("work", f'by="{assignment.role}" type="{request.type}"', to_json(request.content)),
    )
    return Assignment(
        task,
        REVIEWER,
        "review",
        assignment.step,
        text,
        assignment.inputs,
        guidance=assignment.guidance,
        asked_by=assignment.task,
    )


def outcome(question: te.QuestionAsked, dossier: Dossier) -> te.ToolReturned:
    bodies = (event.body for event in reversed(dossier.events))
    answer = next(
        b for b in bodies if isinstance(b, fe.ActionAnswered) and b.task == question.assignment.asked_by
    )
    result: dict[str, Any] = {"outcome": answer.reply, "meaning": _MEANING[answer.reply]}
    if answer.note:
        result |= {"note": answer.note, "note_by": answer.author}
    return te.ToolReturned(question.call, result | ({"reply": answer.detail} if answer.detail else {}))


def earlier_actions(dossier: Dossier) -> list[str]:
    """So that a step that is done again does not ask for the same payment twice."""
    asked = {
        e.body.approval: e.body.packet for e in dossier.events if isinstance(e.body, fe.ApprovalRequested)
    }
    lines = [
        bullet(f"{each.kind}, {each.action or each.status}: {to_json(asked[each.id].sections)[:1000]}")
        for each in dossier.view.approvals
        if each.asked_by and (each.action or each.status == "rejected")
    ]
    return section("# Actions that the chairman has already decided in this flow", lines)
