"""What each kind of post looks like. All text from a model or a person goes through `markup`."""

from collections.abc import Sequence
from typing import Any

from kingclaw.company.schema import CEO, Company
from kingclaw.present import documents
from kingclaw.present.figures import usage
from kingclaw.present.overview import MARKS
from kingclaw.present.parts import Code, Document, Paragraph, Section
from kingclaw.present.plain import plain_text
from kingclaw.text import clip, printable
from proto import flow_events as fe
from proto.views import Approval, Flow
from services.discord_bridge.buttons import button
from services.discord_bridge.markup import chunks, fit, layout, length, literal, spoken
from services.discord_bridge.post import CHART, Button, Post

BLUE, GREEN, AMBER, RED, GREY = 0x1F6FEB, 0x2DA44E, 0xD4A72C, 0xCF222E, 0x8A8F98
_COLOURS = {"running": BLUE, "completed": GREEN, "approved": GREEN, "escalated": RED, "rejected": RED}

REPORT_CHARACTERS = 1200  # about two screens of a phone
PACKET_CHARACTERS = 4400  # of an embed's 6000; the rest is for its title, warnings and outcome
MOST_CHUNKS = 3


def embed(
    company: Company, role: str, title: str, text: str, colour: int = BLUE, footer: str = ""
) -> dict[str, Any]:
    parts = {
        "author": {"name": fit(company.title_of(role), 100)},
        "title": fit(literal(clip(title, 200)), 256),
        "description": fit(text, 4000),
        "color": colour,
        "footer": footer and {"text": fit(printable(footer), 200)},
    }
    return {name: value for name, value in parts.items() if value}


def notice(
    text: str, company: Company, role: str = CEO, flow: Flow | None = None, title: str = "", colour: int = RED
) -> Post:
    shown = embed(
        company, role, title, fit(literal(text), REPORT_CHARACTERS), colour, flow.id if flow else ""
    )
    attachment = ("note.txt", text) if length(literal(text)) > REPORT_CHARACTERS else None
    return Post(embed=shown, attachment=attachment, role=role, flow=flow.id if flow else None)


def speech(
    text: str, role: str, company: Company, *, markdown: bool, buttons: Sequence[Button] = (), **about: Any
) -> list[Post]:
    """Part of a conversation: ordinary messages, or their beginning and a file if they would be many."""
    body = spoken(text) if markdown else literal(text)
    pieces = chunks(f"**{literal(company.title_of(role))}**\n{body}")
    attachment = None
    if len(pieces) > MOST_CHUNKS:
        opening = fit(pieces[0] + pieces[1], REPORT_CHARACTERS, company.words("discord.see_attached"))
        pieces, attachment = [opening], ("reply.txt", text)
    reply_to = about.pop("reply_to", None)
    return [
        Post(
            piece,
            buttons=tuple(buttons) if number == len(pieces) else (),
            attachment=attachment,
            reply_to=reply_to if number == 1 else None,
            role=role,
            **about,
        )
        for number, piece in enumerate(pieces, 1)
    ]


def report(
    document: Document,
    role: str,
    flow: Flow,
    company: Company,
    *,
    closing: str = "",
    curve: str | None = None,
) -> Post:
    """The first section, as far as it reads well on a phone. If there is more, all of it is attached."""
    words = company.words
    parts = document.sections[0].parts
    shown = [part for part in parts if not isinstance(part, Code)]
    text = layout(shown, words, markdown=True)
    whole = len(document.sections) == 1 and shown == parts and length(text) <= REPORT_CHARACTERS
    if not whole:
        text = f"{fit(text, REPORT_CHARACTERS)}\n{words('discord.see_attached')}"
    lines = [*_warnings(document), text, fit(literal(closing), 500)]
    footer = " · ".join(filter(None, [document.footer, flow.id]))
    card = embed(company, role, document.title, "\n\n".join(filter(None, lines)), GREEN, footer)
    return Post(
        embed=card | _image(curve),
        attachment=None if whole else (f"{flow.id}.txt", plain_text(document, words)),
        curve=curve,
        role=role,
        flow=flow.id,
    )


def progress(flow: Flow, paused: bool, company: Company) -> Post:
    words, lines = company.words, []
    for step in flow.steps[:60]:
        line = f"{MARKS[step.status]} {literal(clip(step.title, 30))}"
        if step.kind not in ("call", "approve") and (step.status != "completed" or len(flow.steps) < 6):
            line += f" · {literal(company.title_of(step.role))}"
        lines.append(line + (f" ×{step.attempt}" if step.attempt > 1 else ""))
    done = sum(step.status == "completed" for step in flow.steps)
    status = words("status.paused" if paused and flow.status == "running" else f"status.{flow.status}")
    text = "\n".join([f"**{status}** · {done}/{len(flow.steps)}", *lines, literal(clip(flow.reason, 200))])
    colour = _COLOURS.get(flow.status, AMBER if flow.is_open else GREY)
    footer = " · ".join([*([] if flow.is_open else [usage(flow.usage, words)]), flow.id])
    card = embed(company, CEO, documents.titled(flow, words), text.strip(), colour, footer)
    return Post(embed=card, silent=True, role=CEO, flow=flow.id)


def packet(requested: fe.ApprovalRequested, approval: Approval, company: Company) -> Post:
    """Each section is a field, whose name a model cannot write. What does not fit is in the attachment."""
    words, asked_on = company.words, approval.requested_at.astimezone(company.zone).date()
    short, whole = (
        documents.packet_document(requested.packet, company, asked_on, whole=all_of_it)
        for all_of_it in (False, True)
    )
    curve = next((s["curve"] for s in requested.packet.sections.values() if "curve" in s), None)
    pending = approval.status == "pending"
    lines = [*_warnings(short), words("discord.whole_packet"), *([words("discord.chart")] if curve else [])]
    colour = _COLOURS.get(approval.status, AMBER if pending else GREY)
    card = embed(
        company, CEO, short.title, fit("\n".join(lines), 500), colour, f"{short.footer} · {approval.id}"
    )
    card["fields"] = _fields(short.sections, company)
    kind = words(f"kind.{approval.kind}")
    content = words("packet.asks", kind=kind)
    if not pending:
        content = f"{MARKS[approval.status]} **{words(f'status.{approval.status}')}** · {kind}"
        card["fields"].append(_outcome_field(approval, company))
    buttons = [("approve", "approve"), ("revise", "send_back"), ("reject", "reject")] if pending else []
    return Post(
        content,
        card | _image(curve),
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
    text = fit(literal(documents.escalation(flow, raised, words)), 3000)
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
        ping=outcome is None,
        role=CEO,
        flow=flow.id,
    )


def _fields(sections: Sequence[Section], company: Company) -> list[dict[str, Any]]:
    """Short sections are shown whole, and long ones share what room is left."""
    shown = sections[:20]
    texts = [layout(section.parts or [Paragraph("–")], company.words) for section in shown]
    names = [fit(literal(section.heading), 50) for section in shown]
    room, values = PACKET_CHARACTERS - sum(map(length, names)), {}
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
        words(f"outcome.{approval.action}") if approval.action else "",
    ]
    value = "\n".join(filter(None, lines)) or "–"
    return {
        "name": f"{MARKS[approval.status]} {words(f'status.{approval.status}')}",
        "value": value,
        "inline": False,
    }


def _warnings(document: Document) -> list[str]:
    return ["\n".join(f"⚠️ {literal(warning)}" for warning in document.warnings)] if document.warnings else []


def _image(curve: str | None) -> dict[str, Any]:
    return {"image": {"url": f"attachment://{CHART}"}} if curve else {}
