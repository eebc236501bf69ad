"""The quant team's work, as the chairman is shown it."""

from datetime import date
from typing import Any

import msgspec

from kingclaw.sdk import (
    Bullets,
    Code,
    Conclusion,
    Content,
    Fact,
    Highlights,
    Part,
    Words,
    show_fields,
)
from kingclaw.teams.quant import figures, series_notes, tickets, trade_cards
from kingclaw.teams.quant.portfolio.risk import cards as portfolio
from proto.work import Packet

STALE_DAYS = 14  # longer than the Lunar New Year closes Taiwan's market
FEW_TRADES = 10
LIKELY_SKILL = 0.95
_CHOICES = ("trend", "confidence", "direction", "assessment")
_FRACTIONS = ("probability", "risk_per_trade", "max_position")


def research(content: Content, words: Words, whole: bool) -> list[Part]:
    """It is background to the decision, so a card has none of it."""
    worded = {name: _worded(value, words) for name, value in content.items()}
    worded |= {name: figures.share(content[name]) for name in _FRACTIONS if content.get(name)}
    return show_fields(worded, words, _CHOICES) if whole else []


def briefing(content: Content, words: Words, whole: bool) -> list[Part]:
    parts = research({name: value for name, value in content.items() if name != "holdings"}, words, whole)
    return (
        [portfolio.holdings(content["holdings"], words), *parts] if parts and "holdings" in content else parts
    )


def strategy(content: Content, words: Words, whole: bool) -> list[Part]:
    """A card has the rule. The risks are counted, since any that it left out would seem not to exist."""
    if whole:  # what to do with his own holding comes straight after the summary
        first = {name: content[name] for name in ("summary", "if_held") if name in content}
        return research(first | content, words, whole)
    entry = words("mark.aside", text=words("field.entry"), aside=words(f"choice.{content['direction']}"))
    return [
        Fact(entry, content["entry"]),
        *research({name: content[name] for name in ("exit", "sizing")}, words, True),
        *_call(content, words),
        *research({"if_held": content.get("if_held")}, words, True),
        Fact(words("field.risks"), words("card.risks", count=len(content["risks"]))),
    ]


def _call(content: Content, words: Words) -> list[Part]:
    """Today's levels and their odds share one line."""
    target, invalidation = content.get("target_price"), content["invalidation_price"]
    if not (target and invalidation):
        return research({"target_price": target, "invalidation_price": invalidation}, words, True)
    text = words("card.levels", target=figures.price(target), invalidation=figures.price(invalidation))
    if chance := content.get("probability"):
        odds = words("card.odds", chance=figures.share(chance), days=content["horizon_days"])
        text = words("mark.aside", text=text, aside=odds)
    return [Fact(words("card.call"), text)]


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
        case {"action": action, "reason": aside}:
            text = words(f"held.{action}")
        case {"claim": text, "evidence": aside}:
            pass
        case _:
            return value
    return words("mark.aside", text=text, aside=aside)


def prices(stats: Content, words: Words, whole: bool) -> list[Part]:
    return [*figures.price_stats(stats, words), *series_notes.details(stats, words)] if whole else []


def backtest(content: Content, words: Words, whole: bool) -> list[Part]:
    """On a card, its highlights stand for it."""
    return [*_measured(content, words), *_written(content, words)] if whole else []


def backtest_in_packet(content: Content, words: Words, packet: Packet) -> list[Part]:
    score = packet.section("holdout_score")
    luck = [figures.luck(score, words)] if score else []
    return [*_measured(content, words), *luck, *_written(content, words)]


def _measured(content: Content, words: Words) -> list[Part]:
    parts = figures.backtest(content["figures"], words)
    parts[1:1] = trade_cards.statistics(content["figures"], words)  # under the table: a long post is cut
    if adjusted := content["figures"].get("adjusted"):
        parts.insert(-1, Fact(words("figure.prices_used"), words(f"adjusted.{adjusted}")))
    return parts


def _written(content: Content, words: Words) -> list[Part]:
    """The engineer's own words are marked as his."""
    if "summary" not in content:  # the tool's own result, from a `call` step
        return []
    parts: list[Part] = []
    if content["runs_tried"] > 1:
        parts.append(Fact(words("figure.tried"), str(content["runs_tried"])))
    parts.append(Fact(words("field.author_says"), content["summary"]))
    if content["deviations"]:
        parts.append(Bullets(words("field.deviations"), content["deviations"]))
    return [*parts, figures.years(content["figures"], words), Code(words("field.code"), content["code"])]


