"""His holdings and his limits, on a briefing and on a packet."""

from decimal import Decimal

import msgspec

from kingclaw.sdk import Bullets, Conclusion, Content, Fact, Part, Table, Words
from kingclaw.teams.quant import figures
from kingclaw.teams.quant.portfolio.check import over
from kingclaw.teams.quant.portfolio.limits import Breach, Limits
from kingclaw.teams.quant.portfolio.limits.wording import describe, in_brief

_MOST_HOLDINGS = 8  # the news must fit on the same post
_ROWS = ("position", "exposure", "cash")


def holdings(held: Content, words: Words) -> Part:
    rows = held["positions"]
    more = [words("held.more", count=len(rows) - _MOST_HOLDINGS)] if len(rows) > _MOST_HOLDINGS else []
    lines = [*(_holding(row, words) for row in rows[:_MOST_HOLDINGS]), *more]
    return Bullets(words("held.heading"), [*lines, *(f"⚠️ {each}" for each in held["breaches"][:3])])


def _holding(row: Content, words: Words) -> str:
    return words(
        "held.short" if row["is_short"] else "held.long",
        symbol=row["symbol"],
        price=words(f"held.{row['state']}_price", price=figures.price(row["valued_at"]), day=row["day"]),
        gain=figures.change(row["unrealised"]),
        weight=figures.percent(row["weight"] and abs(row["weight"])),
    )


def in_brief_on_card(score: Content, words: Words) -> list[Fact]:
    if not (change := score.get("portfolio")):
        return []
    pairs = {name: " → ".join(f"{each:z.0%}" for each in change[name]) for name in _ROWS}
    return [Fact(words("held.outlook"), words("held.outlook_is", symbol=change["symbol"], **pairs))]


def in_full(score: Content, words: Words) -> list[Part]:
    parts: list[Part] = []
    if change := score.get("portfolio"):
        rows = [
            [words(f"held.{name}", symbol=change["symbol"]), *map(figures.percent, change[name])]
            for name in _ROWS
        ]
        parts.append(Table([words(f"held.{name}") for name in ("portfolio", "before", "after")], rows))
        notes = [words("held.assumes"), *([words("held.stale")] if change["is_stale"] else [])]
        parts.append(Fact(words("held.after"), words("limits.and").join(notes)))
    if "limits" in score:
        parts.append(Fact(words("held.limits"), in_brief(msgspec.convert(score["limits"], Limits), words)))
    return parts


def conclusions(score: Content, words: Words) -> list[Conclusion]:
    found = score.get("held_out_breaches", [])[:1]
    return [Conclusion(words("held.not_sent", breach=breach), against=True) for breach in found]


def warnings(score: Content, words: Words) -> list[str]:
    found = [words("held.only_words")] if score.get("limits_are_words") else []
    found += [words("held.held_out", breach=each) for each in score.get("held_out_drawdown", ())]
    return found + [words("held.together", breach=describe(each, words)) for each in _together(score)[:1]]


def _together(score: Content) -> list[Breach]:
    """The strategy keeps the limits by itself, but perhaps not beside what he holds."""
    if not (change := score.get("portfolio")):
        return []
    limits = msgspec.convert(score.get("limits", {}), Limits)
    position, exposure = (abs(Decimal(str(change[name][1]))) for name in ("position", "exposure"))
    return [
        *over(limits, "max_drawdown", Decimal(str(change["drawdown"]))),
        *over(limits, "max_position", position, change["symbol"]),
        *over(limits, "max_exposure", exposure),
    ]
