"""What is said once of finished work and of discussions."""

from collections.abc import Iterator
from dataclasses import replace

import msgspec

from kingclaw.channels.chat.actions import ChatReply
from kingclaw.channels.notices.company import conversation_of, stop_choices
from kingclaw.channels.notices.kinds import ChatAnswer, DailySummary, Notice, WorkReport
from kingclaw.company.company import Company
from kingclaw.company.management import PLAIN_SUMMARY
from kingclaw.company.outputs import Content, DeliverableType
from kingclaw.company.schema import SECRETARY
from kingclaw.company.teams import attempt
from kingclaw.lib.parts import Document, Paragraph, Section
from kingclaw.present import documents
from kingclaw.present.conclusions import after_verdict
from kingclaw.present.diff import is_abridged, summary_parts
from kingclaw.present.figures import marked_text, quoted_from, with_marks
from kingclaw.present.outputs import picture_of
from kingclaw.present.sources import sources_of
from kingclaw.present.titles import short_title
from kingclaw.views.dossier import Dossier
from proto.attachments import ATTACHED_FILES, attachments_of, pictures_among
from proto.deliverables import CONSOLIDATES, NOTHING
from proto.diff import StateDiff
from proto.events import Event
from proto.flow_events import ApprovalDecided, ApprovalRequested, DiscussionConcluded
from proto.task_events import TaskCompleted
from proto.views import Flow
from proto.work import Output, Packet


def key_of(task: str) -> str:
    return f"work:{task}"


def only_in_chat(flow: Flow) -> bool:
    """He asked for it, or for its job, in a conversation, and its result goes there as it is."""
    return flow.unattended.in_chat if flow.unattended else flow.direct


def is_watched(flow: Flow) -> bool:
    """He asked to be told of a change, so its result calls him."""
    return flow.unattended is not None and bool(flow.unattended.watch)


def finished(event: Event, task: str, dossier: Dossier, company: Company) -> list[Notice]:
    flow, work = dossier.view, dossier.passed_by(task) or dossier.output(task)
    assert work is not None
    if work.type == NOTHING:
        return []
    notices = _told_of(event, task, dossier, company)
    if dossier.assignments[work.task].step != dossier.started.plan.result:
        return notices
    origin = conversation_of(flow) if only_in_chat(flow) else None
    return [replace(notice, origin=origin, urgent=is_watched(flow)) for notice in notices]


def _told_of(event: Event, task: str, dossier: Dossier, company: Company) -> list[Notice]:
    """Work that has a review gate waits for it. Changes to memory show only in the daily summary."""
    assignment, output = dossier.assignments[task], dossier.output(task)
    assert output is not None
    if passed := dossier.passed_by(task):
        remarks = after_verdict(output.gist, company.words("choice.pass"))
        closing = (
            company.words("notice.reviewed", summary=remarks) if remarks else company.words("notice.passed")
        )
        report = _report(passed, dossier, company, quoted_from(output.content, remarks))
        return [replace(report, text=closing)]
    if output.type == "digest" or dossier.view.order == PLAIN_SUMMARY:
        return [_digest(event, output, dossier, company)]
    told_elsewhere = dossier.is_gated(task) or output.type in CONSOLIDATES
    if assignment.kind == "spawn" and not told_elsewhere:
        return [_report(output, dossier, company)]
    plan = dossier.started.plan
    if plan.step(assignment.step).kind != "call":
        return []
    if output.gist:
        return [_finding(output, dossier, company)]
    if assignment.step == plan.result and company.output_type(output.type).show:
        return [_report(output, dossier, company)]
    return []


def approved_copy(event: Event, dossier: Dossier, company: Company) -> list[Notice]:
    """The texts to copy and the pictures of a packet that the event approves, from that very packet."""
    if not (isinstance(event.body, ApprovalDecided) and event.body.decision == "approved"):
        return []
    flow, name = dossier.view, event.body.approval
    bodies = (each.body for each in dossier.events)
    packet = next(
        body.packet for body in bodies if isinstance(body, ApprovalRequested) and body.approval == name
    )
    title = documents.titled(flow, company.words)
    return [
        ChatAnswer(
            key=f"copy:{name}:{key}",
            place=company.channels.routes.approvals,
            origin=conversation_of(flow),
            keeps_place=True,
            flow=flow,
            reply=reply,
            about=flow.id,
        )
        for section in packet.sections
        for key, reply in _to_post(title, section, packet, company)
    ]


def _to_post(title: str, section: str, packet: Packet, company: Company) -> Iterator[tuple[str, ChatReply]]:
    words, content = company.words, packet.sections[section]
    heading = words.get(f"section.{section}", words("field.text"))
    if kind := company.teams.find(DeliverableType, packet.types[section]):
        copies = kind.copies
        fields = attempt(kind.name, lambda: [*copies(content)]) if copies else None
        for field in filter(None, [kind.to_copy] if fields is None else fields):
            if isinstance(text := content.get(field), str):
                key, label = f"{section}:{field}", words.get(f"field.{field}", field)
                if field == kind.to_copy:
                    key, label = section, heading
                yield key, ChatReply(words("copy.approved", title=title, section=label), to_copy=text)
    if pictures := tuple(pictures_among(attachments_of(content))):
        yield (
            f"{section}:{ATTACHED_FILES}",
            ChatReply(words("attachments.approved", title=title), files=pictures),
        )


