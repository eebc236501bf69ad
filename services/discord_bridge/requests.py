"""The cards that ask the chairman for a decision, and then show what he decided."""

from collections.abc import Sequence
from typing import Any

from kingclaw.company.company import Company
from kingclaw.company.schema import CEO
from kingclaw.lib.parts import Paragraph, Section
from kingclaw.present import actions, documents
from kingclaw.present.overview import MARKS
from kingclaw.present.plain import plain_text
from proto import flow_events as fe
from proto.views import Approval, Flow
from proto.work import Packet
from services.discord_bridge.buttons import button
from services.discord_bridge.cards import AMBER, COLOURS, GREY, RED, REPORT_CHARACTERS, embed, warnings
from services.discord_bridge.markup import fit, layout, length, literal
from services.discord_bridge.post import Post

# Of an embed's 6000. The rest is for its title, author, footer and outcome.
WARNING_CHARACTERS, SECTION_CHARACTERS = 900, 4000


def packet(asked: Packet, approval: Approval, company: Company) -> Post:
    """Each section is a field, whose name a model cannot write. What does not fit is in the attachment."""
    words, asked_on = company.words, approval.requested_at.astimezone(company.zone).date()
    short, whole = (
        documents.packet_document(asked, company, asked_on, whole=all_of_it) for all_of_it in (False, True)
    )
    curve = next((s["curve"] for s in reversed(asked.sections.values()) if "curve" in s), None)
    pending = approval.status == "pending"
    lines = [*([words("discord.chart")] if curve else []), *warnings(short), words("discord.whole_packet")]
    colour = COLOURS.get(approval.status, AMBER if pending else GREY)
    card = embed(
        company,
        CEO,
        short.title,
        fit("\n".join(lines), WARNING_CHARACTERS),
        colour,
        f"{short.footer} · {approval.id}",
    )
    card["fields"] = _fields(short.sections, company)
    kind = words(f"kind.{approval.kind}")
    doubts = (f"⚠️ {warning}" for warning in documents.restored(approval, company))
    content = "\n".join(
        [words("packet.asks", kind=kind), *map(literal, actions.consequence(asked, words)), *doubts]
    )
    if not pending:
        content = f"{MARKS[approval.status]} **{words(f'status.{approval.status}')}** · {kind}"
        card["fields"].append(_outcome_field(approval, company))
    buttons = [("approve", "approve"), ("revise", "send_back"), ("reject", "reject")] if pending else []
    return Post(
        content,
        card,
        tuple(button(words(f"button.{label}"), verb, approval.id) for label, verb in buttons),
        attachment=(f"{approval.id}.txt", plain_text(whole, words)),
        curve=curve,
        ping=pending,
        role=CEO,
        flow=approval.flow,
        approval=approval.id,
    )


def escalation(
    flow: Flow, raised: fe.FlowEscalated, outcome: fe.FlowResumed | fe.FlowEnded | None, company: Company
) -> Post:
    words = company.words
    title = words("discord.needs_you", title=documents.titled(flow, words))
    cause = documents.escalation(flow, raised, words)
    text = fit(literal(cause), REPORT_CHARACTERS, words("discord.see_attached"))
    content, buttons = words("status.escalated"), [("guide", "guide"), ("abandon", "cancel")]
    if isinstance(outcome, fe.FlowResumed):
        content, buttons = f"▶️ **{words('discord.resumed')}**", []
        text += f"\n\n**{words('discord.note')}**\n{fit(literal(outcome.note), 800)}" if outcome.note else ""
    elif outcome:
        content, buttons = f"{MARKS[outcome.status]} **{words(f'status.{outcome.status}')}**", []
    return Post(
        content,
        embed(company, CEO, title, text, GREY if outcome else RED, flow.id),
        tuple(button(words(f"button.{label}"), verb, flow.id) for label, verb in buttons),
        attachment=(f"{flow.id}.txt", cause) if length(literal(cause)) > REPORT_CHARACTERS else None,
        ping=outcome is None,
        role=CEO,
        flow=flow.id,
    )


def _fields(sections: Sequence[Section], company: Company) -> list[dict[str, Any]]:
    """Short sections are shown whole, and long ones share what room is left."""
    shown = sections[:20]
    texts = [layout(section.parts or [Paragraph("–")], company.words) for section in shown]
    names = [fit(literal(section.heading), 50) for section in shown]
    room, values = SECTION_CHARACTERS - sum(map(length, names)), {}
    for left, index in zip(
        range(len(texts), 0, -1), sorted(range(len(texts)), key=lambda n: len(texts[n])), strict=True
    ):
        values[index] = fit(texts[index], min(1024, room // left), company.words("discord.see_attached"))
        room -= length(values[index])
    return [{"name": name, "value": values[index], "inline": False} for index, name in enumerate(names)]


def _outcome_field(approval: Approval, company: Company) -> dict[str, Any]:
    words = company.words
    lines = [
        company.moment(approval.decided_at) if approval.decided_at else "",
        fit(literal(approval.note), 300),
        fit(literal("\n".join(actions.outcome(approval, words))), 400),
    ]
    value = "\n".join(filter(None, lines)) or "–"
    return {
        "name": f"{MARKS[approval.status]} {words(f'status.{approval.status}')}",
        "value": value,
        "inline": False,
    }
