"""A packet's card, arranged for its page."""

from typing import NamedTuple

from kingclaw.channels.notices.cards import action_card, packet_card
from kingclaw.channels.notices.kinds import ActionCard, PacketCard
from kingclaw.company.company import Company
from kingclaw.lib.figures.facts import Origin
from kingclaw.lib.parts import Part, Section
from kingclaw.present import conclusions
from kingclaw.present.documents import restored
from kingclaw.present.figures import marks_of, unchecked_line
from kingclaw.present.tracing import Tracer, works_of
from kingclaw.sdk.console import PageContext
from kingclaw.views.dossier import Dossier, load_dossier
from proto import flow_events as fe
from proto import task_events as te
from proto.actions import TROUBLE
from proto.views import Approval
from proto.work import Packet

_OPEN_SECTIONS = 4


class Shown(NamedTuple):
    card: PacketCard
    packet: Packet
    dossier: Dossier
    position: int  # at which it was asked


class Panel(NamedTuple):
    heading: str
    parts: list[Part]
    open: bool
    doubted: bool = False
    origin: Origin | None = None  # if code computed it


class Panels(NamedTuple):
    decision: Section  # what approving will do, or what became of it
    conclusions: list[tuple[str, str]]  # each with its tone
    disputed: list[str]
    warnings: list[str]
    unchecked: str
    results: list[Part]
    sections: list[Panel]


async def read_request(context: PageContext) -> tuple[Packet, Dossier, int]:
    """With the position at which it was asked."""
    approval = await context.client.approval(context.path["id"])
    dossier = await load_dossier(context.log, approval.flow)
    return next(
        (event.body.packet, dossier, event.position)
        for event in dossier.events
        if isinstance(event.body, fe.ApprovalRequested) and event.body.approval == approval.id
    )


async def read(context: PageContext) -> Shown:
    packet, dossier, position = await read_request(context)
    card = await packet_card(context.path["id"], dossier, context.log, context.company)
    return Shown(card, packet, dossier, position)


def origin_of(packet: Packet, number: int, dossier: Dossier, position: int) -> Origin | None:
    """The result that a section's measured figures are in. A packet names no task, so it goes by content."""
    name, content = [*packet.sections.items()][number]
    for event in reversed(dossier.events):
        done = event.body
        if event.position < position and isinstance(done, te.TaskCompleted) and done.output == content:
            return Origin(packet.types[name], done.task, str(content.get("tool_event") or event.id))
    return None


def panels_of(shown: Shown, company: Company) -> Panels:
    card, packet, words = shown.card, shown.packet, company.words
    tracer, (decision, *rest) = Tracer(packet, company), card.whole.sections
    sections = []
    for number, (name, section) in enumerate(zip(packet.sections, rest, strict=False)):
        kind = company.output_type(packet.types[name])
        parts = section.parts if packet.is_request else tracer.section(name, section.parts)
        # What he approves word for word is never folded. The results stand for what code measured.
        is_first = number < _OPEN_SECTIONS and not kind.measured
        is_open = len(packet.sections) <= _OPEN_SECTIONS or is_first or bool(kind.exact)
        doubted = any(marks_of([packet.sections[name]], words))
        origin = origin_of(packet, number, shown.dossier, shown.position) if kind.measured else None
        sections.append(Panel(section.heading, parts, is_open, doubted, origin))
    for section in rest[len(packet.sections) :]:
        is_review = section.heading == words("packet.reviews")
        parts = tracer.reviews(section.parts) if is_review else section.parts
        sections.append(Panel(section.heading, parts, is_review))

    results = [] if packet.is_request else [part for name in packet.sections for part in tracer.results(name)]
    in_full = [part for each in sections if each.open for part in each.parts]
    disputed = marks_of(works_of(packet), words).warnings
    return Panels(
        decision,
        [
            (each.text, "bad" if each.against else "warning" if each.doubtful else "quiet")
            for each in conclusions.of_packet(packet, company).conclusions
        ],
        disputed,
        [*restored(card.approval, company), *(w for w in card.whole.warnings if w not in disputed)],
        unchecked_line(card.whole.unchecked, words),
        [part for part in results if part not in in_full],
        [each for each in sections if each.parts],
    )


def action_cards(shown: Shown, company: Company) -> list[ActionCard]:
    """The attempt that waits for him, if any."""
    cards = (
        action_card(event.body, shown.dossier.view, company)
        for event in shown.dossier.events
        if isinstance(event.body, fe.ActionEnded)
        and event.body.approval == shown.card.approval.id
        and event.body.outcome in TROUBLE
    )
    return [card for card in cards if card.choices][-1:]


async def successor(shown: Shown, context: PageContext) -> Approval | None:
    """The latest packet that has taken its place, in its own flow or in a newer one."""
    approval, flow = shown.card.approval, shown.card.flow
    if approval.status not in ("revised", "superseded", "cancelled"):
        return None
    latest = [each for each in flow.approvals if each.step == approval.step][-1]
    if latest.id != approval.id:
        return latest
    if flow.status == "superseded" and flow.reason.startswith("→"):
        newer = await context.client.flow(flow.reason.removeprefix("→").strip())
        return next(reversed(newer.approvals), None)
    return None
