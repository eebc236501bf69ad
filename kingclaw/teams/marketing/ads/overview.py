"""Every account that there is fresh data for."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta

import msgspec
from msgspec.structs import replace

from kingclaw.teams.marketing.ads.lines import UNDATED, Export, Period
from kingclaw.teams.marketing.ads.merge import by_account
from kingclaw.teams.marketing.ads.report import LISTED, AccountReport, report, usual_period
from kingclaw.teams.marketing.ads.targets import Targets

FRESH_DAYS = 3


class Overview(msgspec.Struct, frozen=True):
    """`spend` is that of all accounts by currency, given only where they can safely be added.

    It is partial if an account is, and `notes` then say so.
    """

    accounts: list[AccountReport]
    spend: dict[str, float]
    notes: list[str]


def overview(
    attached: Sequence[Export],
    others: Sequence[Export],
    asked: Period | None,
    today: date,
    as_of: date | None,
    targets: Targets,
) -> Overview:
    """Exports are in the order that they came. An attached one is reported on however old it is."""
    usable, notes = _usable(attached, others, asked, today, as_of)
    names, day, reports = {export.name for export in attached}, as_of or today, []
    for exports in by_account(usable):
        own = [export for export in exports if export.name in names]
        last = max(export.period.end for export in own or exports)
        period = asked or usual_period(own or exports, today)
        if not asked and last < day - timedelta(FRESH_DAYS):
            notes.append(f"the {_whose(exports)} data ends on {last}, {(day - last).days} days before {day}")
            if not own:
                continue
        made, doubts = report(exports, period, targets)
        if made.days or made.period is None:
            reports.append(made)
            notes += doubts if asked else [*doubts, *_passed_over(own or exports, period, today)]
        else:
            span = Period(min(export.period.start for export in exports), last)
            notes += [*made.notes, f"{_whose(exports)} has no figures for {period}; its data is of {span}"]

    if reports[1:] and any(each.platform == "unknown" for each in reports):
        notes.append("an export of an unknown platform may repeat another account's spend; do not add them")
    reports.sort(key=lambda each: -each.total.now.spend)
    notes += [f"{len(reports) - LISTED} smaller accounts are not listed"] if reports[LISTED:] else []
    return Overview(reports[:LISTED], _total_spend(reports), [*dict.fromkeys(notes)])


def _whose(exports: Sequence[Export]) -> str:
    return exports[-1].name if exports[-1].platform == "unknown" else exports[-1].platform


def _passed_over(exports: Sequence[Export], period: Period, today: date) -> list[str]:
    return [
        f"{export.name} runs to {export.period.end}, but it is partial, so a fuller export sets the period"
        for export in exports
        if export.partial and period.end < min(export.period.end, today - timedelta(1))
    ]


def _usable(
    attached: Sequence[Export],
    others: Sequence[Export],
    asked: Period | None,
    today: date,
    as_of: date | None,
) -> tuple[list[Export], list[str]]:
    """The exports that can be reported on, cut to the as-of date, and notes on the rest."""
    notes, usable = [], []
    for export in [*others, *attached]:
        if export.period == UNDATED:
            if export in attached and not (as_of or asked):
                usable.append(export)
            else:
                notes.append(f"{export.name} gives no dates, so it is not used; export a date range, by day")
        elif cut := _until(export, as_of or max(today, *(line.period.end for line in export.lines))):
            usable.append(cut)
        elif export in attached:
            notes.append(f"{export.name} reaches past the as-of date; export by day")
    return usable, notes


def _total_spend(reports: list[AccountReport]) -> dict[str, float]:
    one_period = len({each.period for each in reports}) == 1
    distinct = len(reports) == 1 or all(each.platform != "unknown" for each in reports)
    if not (one_period and distinct and all(each.currency for each in reports)):
        return {}
    spend: dict[str, float] = defaultdict(float)
    for each in reports:
        spend[each.currency] += each.total.now.spend
    return {code: round(amount, 2) for code, amount in spend.items()}


def _until(export: Export, day: date) -> Export | None:
    """Neither its dates nor its total may tell of what came later."""
    if export.period.end <= day:
        return export
    lines = [line for line in export.lines if line.period.end <= day]
    end = day if export.daily else max((line.period.end for line in lines), default=day)
    return (
        replace(export, period=Period(export.period.start, end), lines=lines, stated_spend=None)
        if lines
        else None
    )