def minutes(event: Event, concluded: DiscussionConcluded, dossier: Dossier, company: Company) -> list[Notice]:
    """The record leads with the minutes, and a team's own channel with the conclusion."""
    speakers = {task: dossier.assignments[task].role for task in concluded.turns}
    teams = {company.roles[role].team for role in speakers.values() if role in company.roles}
    editions = {company.channels.routes.minutes: (SECRETARY, concluded.turns[-1])}
    for team, place in company.channels.discussions.items():
        if team in teams:
            editions.setdefault(place, (speakers[concluded.conclusion], concluded.conclusion))
    return [
        WorkReport(
            key=f"minutes:{event.id}:{place}",
            place=place,
            role=role,
            flow=dossier.view,
            tone="good",
            document=_transcript(concluded, leading, dossier, company),
        )
        for place, (role, leading) in editions.items()
    ]


def _report(output: Output, dossier: Dossier, company: Company, *quoted: Content) -> WorkReport:
    flow, assignment = dossier.view, dossier.assignments[output.task]
    document = documents.work_document(flow, output, company, company.today, quoted)
    step = "" if flow.order == "spawn" else f"{dossier.started.plan.step(assignment.step).title} · "
    relayed = "" if flow.unattended or flow.direct else company.words("notice.relayed")
    return WorkReport(
        key=key_of(output.task),
        place=company.channel_of(assignment.role),
        role=assignment.role,
        flow=flow,
        document=document._replace(title=step + document.title, footer=relayed),
        tone="good",
        picture=picture_of(output.type, output.content, company),
        charts=tuple(output.content.get("charts", ())),
        files=tuple(attachments_of(output.content)),
        retold=flow.root is not None and not flow.direct,
    )


def _digest(event: Event, output: Output, dossier: Dossier, company: Company) -> DailySummary:
    flow, assignment = dossier.view, dossier.assignments[output.task]
    title = f"{dossier.started.plan.step(assignment.step).title} · {company.moment(event.at)}"
    whole = documents.work_document(flow, output, company, company.today)._replace(title=title)
    [(heading, parts)] = whole.sections
    if flow.order == PLAIN_SUMMARY and flow.unattended:
        parts = [Paragraph(company.words("jobs.plain_summary")), *parts]
    whole, abridged = whole._replace(sections=[Section(heading, parts)]), False
    if stored := output.content if output.type == "state_diff" else output.content.get("diff"):
        diff = msgspec.convert(stored, StateDiff)
        parts = [*(part for part in parts if isinstance(part, Paragraph)), *summary_parts(diff, company)]
        abridged = is_abridged(diff, company)
    return DailySummary(
        key=key_of(output.task),
        place=company.channels.routes.dashboard,
        role=assignment.role,
        flow=flow,
        document=whole._replace(sections=[Section(heading, parts)]),
        whole=whole,
        abridged=abridged,
    )


def _finding(output: Output, dossier: Dossier, company: Company) -> Notice:
    """What code itself has to say, such as the result of a job's check."""
    flow, role = dossier.view, dossier.assignments[output.task].role
    return Notice(
        key=key_of(output.task),
        place=company.channel_of(role),
        role=role,
        flow=flow,
        title=documents.titled(flow, company.words),
        text=output.gist,
        choices=stop_choices(flow.unattended.job if flow.unattended else None, flow.order, company),
    )


def _transcript(concluded: DiscussionConcluded, leading: str, dossier: Dossier, company: Company) -> Document:
    flow, words, sections = dossier.view, company.words, []
    for task in sorted(concluded.turns, key=lambda task: task != leading):
        assignment, output = dossier.assignments[task], dossier.output(task)
        step = dossier.started.plan.step(assignment.step)
        heading = words("mark.aside", text=step.title, aside=company.title_of(assignment.role))
        sections.append(Section(heading, [Paragraph(output.gist if output else "")]))
    turns = filter(None, map(dossier.output, concluded.turns))
    said = [quoted_from(turn.content, turn.gist) for turn in turns]
    title, labels = (
        words("notice.discussion", topic=short_title(concluded.topic)),
        documents.labels(flow, words),
    )
    return with_marks(Document(title, labels, sections, appendix=(*sources_of(said, words),)), said, words)


def objection(text: str, event: Event, dossier: Dossier, company: Company) -> str:
    """A reviewer's words as `event` passes them on, with the marks of the review that they are from."""
    earlier = (each.body for each in reversed(dossier.events) if each.position < event.position)
    review = next(
        (body for body in earlier if isinstance(body, TaskCompleted) and body.type == "review"), None
    )
    return marked_text(text, [quoted_from(review.output, text)] if review else [], company.words)
