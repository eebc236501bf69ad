"""The chairman's words and files for a flow under way: what starts again, and who reads them next. Pure."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from msgspec.structs import replace

from kingclaw.company.authors import OUT_OF_REVISIONS, steps_named
from kingclaw.errors import BadInput, Conflict
from proto import flow_events as fe
from proto.plan import ATTACHED, CHAIRMAN, FileRef
from proto.work import Feedback
from services.ceo.draft import Draft
from services.ceo.progress import send_back
from services.ceo.state import FlowState

MOST_ATTACHED = 40  # in one flow, since each of its tasks is shown them


class Steering(NamedTuple):
    by: str
    note: str
    files: tuple[FileRef, ...] = ()
    redo: tuple[str, ...] = ()  # roles or steps
    concerns: tuple[str, ...] = ()  # the authors that the words name, in case nobody else would read them
    turns: tuple[str, ...] = ()  # where he said it, if a role passes it on


def steer(draft: Draft, message: Steering) -> None:
    """It never resumes a flow, decides an approval or resets the count of revisions."""
    state, note = draft.state, message.note.strip()
    if state.ended:
        raise Conflict(f"flow {state.id} is already {state.ended}, so nobody would read this")
    if state.conversation:
        raise BadInput(f"flow {state.id} is a turn of a conversation, which takes no guidance")
    if state.relayed.intersection(message.turns[-1:]):
        raise Conflict(f"that message has already reached flow {state.id}")
    named = steps_named(state.plan, message.redo) or _unless_read_later(state, message.concerns)
    begun = [name for name in named if state.steps[name].status != "pending"]
    affected = state.plan.with_downstream(begun)
    _require_no_action(state, affected)
    revises = any(state.steps[name].status == "done" or state.steps[name].previous for name in begun)
    if revises and message.turns and state.revisions >= state.plan.max_revisions:
        raise Conflict(f"flow {state.id} {OUT_OF_REVISIONS}, so only the chairman can order another")

    # An objection is settled by its author, and is not lost with the review that made it.
    for step in map(state.plan.step, affected):
        if review := draft.state.objection(step):
            send_back(draft, step, review)
    if revises:
        revise(draft, begun, note)
    elif begun:
        draft.redo(begun)
    waiting = [step.id for step in state.plan.steps if draft.state.steps[step.id].status == "pending"]
    redone = tuple(name for name in waiting if state.steps[name].status != "pending")
    ahead = tuple(name for name in waiting if name not in redone)
    draft.emit(fe.FlowSteered(message.by, note, redone, ahead, message.turns))
    attach(draft, message.files)


def revise(draft: Draft, step_ids: Sequence[str], note: str) -> None:
    """One revision, however many authors it has. Earlier work first, so each author's own note comes last."""
    steps = [step for step in draft.state.plan.steps if step.id in step_ids]
    for number, role in enumerate(dict.fromkeys(step.role for step in steps)):
        own = [step.id for step in steps if step.role == role]
        draft.redo(own, Feedback(CHAIRMAN, role, (note,)), continues=number > 0)


def _unless_read_later(state: FlowState, concerns: Sequence[str]) -> list[str]:
    """The steps to do again if no author is still to start. A reviewer alone could only send them back."""
    plan = state.plan
    work = {step.id: state.steps[step.id].status for step in plan.steps if step.kind in ("spawn", "send")}
    if not work:
        raise BadInput(f"flow {state.id} has no step that a role writes, so nobody would read this")
    if {"pending", "failed"}.intersection(work.values()):
        return []
    if concerns:
        return steps_named(plan, concerns)
    if running := [name for name, status in work.items() if status == "running"]:
        return running
    undecided = (step.approve for step in plan.steps if state.steps[step.id].status != "done")
    last = plan.result if plan.result in work else [*work][-1]
    return [next((approve.revise for approve in undecided if approve and approve.revise), last)]


def _require_no_action(state: FlowState, step_ids: Sequence[str]) -> None:
    for name, approval in state.approvals.items():
        is_open = approval.action not in (None, "cancelled", "refused") and not approval.settled
        if is_open and approval.step in step_ids:
            raise Conflict(f"{name} is approved and its action is {approval.action}; nothing was changed")


def attach(draft: Draft, files: Sequence[FileRef], *, last: bool = False) -> None:
    """Only ever as further attachments, so the file that a flow works on, and its mode, stay as they are.

    If this is the `last` of the flow, nobody is left to read them.
    """
    if not files:
        return
    state, added = draft.state, dict[str, FileRef]()
    for file in files:
        if file.generated:
            raise BadInput(f"{file.name} is a made-up sample, which cannot join a flow that has begun")
        key, named = _place(file, state.files | added)
        added[key] = named
    to_come = [step for step in state.plan.steps if state.steps[step.id].status in ("pending", "failed")]
    to_come.sort(key=lambda step: step.kind == "review")  # he is told of the authors first
    readers = () if last else tuple(dict.fromkeys(step.role for step in to_come if step.kind != "approve"))
    if readers and sum(key.startswith(ATTACHED) for key in state.files | added) > MOST_ATTACHED:
        raise BadInput(f"a flow holds at most {MOST_ATTACHED} attached files; nothing was changed")
    draft.emit(fe.FilesAdded(added, readers))


def _place(file: FileRef, files: dict[str, FileRef]) -> tuple[str, FileRef]:
    """Tools find a file by its name, and a phone calls every screenshot the same."""
    for key, known in files.items():
        if key.startswith(ATTACHED) and known.hash == file.hash:
            return key, known
    path, taken, numbers = (
        PurePosixPath(file.name),
        {f.name for f in files.values()},
        range(1, len(files) + 2),
    )
    names = (f"{path.stem} ({n}){path.suffix}" if n > 1 else file.name for n in numbers)
    key = next(key for n in numbers if (key := f"{ATTACHED}{n}") not in files)
    return key, replace(file, name=next(name for name in names if name not in taken))
