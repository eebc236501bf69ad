"""Packets, results and escalations."""

from collections.abc import Mapping
from datetime import date

from kingclaw.company.schema import Company
from kingclaw.present.outputs import describe
from kingclaw.present.parts import Bullets, Document, Fact, Part, Section
from kingclaw.words import Words
from proto.plan import FileRef
from proto.views import Flow
from proto.work import Feedback, Output, Packet, Usage

# Longer than the Lunar New Year closes Taiwan's market.
STALE_DAYS = 14


def packet_document(packet: Packet, company: Company, today: date, *, whole: bool) -> Document:
    words = company.words
    warnings = labels(packet.rehearsal, packet.params, packet.files, words)
    sections = []
    for name, content in packet.sections.items():
        output = Output("", packet.types[name], content)
        warnings += _hazards(output, packet.params, today, words)
        sections.append(_section(words.get(f"section.{name}", name), output, company, whole))

    reviews: list[Part] = []
    for review in packet.reviews:
        verdict = words(f"choice.{review.verdict}") + words("mark.stop") + review.summary
        reviews += [Fact(review.title, verdict), Bullets("", [*review.findings])]
    reviews.append(Bullets(words("packet.revisions"), [revision(r, company) for r in packet.revisions]))
    if reviews := [part for part in reviews if not isinstance(part, Bullets) or part.items]:
        sections.append(Section(words("packet.reviews"), reviews))
    title = words("packet.title", title=packet.title)
    return Document(title, [*dict.fromkeys(warnings)], sections, usage(packet.usage, words))


def result_document(flow: Flow, company: Company, today: date) -> Document:
    words = company.words
    warnings = labels(flow.rehearsal, flow.params, flow.files, words)
    sections = []
    if flow.result:
        warnings += _hazards(flow.result, flow.params, today, words)
        role = next(task.role for task in flow.tasks if task.id == flow.result.task)
        sections.append(_section(company.title_of(role), flow.result, company, whole=True))
    return Document(flow.title, warnings, sections, usage(flow.usage, words))


def labels(
    rehearsal: bool, params: Mapping[str, str], files: Mapping[str, FileRef], words: Words
) -> list[str]:
    """All that makes a flow something other than real research on today's market."""
    applies = {
        "rehearsal": rehearsal,
        "generated": any(file.generated for file in files.values()),
        "as_of": "as_of" in params,
    }
    return [words(f"warning.{name}", day=params.get("as_of")) for name, holds in applies.items() if holds]


def escalation(flow: Flow, words: Words) -> str:
    assert flow.escalation is not None
    step = next(step.title for step in flow.steps if step.id == flow.escalation.step)
    return words(f"outcome.{flow.escalation.cause}", step=step, reason=flow.escalation.reason)


def revision(feedback: Feedback, company: Company) -> str:
    author, role = company.title_of(feedback.author), company.title_of(feedback.role)
    return company.words("packet.revision", author=author, role=role, notes=" ".join(feedback.notes))


def usage(used: Usage, words: Words) -> str:
    return words(
        "packet.usage", calls=used.calls, input=f"{used.input_tokens:,}", output=f"{used.output_tokens:,}"
    )


def _section(heading: str, output: Output, company: Company, whole: bool) -> Section:
    if output.type in ("price_stats", "backtest"):
        heading = company.words("packet.by_code", heading=heading)
    return Section(heading, describe(output.type, output.content, company, whole=whole))


def _hazards(output: Output, params: Mapping[str, str], today: date, words: Words) -> list[str]:
    if output.type not in ("price_stats", "backtest"):
        return []
    measured = output.content.get("figures", output.content)
    last = measured["last"][:10]
    days = (date.fromisoformat(params.get("as_of", today.isoformat())) - date.fromisoformat(last)).days
    stale = [words("warning.stale", last=last, days=days)] if days > STALE_DAYS else []
    return stale + ([words("warning.ruined", day=day)] if (day := measured.get("ruined_at")) else [])
