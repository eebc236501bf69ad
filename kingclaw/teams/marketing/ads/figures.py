"""Sums and ratios."""

import math
from collections.abc import Sequence

import msgspec

from kingclaw.teams.marketing.ads.lines import Line


class Figures(msgspec.Struct, frozen=True, omit_defaults=True):
    """A figure is None if a line lacks it, or if the lines count unlike things. `ctr` is a fraction."""

    spend: float
    impressions: float | None = None
    clicks: float | None = None
    conversions: float | None = None
    value: float | None = None
    ctr: float | None = None
    cpc: float | None = None
    cpa: float | None = None
    roas: float | None = None
    clicks_are: str = ""
    conversions_are: str = ""


def measure(lines: Sequence[Line]) -> Figures:
    """Ratios are of sums, never means of ratios."""

    def total(field: str, kinds: Sequence[str] = ()) -> float | None:
        values = [getattr(line, field) for line in lines]
        return None if None in values or len(kinds) > 1 else _tidy(math.fsum(values))

    clicks_are = sorted({line.clicks_are for line in lines} - {""})
    conversions_are = sorted(
        {line.conversions_are for line in lines if line.conversions or line.spend} - {""}
    )
    spend, impressions, value = total("spend") or 0, total("impressions"), total("value")
    clicks, conversions = total("clicks", clicks_are), total("conversions", conversions_are)
    # Conversions that are worth nothing have not been given a value.
    valued = value or not any(line.conversions for line in lines)
    return Figures(
        spend,
        impressions,
        clicks,
        conversions,
        value,
        ratio(clicks, impressions),
        ratio(spend, clicks),
        ratio(spend, conversions),
        ratio(value, spend) if valued else None,
        ", ".join(clicks_are),
        ", ".join(conversions_are[:10]),
    )


def ratio(top: float | None, bottom: float | None) -> float | None:
    return float(f"{top / bottom:.6g}") if top is not None and bottom else None


def changes(now: Figures, days: int, before: Figures, days_before: int) -> dict[str, float]:
    """As fractions. Amounts are compared per day, so that periods may differ in length."""
    scale = days_before / days
    pairs = {"spend_per_day": (now.spend * scale, before.spend), "roas": (now.roas, before.roas)}
    if now.clicks_are == before.clicks_are:
        pairs |= {"ctr": (now.ctr, before.ctr), "cpc": (now.cpc, before.cpc)}
    if now.conversions_are in ("", before.conversions_are) and now.conversions is not None:
        pairs |= {
            "conversions_per_day": (now.conversions * scale, before.conversions),
            "cpa": (now.cpa, before.cpa),
        }
    return {name: round(new / old - 1, 4) for name, (new, old) in pairs.items() if new is not None and old}


def _tidy(amount: float) -> float:
    return int(amount) if (amount := round(amount, 2)).is_integer() else amount
