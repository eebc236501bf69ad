"""One account's figures for a period, beside those of the period before."""

from collections.abc import Sequence
from datetime import date, timedelta

import msgspec

from kingclaw.teams.marketing.ads import alerts
from kingclaw.teams.marketing.ads.alerts import Alert
from kingclaw.teams.marketing.ads.figures import Figures, changes, measure
from kingclaw.teams.marketing.ads.lines import UNDATED, Export, Line, Period, Platform
from kingclaw.teams.marketing.ads.merge import Merged, merge
from kingclaw.teams.marketing.ads.targets import Metric, Targets

USUAL_DAYS = 7
LISTED = 25


class Compared(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    now: Figures
    before: Figures | None = None
    change: dict[str, float] = {}


class AccountReport(msgspec.Struct, frozen=True):
    """`days` counts the days that have data. `period` is None for an export that gives no dates."""

    platform: Platform
    account: str
    currency: str
    period: Period | None
    days: int
    period_before: Period | None
    days_before: int
    total: Compared
    campaigns: list[Compared]
    alerts: list[Alert]
    notes: list[str]


def usual_period(exports: Sequence[Export], today: date) -> Period:
    """The period of the latest rows or, if they are daily, the last week of finished days."""
    newest = max(reversed(exports), key=lambda export: (export.period.end, export.daily))
    if not newest.daily:
        return max((line.period for line in newest.lines), key=lambda period: (period.end, len(period.days)))
    first = min(export.period.start for export in exports)
    end = newest.period.end - timedelta(newest.period.end == today > first)
    return Period(max(first, end - timedelta(USUAL_DAYS - 1)), end)


def report(exports: Sequence[Export], period: Period, targets: Targets) -> AccountReport:
    """`exports` are one part of `by_account`."""
    platform, sample = exports[0].platform, exports[0].lines[0]
    now = merge(exports, period)
    earlier = _period_before(exports, period) if now.campaigns or now.days else None
    before = merge(exports, earlier) if earlier else Merged({}, 0, [])

    def compare(name: str, lines: list[Line], lines_before: list[Line]) -> Compared:
        figures = measure(lines) if lines else Figures(0)
        if not (lines_before and now.days):
            return Compared(name, figures)
        old = measure(lines_before)
        return Compared(name, figures, old, changes(figures, now.days, old, before.days))

    total = compare("total", _all(now), _all(before))
    campaigns = []
    for key in {**now.campaigns, **before.campaigns}:
        lines, lines_before = now.campaigns.get(key, []), before.campaigns.get(key, [])
        if any(line.spend or line.conversions for line in lines + lines_before):
            campaigns.append(compare((lines or lines_before)[-1].campaign, lines, lines_before))
    campaigns.sort(key=lambda each: -max(each.now.spend, each.before.spend if each.before else 0))

    found = _last_day(_all(now), period, now.days)
    found += _alerts(total, campaigns, now.days, before.days, targets.of(platform, sample.currency))

    notes = [*dict.fromkeys(now.notes + before.notes)][:LISTED]
    if exports[-1].level != "campaign":
        notes.append(f"{exports[-1].name} names no campaigns, so each {exports[-1].level} is listed as one")
    notes += [
        f"the {target.metric} target is in {target.currency}, which this account is not known to use"
        for target in targets.read
        if target.platform in (None, platform) and target.currency not in ("", sample.currency)
    ]
    notes += [
        f"{len(items) - LISTED} {what} are not listed"
        for what, items in (
            ("smaller campaigns, which the total includes,", campaigns),
            ("more alerts", found),
        )
        if items[LISTED:]
    ]
    return AccountReport(
        platform,
        sample.account,
        sample.currency,
        None if period == UNDATED else period,
        now.days,
        earlier if before.days else None,
        before.days,
        total,
        campaigns[:LISTED],
        found[:LISTED],
        notes,
    )


def _alerts(
    total: Compared, campaigns: list[Compared], days: int, days_before: int, wanted: dict[Metric, float]
) -> list[Alert]:
    tracks_value = total.now.value or (total.before and total.before.value)
    if not tracks_value:
        wanted.pop("roas", None)
    found: list[Alert] = []
    for name, each in [(None, total), *((each.name, each) for each in campaigns)]:
        cpa_before = each.before.cpa if each.before else None
        found += alerts.against_targets(name, each.now, days, wanted)
        found += alerts.barren(name, each.now, wanted.get("cpa") or cpa_before or total.now.cpa)
        if each.before:
            found += alerts.against_earlier(name, each.now, each.before, each.change)
            found += alerts.swing(name, "spend_swing", each.now.spend / days, each.before.spend / days_before)
    return found


def _all(merged: Merged) -> list[Line]:
    return [line for lines in merged.campaigns.values() for line in lines]


def _period_before(exports: Sequence[Export], period: Period) -> Period | None:
    """As many days again, or from a row's start that is near, since months differ in length."""
    starts = {
        line.period.start for export in exports for line in export.lines if line.period.end < period.start
    }
    if not starts:
        return None
    start = date.fromordinal(max(1, period.start.toordinal() - len(period.days)))
    near = [day for day in sorted(starts) if abs(start - day).days <= len(period.days) // 9]
    return Period(min(near, key=lambda day: abs(start - day), default=start), period.start - timedelta(1))


def _last_day(lines: list[Line], period: Period, days: int) -> list[Alert]:
    """A runaway or a halt yesterday hardly moves a week's total."""
    if days < 4 or days < len(period.days) or any(line.period.start < line.period.end for line in lines):
        return []
    last = sum(line.spend for line in lines if line.period.end == period.end)
    return [*alerts.swing(None, "last_day", last, (sum(line.spend for line in lines) - last) / (days - 1))]
