"""Limits and breaches, in his words."""

from decimal import ROUND_CEILING, Decimal

from kingclaw.lib.words import Words
from kingclaw.teams.quant.portfolio.limits import NAMES, Breach, Limits


def percent(fraction: Decimal) -> str:
    """Rounded up, or 30.001% would seem to keep a limit of 30%."""
    return f"{(fraction * 100).quantize(Decimal('0.01'), ROUND_CEILING).normalize():,f}%"


def setting(limits: Limits, name: str, words: Words) -> str:
    if name == "no_shorts":
        return words("limits.forbidden" if limits.no_shorts else "limits.allowed")
    return words("limits.none") if (value := getattr(limits, name)) is None else percent(value)


def lines(limits: Limits, words: Words, before: Limits | None = None) -> list[str]:
    """All five, each with what it was `before`, if that differs."""

    def shown(name: str) -> str:
        return " → ".join(dict.fromkeys(setting(each, name, words) for each in (before or limits, limits)))

    return [words(f"limits.{name}") + words("mark.colon") + shown(name) for name in NAMES]


def in_brief(limits: Limits, words: Words) -> str:
    """Those that are set, on one line."""
    named = [name for name in NAMES if getattr(limits, name)]
    parts = [words(f"limits.{name}_is", value=setting(limits, name, words)) for name in named]
    return words("mark.list").join(parts) or words("limits.none_set")


def describe(breach: Breach, words: Words) -> str:
    figures = {name: percent(getattr(breach, name) or Decimal(0)) for name in ("value", "limit")}
    return words(f"breach.{breach.rule}", symbol=breach.symbol, **figures)
