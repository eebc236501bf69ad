"""What an approval will do, and what came of it."""

from collections.abc import Callable, Sequence
from functools import partial

import msgspec

from kingclaw.company.company import Company
from kingclaw.company.extensions import ApprovalNotes
from kingclaw.lib.parts import Code, Fact, Paragraph, Part
from kingclaw.lib.words import Words
from kingclaw.platform.text import to_json
from kingclaw.present.outputs import lines_from_team
from kingclaw.present.shorten import shorten
from kingclaw.views.approval_jobs import Replaced
from proto.actions import MCP_CALL, REQUEST, TROUBLE
from proto.attachments import attachments_of
from proto.views import Approval
from proto.work import Packet


def consequence(
    packet: Packet, company: Company, replaced: Sequence[Replaced], *, checked: bool = False
) -> list[str]:
    """What he should know before he presses the button."""
    words = company.words
    notes = _notes(packet.kind, lambda each: each.consequence(packet, words), company)
    notes += [line for old in replaced for line in _replaces(old, company)]
    if checked and not packet.connector:
        return [*notes, words("action.will_check_and_hand_over")]
    if checked:
        return [*notes, words("action.will_check_and_send", connector=packet.connector)]
    if packet.connector:
        return [*notes, words("action.will_send", connector=packet.connector)]
    return [*notes, words("action.will_not" if packet.mode == "live" else "action.will_not_trial")]


def _replaces(old: Replaced, company: Company) -> list[str]:
    words, day = company.words, old.job.since.astimezone(company.zone).date()
    names = lines_from_team(old.kind.name, lambda: [old.kind.describe(old.flow, words)], company)
    sentence = words.get(f"{old.kind.name}.replaces", words.texts["action.replaces"])
    return [sentence.format(name=shorten(name, 70), id=old.flow.id, day=day) for name in names]


def outcome(approval: Approval, company: Company, *, technical: bool = True) -> list[str]:
    if approval.action is None:
        return []
    words = company.words
    notes = _notes(approval.kind, lambda each: each.outcome(approval, words), company)
    if approval.action != "handed_over":
        return [*notes, *attempt(approval, words, technical=technical)]
    usual = words("action.checked_handed_over" if approval.checked else "outcome.handed_over")
    unsent = words.get(f"outcome.handed_over_{approval.kind}", usual)
    return [*notes, words("action.trial") if approval.trial else unsent]


def attempt(approval: Approval, words: Words, *, technical: bool = True) -> list[str]:
    """How its action stands with the connector. Unless `technical`, `trouble_detail` is left out."""
    if approval.action == "refused":
        return [words("action.refused"), *approval.detail.splitlines()]
    is_worded_apart = approval.checked and approval.action in ("due", *TROUBLE)
    key = f"checked_{approval.action}" if is_worded_apart else approval.action
    lines = [words(f"action.{key}", connector=approval.connector)]
    lines += [words("action.attempts", count=approval.attempts)] if approval.attempts > 1 else []
    lines += [words("action.dismissed")] if approval.dismissed and not approval.checked else []
    if approval.detail and (technical or not trouble_detail(approval)):
        lines.append(words("action.detail", text=approval.detail))
    return lines


def trouble_detail(approval: Approval) -> str:
    """The connector's own words on a failure. Those on a success are his receipt."""
    return approval.detail if approval.action in TROUBLE else ""


def warnings(packet: Packet, company: Company) -> list[str]:
    words, found = company.words, []
    if packet.raised_from:
        raised = words("action.raised", kind=words(f"kind.{packet.kind}"))
        found.append(words.get(f"action.raised_{packet.kind}", raised))
    found += _notes(packet.kind, lambda each: each.warnings(packet, words), company)
    connector = company.config.connectors.get(packet.kind) if packet.connector else None
    if connector and not connector.takes_files and attachments_of(*packet.sections.values()):
        found.append(words("attachments.not_sent"))
    if packet.follows:
        found.append(words("action.follows", approvals=words("mark.list").join(packet.follows)))
    return found


def _notes(kind: str, ask: Callable[[ApprovalNotes], list[str]], company: Company) -> list[str]:
    teams = (each for each in company.teams.every(ApprovalNotes, even_off=True) if each.name == kind)
    return [line for each in teams for line in lines_from_team(kind, partial(ask, each), company)]


def request(packet: Packet, words: Words) -> list[Part]:
    """Every field exactly as it is sent: no number is rounded, and none is left out."""
    content = dict(packet.sections[REQUEST])
    if packet.types[REQUEST] == MCP_CALL:
        return [Fact(words("field.tool"), content["tool"]), Code("", _exactly(content["arguments"]))]
    summary = content.pop("summary")  # last, so that no length of it can push an amount off the card
    facts = [
        Fact(words.get(f"field.{name}", name), value if isinstance(value, str) else to_json(value))
        for name, value in content.items()
        if value is not None
    ]
    return [*facts, Paragraph(summary)]


def _exactly(value: object) -> str:
    return msgspec.json.format(to_json(value), indent=2)
