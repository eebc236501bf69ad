"""One account's figures for a period, beside those of the period before."""

from collections.abc import Sequence
from datetime import date, timedelta

import msgspec

from kingclaw.teams.marketing.ads import alerts
from kingclaw.teams.marketing.ads.alerts import Alert
from kingclaw.teams.marketing.ads.doubts import doubts
from kingclaw.teams.marketing.ads.figures import Figures, changes, measure
from kingclaw.teams.marketing.ads.lines import ACCOUNT, UNDATED, Export, Line, Period, Platform
from kingclaw.teams.marketing.ads.merge import Merged, merge
from kingclaw.teams.marketing.ads.targets import Metric, Targets

USUAL_DAYS = 7
LISTED = 25
_NOTHING = Merged({}, 0, [], [])


class Compared(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    now: Figures
    before: Figures | None = None
    change: dict[str, float] = {}


class AccountReport(msgspec.Struct, frozen=True):
    """`days` counts the days that have data. `period` is None for an export that gives no dates.

    If it is `partial`, `total` is of the rows that were exported, and not of the account.
    """

    platform: Platform
    account: str
    currency: str
    period: Period | None
    days: int
    period_before: Period | None
    days_before: int
    partial: bool
    total: Compared
    campaigns: list[Compared]
    alerts: list[Alert]
    notes: list[str]


def usual_period(exports: Sequence[Export], today: date) -> Period:
    """The period of the latest rows or, if they are daily, the last week of finished days.

    A partial export has no say where a whole one has some of its days.
    """
    whole = [export for export in exports if not export.partial]
    exports = [
        export
        for export in exports
        if not (export.partial and any(export.period.meets(other.period) for other in whole))
    ]
    newest = max(reversed(exports), key=lambda export: (export.period.end, export.daily))
    if not newest.daily:
        return max((line.period for line in newest.lines), key=lambda period: (period.end, len(period.days)))
    first = min(export.period.start for export in exports)
    end = newest.period.end - timedelta(newest.period.end == today > first)
    return Period(max(first, end - timedelta(USUAL_DAYS - 1)), end)


def report(exports: Sequence[Export], period: Period, targets: Targets) -> tuple[AccountReport, list[str]]:
    """`exports` are one part of `by_account`. With the doubts about those of them that are counted."""
    platform, sample = exports[0].platform, exports[0].lines[0]
    now = merge(exports, period)
    earlier = _period_before(exports, period) if now.campaigns or now.days else None
    before = merge(exports, earlier) if earlier else _NOTHING
    notes = [*dict.fromkeys(now.notes + before.notes)][:LISTED]
    if now.exports and before.exports and _parts(now) != _parts(before):
        notes.append(f"there is no comparison with {earlier}: a part of the account is not set against more")
        before = _NOTHING

    partial = any(export.partial for export in now.exports)
    total = _compare("total", _all(now), _all(before), now, before)
    campaigns = _campaigns(now, before)
    found = _last_day(_all(now), period, now.days)
    found += _alerts(total, campaigns, now.days, before.days, targets.of(platform, sample.currency))
    if partial:  # nothing is known of the account as a whole
        found = [alert for alert in found if alert.campaign is not None]

    notes += [
        f"{export.name} names no campaigns, so "
        + ("none is listed" if export.level == ACCOUNT else f"each {export.level} is listed as one")
        for export in now.exports
        if export.level != "campaign"
    ][:1]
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
    made = AccountReport(
        platform,
        sample.account,
        sample.currency,
        None if period == UNDATED else period,
        now.days,
        earlier if before.days else None,
        before.days,
        partial,
        total,
        campaigns[:LISTED],
        found[:LISTED],
        notes,
    )
    return made, [note for export in now.exports + before.exports for note in doubts(export)]


def _parts(merged: Merged) -> set[str | None]:
    """Which part of the account each counted export holds. None is all of it."""
    return {export.detail if export.partial else None for export in merged.exports}


def _compare(name: str, lines: list[Line], lines_before: list[Line], now: Merged, before: Merged) -> Compared:
    figures = measure(lines) if lines else Figures(0)
    if not (lines_before and now.days):
        return Compared(name, figures)
    old = measure(lines_before)
    return Compared(name, figures, old, changes(figures, now.days, old, before.days))


def _campaigns(now: Merged, before: Merged) -> list[Compared]:
    """The largest first. A campaign has not stopped just because a later export lists ad sets."""
    if now.exports and {each.level for each in now.exports} != {each.level for each in before.exports}:
        before = _NOTHING
    campaigns = []
    for key in {**now.campaigns, **before.campaigns}:
        lines, lines_before = now.campaigns.get(key, []), before.campaigns.get(key, [])
        is_active = any(line.spend or line.conversions for line in lines + lines_before)
        if is_active and not key.startswith(ACCOUNT):
            campaigns.append(_compare((lines or lines_before)[-1].campaign, lines, lines_before, now, before))
    return sorted(campaigns, key=lambda each: -max(each.now.spend, each.before.spend if each.before else 0))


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
