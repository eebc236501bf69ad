"""The quant team's work, as the chairman is shown it."""

from datetime import date
from typing import Any

import msgspec

from kingclaw.sdk import Bullets, Code, Content, Fact, Part, Words, show_fields
from kingclaw.teams.quant import figures

STALE_DAYS = 14  # longer than the Lunar New Year closes Taiwan's market
FEW_TRADES = 10
LIKELY_SKILL = 0.95
_CHOICES = ("trend", "confidence", "direction", "assessment")


def research(content: Content, words: Words, whole: bool, short: tuple[str, ...] = ()) -> list[Part]:
    """Of background to a decision, a short view keeps only the fields `short`."""
    kept = {
        name: _worded(value, words) for name, value in content.items() if whole or not short or name in short
    }
    return show_fields(kept, words, _CHOICES)


def _worded(value: Any, words: Words) -> Any:
    match value:
        case list():
            return [_worded(item, words) for item in value]
        case int() | float():
            return figures.price(value)
        case {"fact": text, "impact": impact, "date": day, "source": source}:
            aside = words("mark.comma").join([words.get(f"choice.{impact}", impact), day, source])
        case {"price": level, "basis": aside}:
            text = figures.price(level)
        case {"claim": text, "evidence": aside}:
            pass
        case _:
            return value
    return words("mark.aside", text=text, aside=aside)


def backtest(content: Content, words: Words, whole: bool) -> list[Part]:
    """Measured figures come first, and the engineer's own words are marked as his."""
    parts = figures.backtest(content["figures"], words)
    if "summary" not in content:  # the tool's own result, from a `call` step
        return parts
    if content["runs_tried"] > 1:
        parts.append(Fact(words("figure.tried"), str(content["runs_tried"])))
    parts.append(Fact(words("field.author_says"), content["summary"]))
    if content["deviations"]:
        parts.append(Bullets(words("field.deviations"), content["deviations"]))
    if whole:
        parts += [figures.years(content["figures"], words), Code(words("field.code"), content["code"])]
    return parts


def price_warnings(stats: Content, words: Words, today: date) -> list[str]:
    last = stats["last"][:10]
    days = (today - date.fromisoformat(last)).days
    return [words("warning.stale", last=last, days=days)] if days > STALE_DAYS else []


def backtest_warnings(content: Content, words: Words, today: date) -> list[str]:
    measured = content["figures"]
    found = [words("warning.few_trades", **measured)] if measured["trades"] < FEW_TRADES else []
    return found + ([words("warning.ruined", day=measured["ruined_at"])] if measured["ruined_at"] else [])


def holdout_warnings(score: Content, words: Words, today: date) -> list[str]:
    held_out, chance = score["held_out"], score["deflated_sharpe"]
    applies = {
        "no_holdout": held_out is None,
        "lost_held_out": held_out and held_out["total_return"] < 0,
        "luck": chance is not None and chance < LIKELY_SKILL,
    }
    return [words(f"warning.{name}") for name, holds in applies.items() if holds]


def draw_curve(stored: bytes) -> bytes:
    from kingclaw.teams.quant.market.backtest import Curve
    from kingclaw.teams.quant.market.chart import equity_chart

    return equity_chart(msgspec.json.decode(stored, type=Curve))
