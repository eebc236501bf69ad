"""Packets, results and escalations."""

from collections.abc import Iterable, Mapping
from datetime import date

import msgspec

from kingclaw.company.company import Company
from kingclaw.company.outputs import Content
from kingclaw.lib.parts import Bullets, Document, Fact, Part, Section
from kingclaw.lib.words import Words
from kingclaw.present import actions, conclusions, failures
from kingclaw.present.costs import usage
from kingclaw.present.figures import with_marks
from kingclaw.present.outputs import appendix, describe, hazards
from kingclaw.present.sources import sources_of
from kingclaw.present.titles import short_title
from kingclaw.views.failures import failure_code
from proto.actions import REQUEST
from proto.flow_events import FlowEscalated
from proto.modes import trial_causes
from proto.plan import AS_OF
from proto.views import Approval, Escalation, Flow, Task
from proto.work import Feedback, Output, Packet


def packet_document(packet: Packet, company: Company, today: date, *, whole: bool) -> Document:
    """Unless it is `whole`, it has just the short view of each section, for `brief` to choose from."""
    words = company.words
    warnings = labels(packet, words)
    warnings += actions.warnings(packet, company)
    sections = []
    for name, content in packet.sections.items():
        if packet.is_request:
            sections.append(Section(words(f"section.{REQUEST}"), actions.request(packet, words)))
            continue
        output = Output("", packet.types[name], content)
        warnings += _hazards(output, packet.params, today, company)
        sections.append(_section(words.get(f"section.{name}", name), output, company, whole, packet))

    if packet.unreviewed:
        names = words("mark.comma").join(words.get(f"section.{name}", name) for name in packet.unreviewed)
        warnings.append(words("warning.unreviewed", names=names))
    if any(review.pictures_unseen for review in packet.reviews):
        warnings.append(words("attachments.unseen_by_reviewer"))
    if packet.blocks:
        warnings.append(words("warning.blocked"))
    checked = [*packet.sections.values(), *map(msgspec.structs.asdict, packet.reviews)]
    opening: tuple[str, ...] = ()
    lists: list[Section] = []
    if whole:
        opening = tuple(map(conclusions.marked, conclusions.of_packet(packet, company).conclusions))
        sections += [*reviews_of(packet, company), *sources_of(checked, words)]
        for name, kind in packet.types.items():
            lists += appendix(kind, packet.sections[name], company)
    title, spent = words("packet.title", title=packet.title), usage(packet.usage, company)
    document = Document(
        title, [*dict.fromkeys(warnings)], sections, spent, opening=opening, appendix=(*lists,)
    )
    return with_marks(document, checked, words)


def reviews_of(packet: Packet, company: Company) -> list[Section]:
    words, parts = company.words, list[Part]()
    for review in packet.reviews:
        verdict = conclusions.verdict(review, words)
        remarks = conclusions.after_verdict(review.summary, verdict, words(f"choice.{review.verdict}"))
        said = words("mark.stop").join(filter(None, [verdict, remarks]))
        parts += [Fact(review.title, said), Bullets("", [*review.findings])]
    parts.append(Bullets(words("packet.revisions"), [revision(r, company) for r in packet.revisions]))
    parts.append(Bullets(words("packet.blocks"), [*packet.blocks]))
    parts = [part for part in parts if not isinstance(part, Bullets) or part.items]
    return [Section(words("packet.reviews"), parts)] if parts else []


def result_document(flow: Flow, company: Company, today: date) -> Document:
    assert flow.result is not None
    return work_document(flow, flow.result, company, today)._replace(footer=usage(flow.usage, company))


def work_document(
    flow: Flow, output: Output, company: Company, today: date, quoted: Iterable[Content] = ()
) -> Document:
    """What is `quoted` beside the work has its figures marked with the work's own."""
    words = company.words
    warnings = labels(flow, words)
    role = next(task.role for task in flow.tasks if task.id == output.task)
    section = _section(company.title_of(role), output, company, whole=True)
    warnings += _hazards(output, flow.params, today, company)
    checked = [output.content, *quoted]
    lists = (*appendix(output.type, output.content, company), *sources_of(checked, words))
    document = Document(short_title(flow.title), warnings, [section], appendix=lists)
    return with_marks(document, checked, words)


def labels(of: Flow | Packet, words: Words) -> list[str]:
    """Why it is not live."""
    causes: list[str] = [*trial_causes(of.params, of.files)]
    if of.mode == "rehearsal":
        causes.insert(0, "rehearsal")
    elif of.mode == "trial" and not causes:
        causes.append("draws_on_trial")
    return [words(f"warning.{cause}", day=of.params.get(AS_OF)) for cause in causes]


def titled(of: Flow | Approval, words: Words) -> str:
    title = short_title(of.title)
    return words("mark.aside", text=title, aside=words("terminal.rehearsal")) if of.rehearsal else title


def restored(approval: Approval, company: Company) -> list[str]:
    """The warning, if any, that a decision may have been lost with what came after a backup."""
    if approval.restored_from is None or approval.status != "pending":
        return []
    return [
        company.words(
            "backup.warning", time=f"{approval.restored_from.astimezone(company.zone):%Y-%m-%d %H:%M}"
        )
    ]


def escalation(flow: Flow, raised: Escalation | FlowEscalated, words: Words) -> str:
    """For a terminal, which has no attachment for a failure's own words."""
    return "\n".join(filter(None, escalation_and_detail(flow, raised, words)))


def escalation_and_detail(flow: Flow, raised: Escalation | FlowEscalated, words: Words) -> tuple[str, str]:
    step = next(step.title for step in flow.steps if step.id == raised.step)
    if raised.cause != "failed":
        return words(f"outcome.{raised.cause}", step=step, reason=raised.reason), ""
    code = failure_code(flow, raised.reason)
    text = words("outcome.failed", step=step, reason=failures.with_advice(raised.reason, words, code))
    return text, failures.left_out(raised.reason, words, code)


def failure(task: Task | None, reason: str, words: Words) -> str:
    """The kind of failure in his language, and what he can do."""
    return failures.with_advice(reason, words, task.error_code if task else None)


def why_ended(flow: Flow, words: Words) -> str:
    if flow.status == "superseded" and flow.reason.startswith("→"):
        return ""  # the id of the newer flow
    code = failure_code(flow, flow.reason)
    return failures.in_words(flow.reason, words, code) if code or flow.failed else flow.reason


def revision(feedback: Feedback, company: Company) -> str:
    author, role = company.title_of(feedback.author), company.title_of(feedback.role)
    return company.words("packet.revision", author=author, role=role, notes=" ".join(feedback.notes))


def _section(
    heading: str, output: Output, company: Company, whole: bool, packet: Packet | None = None
) -> Section:
    if company.output_type(output.type).measured:
        heading = company.words("packet.by_code", heading=heading)
    return Section(heading, describe(output.type, output.content, company, whole=whole, packet=packet))


def _hazards(output: Output, params: Mapping[str, str], today: date, company: Company) -> list[str]:
    day = date.fromisoformat(params[AS_OF]) if AS_OF in params else today
    return hazards(output.type, output.content, company, day)
