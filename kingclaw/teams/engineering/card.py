"""An engineering delivery, as the chairman is shown it."""

from datetime import date
from typing import Any

from kingclaw.sdk import Bullets, Code, Content, Part, Words, show_fields

_CHECK_MARKS = {"failed": "❌", "not_run": "➖", "passed": "✅"}


def show(content: Content, words: Words, whole: bool) -> list[Part]:
    """The files come last, since a card may have no room for them."""
    written = {
        name: value for name, value in content.items() if name not in ("files", "checks", "schema_signs")
    }
    return [
        *show_fields(written, words, choices=["database"]),
        *(_checks(content["checks"], words) if content.get("checks") else []),
        *show_fields({"schema_signs": content.get("schema_signs")}, words),
        *(Code(file["path"], file["content"]) for file in content["files"]),
    ]


def warnings(content: Content, words: Words, today: date) -> list[str]:
    checks = content.get("checks", [])
    ran = any(check["kind"] != "syntax" and check["status"] != "not_run" for check in checks)
    failed = any(check["status"] == "failed" for check in checks)
    understated = content.get("schema_signs") and content.get("database") != "changed"
    applies = {"checks_failed": failed, "untested": not ran, "understated": understated}
    return [words(f"action.{name}") for name, holds in applies.items() if holds]


def _checks(found: list[dict[str, Any]], words: Words) -> list[Part]:
    def line(check: dict[str, Any]) -> str:
        text = f"{_CHECK_MARKS[check['status']]} {words('check.' + check['kind'])} {check['name']}"
        return words("mark.aside", text=text, aside=check["detail"]) if check.get("detail") else text

    counts = {status: sum(check["status"] == status for check in found) for status in _CHECK_MARKS}
    worst_first = sorted(found, key=lambda check: [*_CHECK_MARKS].index(check["status"]))
    return [Bullets(words("check.heading", **counts), [*map(line, worst_first)])]
