"""The output of a task, field by field."""

from typing import Any

import msgspec

from kingclaw.company.schema import Company
from kingclaw.lib.parts import Bullets, Code, Fact, Paragraph, Part
from kingclaw.lib.words import Words
from kingclaw.platform.text import to_json
from kingclaw.present import actions
from kingclaw.present.diff import diff_parts
from kingclaw.teams.quant import figures
from proto.deliverables import ANSWER, DELIVERABLES
from proto.diff import StateDiff

_CHOICES = {"trend", "confidence", "direction", "assessment", "verdict", "placement", "database"}
_DOUBTS = ("unsupported", "unseen")
# Background to a decision, of which a short view keeps these fields. Other types are never shortened.
_SHORT = {
    "briefing": {"summary", "gaps"},
    "market_structure": {"summary", "trend"},
    "case": {"summary", "confidence"},
}


def describe(kind: str, content: dict[str, Any], company: Company, *, whole: bool) -> list[Part]:
    words, parts = company.words, _describe(kind, content, company, whole)
    for name in _DOUBTS:  # first, so that no length of text can push them off a card
        if doubtful := content.get(name):
            parts.insert(0, Fact(words(f"field.{name}"), words("mark.list").join(doubtful)))
    return parts


def _describe(kind: str, content: dict[str, Any], company: Company, whole: bool) -> list[Part]:
    words = company.words
    if kind == "holdout_score":
        return figures.holdout(content, words)
    if kind not in DELIVERABLES and "summary" in content:  # a tool's own words
        return [Paragraph(content["summary"])] if content["summary"] else []
    if kind == ANSWER:
        return [Paragraph(content["text"])]
    if kind == "price_stats":
        return figures.price_stats(content, words)
    if kind == "state_diff":
        return diff_parts(msgspec.convert(content, StateDiff), company)
    if kind == "digest" and "diff" in content:
        return [Paragraph(content["summary"]), *describe("state_diff", content["diff"], company, whole=whole)]
    if kind not in DELIVERABLES:
        return [Code(kind, to_json(content))]
    if kind == "backtest" and "summary" not in content:  # the tool's own result, from a `call` step
        return figures.backtest(content["figures"], words)
    if kind == "backtest":
        return _backtest(content, words, whole)
    if kind == "engineering_delivery":  # the files last, since a card may have no room for them
        content = dict(sorted(content.items(), key=lambda field: field[0] == "files"))
    wanted = content if whole else _SHORT.get(kind, content)
    return [
        part
        for name, value in content.items()
        if name in wanted and name not in ("sources", "charts", *_DOUBTS) and value not in (None, [])
        for part in _field(name, value, company)
    ]


def _backtest(content: dict[str, Any], words: Words, whole: bool) -> list[Part]:
    """Measured figures come first, and the engineer's own words are marked as his."""
    parts = figures.backtest(content["figures"], words)
    if content["runs_tried"] > 1:
        parts.append(Fact(words("figure.tried"), str(content["runs_tried"])))
    parts.append(Fact(words("field.author_says"), content["summary"]))
    if content["deviations"]:
        parts.append(Bullets(words("field.deviations"), content["deviations"]))
    if whole:
        parts += [figures.years(content["figures"], words), Code(words("field.code"), content["code"])]
    return parts


def _field(name: str, value: Any, company: Company) -> list[Part]:
    words = company.words
    label = words.get(f"field.{name}", name)
    if name in ("summary", "body"):
        return [Paragraph(value)]
    if name == "checks":
        return actions.checks(value, words)
    if name == "files":
        return [Code(file["path"], file["content"]) for file in value]
    if isinstance(value, list):
        return [Bullets(label, [_item(item, words) for item in value])]
    if name in _CHOICES:
        return [Fact(label, words(f"choice.{value}"))]
    if name == "role":
        return [Fact(label, company.title_of(value))]
    return [Fact(label, value if isinstance(value, str) else figures.price(value))]


def _item(item: Any, words: Words) -> str:
    match item:
        case {"fact": text, "impact": impact, "date": day, "source": source}:
            aside = words("mark.comma").join([words(f"choice.{impact}"), day, source])
        case {"price": level, "basis": aside}:
            text = figures.price(level)
        case {"claim": text, "evidence": aside} | {"id": text, "reason": aside}:
            pass
        case _:
            return str(item)
    return words("mark.aside", text=text, aside=aside)
