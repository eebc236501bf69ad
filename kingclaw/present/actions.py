"""What an approval will do, and what came of it."""

import re
from typing import Any

import msgspec

from kingclaw.lib.parts import Bullets, Code, Fact, Paragraph, Part
from kingclaw.lib.words import Words
from kingclaw.platform.text import to_json
from proto.actions import MCP_CALL, REQUEST
from proto.views import Approval
from proto.work import Packet

_CHECK_MARKS = {"failed": "❌", "not_run": "➖", "passed": "✅"}
_SPEAKS_OF_ADS = re.compile(
    r"廣告|投放|業配|\b(?:ads?|advert\w*|sponsored|boosted|CP[CMA]|ROAS)\b", re.I | re.A
)


def consequence(packet: Packet, words: Words) -> list[str]:
    """What he should know before he presses the button."""
    paper = [words("action.will_paper")] if packet.goes_on_paper else []
    if packet.connector:
        return [*paper, words("action.will_send", connector=packet.connector)]
    return [*paper, words("action.will_not_trial" if packet.trial else "action.will_not")]


def outcome(approval: Approval, words: Words) -> list[str]:
    if approval.action is None:
        return []
    paper = [words("action.on_paper")] if approval.on_paper else []
    if approval.action == "handed_over":
        why = "action.trial" if approval.trial else "action.no_order" if paper else "outcome.handed_over"
        return [*paper, words(why)]
    lines = [words(f"action.{approval.action}", connector=approval.connector)]
    lines += [words("action.attempts", count=approval.attempts)] if approval.attempts > 1 else []
    lines += [words("action.dismissed")] if approval.dismissed else []
    return [*paper, *lines, *([words("action.detail", text=approval.detail)] if approval.detail else [])]


def warnings(packet: Packet, words: Words) -> list[str]:
    found = []
    if packet.raised_from:
        found.append(words(f"action.raised_{packet.kind}"))
    elif packet.kind == "outward_message":
        said = [packet.title, *packet.params.values(), *(s.get("audience") for s in packet.sections.values())]
        found += [words("action.maybe_ad")] if _SPEAKS_OF_ADS.search(to_json(said)) else []
    if packet.follows:
        found.append(words("action.follows", approvals=words("mark.list").join(packet.follows)))
    return found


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


def check_warnings(content: dict[str, Any], words: Words) -> list[str]:
    checks = content.get("checks", [])
    ran = any(check["kind"] != "syntax" and check["status"] != "not_run" for check in checks)
    failed = any(check["status"] == "failed" for check in checks)
    understated = content.get("schema_signs") and content.get("database") != "changed"
    applies = {"checks_failed": failed, "untested": not ran, "understated": understated}
    return [words(f"action.{name}") for name, holds in applies.items() if holds]


def checks(found: list[dict[str, Any]], words: Words) -> list[Part]:
    def line(check: dict[str, Any]) -> str:
        text = f"{_CHECK_MARKS[check['status']]} {words('check.' + check['kind'])} {check['name']}"
        return words("mark.aside", text=text, aside=check["detail"]) if check.get("detail") else text

    counts = {status: sum(check["status"] == status for check in found) for status in _CHECK_MARKS}
    worst_first = sorted(found, key=lambda check: [*_CHECK_MARKS].index(check["status"]))
    return [Bullets(words("check.heading", **counts), [*map(line, worst_first)])]


def _exactly(value: object) -> str:
    return msgspec.json.format(to_json(value), indent=2)