def holdout(score: Content, words: Words, whole: bool) -> list[Part]:
    return [*_held_out(score, words), figures.luck(score, words)] if whole else []


def holdout_in_packet(score: Content, words: Words, packet: Packet) -> list[Part]:
    """The discount for luck is of the in-sample result, and stands there if it can."""
    parts = _held_out(score, words) if packet.section("backtest") else holdout(score, words, True)
    return [*parts, *portfolio.in_full(score, words)]


def _held_out(score: Content, words: Words) -> list[Part]:
    parts = figures.holdout(score, words)
    parts[1:1] = trade_cards.statistics(score["held_out"] or {}, words)
    signal = Fact(words("figure.position"), figures.position(score["position"], words))
    return [*parts, *(_next_orders(score, words) or [signal])]


def _next_orders(score: Content, words: Words) -> list[Fact]:
    if not (ticket := score.get("next_orders")):
        return []
    orders = {"holding": tickets.holding(ticket, words), "orders": tickets.next_orders(ticket, words)}
    return [Fact(words("card.next"), words("card.next_is", **orders))]


def strategy_highlights(content: Content, words: Words) -> Highlights:
    advice = content.get("if_held")
    return Highlights(
        [Conclusion(words("held.advice", action=words(f"held.{advice['action']}")))] if advice else []
    )


def analysis_highlights(content: Content, words: Words) -> Highlights:
    assessment = content["assessment"]
    text = words(f"card.{assessment}")
    return Highlights([Conclusion(text, against=assessment == "unsupported", doubtful=assessment == "mixed")])


def backtest_highlights(content: Content, words: Words) -> Highlights:
    measured = content["figures"]
    return Highlights(
        [], [figures.verdict("in_sample", measured, words)], trade_cards.in_brief(measured, words)
    )


def holdout_highlights(score: Content, words: Words) -> Highlights:
    """Its trades are few, so the card says of them only whether they broke the promise."""
    results = _next_orders(score, words)
    if held_out := score["held_out"]:
        label, text = figures.verdict("held_out", held_out, words)
        broken = trade_cards.broken_promise(held_out, words, "per_trade.also_broken")
        results.insert(0, Fact(label, words("mark.comma").join([text, *broken])))
    return Highlights(
        portfolio.conclusions(score, words), [*results, *portfolio.in_brief_on_card(score, words)]
    )


def price_warnings(stats: Content, words: Words, today: date) -> list[str]:
    last = stats["last"][:10]
    days = (today - date.fromisoformat(last)).days
    stale = [words("warning.stale", last=last, days=days)] if days > STALE_DAYS else []
    return [*stale, *series_notes.warnings(stats, words)]


def backtest_warnings(content: Content, words: Words, today: date) -> list[str]:
    measured = content["figures"]
    found = [*content.get("breaches", ()), *trade_cards.broken_promise(measured, words, "warning.risk")]
    found += [words("warning.few_trades", **measured)] if measured["trades"] < FEW_TRADES else []
    return found + ([words("warning.ruined", day=measured["ruined_at"])] if measured["ruined_at"] else [])


def holdout_warnings(score: Content, words: Words, today: date) -> list[str]:
    held_out = score["held_out"]
    applies = {"no_holdout": held_out is None, "lost_held_out": held_out and held_out["total_return"] < 0}
    found = [words(f"warning.{name}") for name, holds in applies.items() if holds]
    return [*portfolio.warnings(score, words), *found, *luck_warnings(score, words)]


def luck_warnings(score: Content, words: Words) -> list[str]:
    """The deflated ratio comes of in-sample runs alone, so this tells nothing of what is held out."""
    chance = score["deflated_sharpe"]
    return [words("warning.luck")] if chance is not None and chance < LIKELY_SKILL else []


def draw_curve(stored: bytes, words: Words) -> bytes:
    from kingclaw.teams.quant.market.chart import equity_chart
    from kingclaw.teams.quant.market.curve import Curve

    return equity_chart(msgspec.json.decode(stored, type=Curve), words)
