"""What is out of line."""

from collections.abc import Iterator, Mapping
from typing import Literal

import msgspec

from kingclaw.teams.marketing.ads.figures import Figures, ratio
from kingclaw.teams.marketing.ads.targets import CEILINGS, Metric

WORSE = 0.3  # for a ratio
SWING = 0.5  # for spend, either way
ENOUGH = {"conversions": 10, "clicks": 100}  # fewer move that much by chance
BARREN = 3  # this many conversions' worth of spend, with none to show

_RESTS_ON = {"cpa": "conversions", "roas": "conversions", "cpc": "clicks", "ctr": "clicks"}


class Alert(msgspec.Struct, frozen=True, omit_defaults=True):
    """`campaign` is None for the whole account. A `thin` figure rests on few conversions or clicks."""

    campaign: str | None
    kind: Literal["misses_target", "worse", "spend_swing", "last_day", "no_conversions"]
    metric: str
    value: float
    against: float
    thin: bool = False


def against_targets(
    campaign: str | None, now: Figures, days: int, targets: Mapping[Metric, float]
) -> Iterator[Alert]:
    for metric, target in targets.items():
        if metric == "spend_per_day":
            value = None if campaign else ratio(now.spend, days)
        else:
            value = getattr(now, metric)
        if value is not None and (value > target if metric in CEILINGS else value < target):
            count = _RESTS_ON.get(metric)
            thin = count is not None and (getattr(now, count) or 0) < ENOUGH[count]
            yield Alert(campaign, "misses_target", metric, value, target, thin)


def against_earlier(
    campaign: str | None, now: Figures, before: Figures, change: Mapping[str, float]
) -> Iterator[Alert]:
    for metric, count in _RESTS_ON.items():
        if change.get(metric, 0) * (1 if metric in CEILINGS else -1) >= WORSE:
            # Judged by what this spend would have bought before, or a collapse would hide itself.
            had = getattr(before, count) or 0
            if before.spend and had * min(1, now.spend / before.spend) >= ENOUGH[count]:
                yield Alert(campaign, "worse", metric, getattr(now, metric), getattr(before, metric))


def swing(
    campaign: str | None, kind: Literal["spend_swing", "last_day"], spend: float, usual: float
) -> Iterator[Alert]:
    if usual and abs(spend / usual - 1) >= SWING:
        yield Alert(campaign, kind, "spend_per_day", round(spend, 2), round(usual, 2))


def barren(campaign: str | None, now: Figures, usual_cpa: float | None) -> Iterator[Alert]:
    if now.conversions == 0 and usual_cpa and now.spend >= BARREN * usual_cpa:
        yield Alert(campaign, "no_conversions", "spend", now.spend, usual_cpa)
