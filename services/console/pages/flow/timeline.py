"""A flow as it happened: each attempt at a step, and between them what changed its course."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from kingclaw.channels.notices.work import objection
from kingclaw.company.company import Company
from kingclaw.lib.words import Words
from kingclaw.present import actions, documents, steering
from kingclaw.present.costs import cost
from kingclaw.present.figures import marked_text, quoted_from
from kingclaw.views.dossier import Dossier
from proto import flow_events as fe
from proto.events import Event
from proto.plan import CHAIRMAN
from proto.views import Flow, Task
from proto.work import Feedback, Usage


@dataclass
class Attempt:
    task: Task
    title: str
    number: int  # among the attempts at its step
    began: str
    took: str
    cost: str
    said: str = ""
    verdict: str = ""
    has_output: bool = False
    questions: list["Attempt"] = field(default_factory=list)


@dataclass
class Debate:
    id: str
    turns: list[Attempt]
    conclusion: str  # the step


@dataclass
class Change:
    """A revision, his guidance, a call for him, or his decision."""

    id: str
    at: datetime
    text: str
    tone: str = "info"
    approval: str = ""


Entry = Attempt | Debate | Change
_UNDOING = (fe.ApprovalWithdrawn, fe.StepWithdrawn, fe.StepsReset)


def spent(usage: Usage, company: Company) -> str:
    """Empty for work that no model was paid for."""
    return cost(usage, company) if usage.micro_usd or usage.unpriced else ""


def duration(start: datetime, end: datetime | None, words: Words) -> str:
    if end is None:
        return ""
    minutes, seconds = divmod(max(round((end - start).total_seconds()), 0), 60)
    hours, minutes = divmod(minutes, 60)
    unit = "hours" if hours else "minutes" if minutes else "seconds" if seconds else "instant"
    return words(f"console_flow.{unit}", hours=hours, minutes=minutes, seconds=seconds)


def _began(task: Task, flow: Flow, company: Company) -> str:
    at, first = task.created_at.astimezone(company.zone), flow.created_at.astimezone(company.zone)
    return f"{at:%H:%M}" if at.date() == first.date() else company.moment(at)


def title_of(task: Task, flow: Flow, dossier: Dossier | None, company: Company) -> str:
    if task.asked_by is None:
        return next(step.title for step in flow.steps if step.id == task.step)
    asker = next(company.title_of(each.role) for each in flow.tasks if each.id == task.asked_by)
    question = dossier.assignments[task.id].text if dossier else ""
    return company.words("terminal.asks", asker=asker, role=company.title_of(task.role), text=question)


def timeline(flow: Flow, dossier: Dossier | None, company: Company) -> list[Entry]:
    """A damaged flow has no dossier, and shows only its tasks."""
    attempts = _attempts(flow, dossier, company)
    if dossier is None:
        return [*attempts.values()]
    debates = {turn: each for each in dossier.started.plan.discussions for turn in each.turns}
    entries: list[Entry] = []
    for event in _guidance_first(dossier.events):
        if not isinstance(event.body, fe.StepStarted):
            entries += _changes(event, dossier, company)
        elif (attempt := attempts.get(event.body.assignment.task)) is None:
            continue
        elif (debate := debates.get(attempt.task.step)) is None:
            entries.append(attempt)
        elif entries and isinstance(last := entries[-1], Debate) and last.id == debate.id:
            last.turns.append(attempt)
        else:
            entries.append(Debate(debate.id, [attempt], debate.conclusion))
    return entries


def _guidance_first(events: list[Event]) -> list[Event]:
    """The log has a steer after the resets that it causes."""
    ordered: list[Event] = []
    for event in events:
        place = len(ordered)
        while isinstance(event.body, fe.FlowSteered) and isinstance(ordered[place - 1].body, _UNDOING):
            place -= 1
        ordered.insert(place, event)
    return ordered


def _attempts(flow: Flow, dossier: Dossier | None, company: Company) -> dict[str, Attempt]:
    """Those at the steps. Each holds the questions that it led to."""
    found: dict[str, Attempt] = {}
    for task in flow.tasks:
        earlier = [each for each in found.values() if each.task.step == task.step and not each.task.asked_by]
        attempt = found[task.id] = Attempt(
            task,
            title_of(task, flow, dossier, company),
            1 if task.asked_by else len(earlier) + 1,
            _began(task, flow, company),
            duration(task.created_at, task.ended_at, company.words),
            spent(task.usage, company),
        )
        if dossier and (output := dossier.output(task.id)):
            quoted = quoted_from(output.content, output.gist)
            attempt.said, attempt.has_output = marked_text(output.gist, [quoted], company.words), True
            attempt.verdict = output.content.get("verdict", "") if output.type == "review" else ""
        elif task.error:
            attempt.said = documents.failure(task, task.error, company.words)
        if task.asked_by in found:
            found[task.asked_by].questions.append(attempt)
    return {name: attempt for name, attempt in found.items() if attempt.task.asked_by is None}


def why_stopped(event: Event, dossier: Dossier, company: Company) -> tuple[str, str]:
    """With a failure's own words, if those are left out."""
    raised = event.body
    assert isinstance(raised, fe.FlowEscalated)
    cause, detail = documents.escalation_and_detail(dossier.view, raised, company.words)
    return cause if raised.cause == "failed" else objection(cause, event, dossier, company), detail


def _changes(event: Event, dossier: Dossier, company: Company) -> Iterator[Change]:
    words, flow = company.words, dossier.view

    def change(text: str, note: str = "", tone: str = "info", approval: str = "") -> Change:
        said = text + words("mark.colon") + note if note else text
        return Change(f"e-{event.position}", event.at, said, tone, approval)

    match event.body:
        case fe.StepsReset(feedback=Feedback(author=author, role=role)) if author == CHAIRMAN:
            # His words are beside it, with his decision or his guidance.
            yield change(words("steering.sent_to", roles=company.title_of(role)), tone="warning")
        case fe.StepsReset(feedback=feedback) if feedback:
            yield change(
                objection(documents.revision(feedback, company), event, dossier, company), tone="warning"
            )
        case fe.FlowSteered(note=note) | fe.FlowResumed(note=note):
            yield change(words(f"console_flow.{event.type.removeprefix('flow.')}"), note)
        case fe.FilesAdded(files=files):
            yield change(words("console_flow.files_added"), steering.files_named(files.values(), company))
        case fe.FlowEscalated():
            yield change(words("status.escalated"), why_stopped(event, dossier, company)[0], "bad")
        case fe.ApprovalRequested(approval=name):
            yield change(words("console_flow.asked"), approval=name)
        case fe.ApprovalWithdrawn(approval=name):
            yield change(words("console_flow.withdrawn"), tone="quiet", approval=name)
        case fe.ApprovalDecided(approval=name, decision=decision, note=note):
            approval = next(each for each in flow.approvals if each.id == name)
            decided = change(
                words(f"status.{decision}"), note, "good" if decision == "approved" else "warning"
            )
            decided.text = "\n".join([decided.text, *actions.outcome(approval, company, technical=False)])
            yield decided
