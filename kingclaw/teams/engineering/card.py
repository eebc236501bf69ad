"""An engineering delivery, as the chairman is shown it."""

from datetime import date
from typing import Any

from kingclaw.sdk import Bullets, Code, Conclusion, Content, Highlights, Part, Words, show_fields

_CHECK_MARKS = {"failed": "❌", "not_run": "➖", "passed": "✅"}


def show(content: Content, words: Words, whole: bool) -> list[Part]:
    """The files come last, since a card may have no room for them."""
    written = {
        name: value for name, value in content.items() if name not in ("files", "checks", "schema_signs")
    }
    checks = content.get("checks", [])
    failed = [_line(check, words) for check in checks if check["status"] == "failed"]
    return [
        *([Bullets("", failed)] if failed and not whole else []),
        *show_fields(written, words, choices=["database"]),
        *(_checks(checks, words) if checks and whole else []),
        *show_fields({"schema_signs": content.get("schema_signs")}, words),
        *(Code(file["path"], file["content"]) for file in content["files"]),
    ]


def highlights(content: Content, words: Words) -> Highlights:
    checks = content.get("checks")
    return Highlights([Conclusion(_tally(checks, words))] if checks else [])


def warnings(content: Content, words: Words, today: date) -> list[str]:
    checks = content.get("checks", [])
    ran = any(check["kind"] != "syntax" and check["status"] != "not_run" for check in checks)
    failed = any(check["status"] == "failed" for check in checks)
    understated = content.get("schema_signs") and content.get("database") != "changed"
    applies = {"checks_failed": failed, "untested": not ran, "understated": understated}
    return [words(f"action.{name}") for name, holds in applies.items() if holds]


def _checks(found: list[dict[str, Any]], words: Words) -> list[Part]:
    worst_first = sorted(found, key=lambda check: [*_CHECK_MARKS].index(check["status"]))
    return [Bullets(_tally(found, words), [_line(check, words) for check in worst_first])]


def _line(check: dict[str, Any], words: Words) -> str:
    text = f"{_CHECK_MARKS[check['status']]} {words('check.' + check['kind'])} {check['name']}"
    return words("mark.aside", text=text, aside=check["detail"]) if check.get("detail") else text


def _tally(found: list[dict[str, Any]], words: Words) -> str:
    counts = {status: sum(check["status"] == status for check in found) for status in _CHECK_MARKS}
    return words("check.heading", **counts)
