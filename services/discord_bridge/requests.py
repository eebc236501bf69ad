"""The cards that ask the chairman for a decision, and then show what he decided."""

from collections.abc import Sequence
from typing import Any

from kingclaw.channels.notices.kinds import ActionCard, EscalationCard, PacketCard
from kingclaw.company.company import Company
from kingclaw.lib.parts import Paragraph, Section
from kingclaw.present.plain import plain_text
from services.discord_bridge.cards import REPORT_CHARACTERS, embed, warnings
from services.discord_bridge.markup import fit, layout, length, literal
from services.discord_bridge.post import Post

# Of an embed's 6000. The rest is for its title, author, footer and outcome.
WARNING_CHARACTERS, SECTION_CHARACTERS = 900, 4000


def packet(card: PacketCard, company: Company) -> Post:
    """Each section is a field, whose name a model cannot write. What does not fit is in the attachment."""
    words, approval = company.words, card.approval
    chart = [literal(card.picture.caption)] if card.picture else []
    text = fit("\n".join([*chart, *warnings(card.brief), words("discord.whole_packet")]), WARNING_CHARACTERS)
    shown = embed(company, card.role, card.title, text, card.tone, f"{card.brief.footer} · {approval.id}")
    shown["fields"] = _fields(card.brief.sections, company)
    if approval.status == "pending":
        doubts = [f"⚠️ {doubt}" for doubt in card.doubts]
        content = "\n".join([card.text, *map(literal, card.consequence), *doubts])
    else:
        content = f"{card.mark} **{card.state}** · {card.kind}"
        shown["fields"].append(_outcome_field(card, company))
    return Post(
        content,
        shown,
        attachment=(f"{approval.id}.txt", plain_text(card.whole, words)),
        picture=card.picture,
        role=card.role,
        flow=approval.flow,
        approval=approval.id,
    )


def escalation(card: EscalationCard, company: Company) -> Post:
    words, flow, cause = company.words, card.flow.id, literal(card.text)
    text = fit(cause, REPORT_CHARACTERS, words("discord.see_attached"))
    if card.note:
        text += f"\n\n**{words('discord.note')}**\n{fit(literal(card.note), 800)}"
    return Post(
        f"{card.mark} **{card.state}**" if card.mark else card.state,
        embed(company, card.role, card.title, text, card.tone, flow),
        attachment=(f"{flow}.txt", card.text) if length(cause) > REPORT_CHARACTERS else None,
        role=card.role,
        flow=flow,
    )


def failed_action(card: ActionCard, company: Company) -> Post:
    shown = embed(company, card.role, card.title, fit(literal(card.text), 1500), card.tone, card.approval.id)
    return Post(f"**{card.state}** · {card.kind}", shown, role=card.role, flow=card.flow.id)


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


def _outcome_field(card: PacketCard, company: Company) -> dict[str, Any]:
    approval = card.approval
    lines = [
        company.moment(approval.decided_at) if approval.decided_at else "",
        fit(literal(approval.note), 300),
        fit(literal("\n".join(card.outcome)), 400),
    ]
    value = "\n".join(filter(None, lines)) or "–"
    return {"name": f"{card.mark} {card.state}", "value": value, "inline": False}
