"""Ad exports, for `data inspect` and for SQL."""

from datetime import date
from typing import Any

from kingclaw.lib.sql.files import plain_frame
from kingclaw.lib.sql.frame import Frame
from kingclaw.lib.tables import Table, only
from kingclaw.sdk import BadInput, Inspection
from kingclaw.teams.marketing.ads import reading as ads
from kingclaw.teams.marketing.ads.columns import LEVELS, find_header, holds_ads
from kingclaw.teams.marketing.ads.doubts import doubts
from kingclaw.teams.marketing.ads.figures import measure
from kingclaw.teams.marketing.ads.lines import ACCOUNT, UNDATED


def frame(table: Table, name: str, as_of: date | None) -> Frame | None:
    """An export's row of totals has no label, so only its own reader can find it."""
    if not holds_ads(table):
        return None
    try:
        reading = ads.read_rows(table, name)
    except BadInput:
        if find_header(table).columns.keys() & LEVELS:
            raise
        return None  # costs and clicks by day may be anyone's sheet
    is_dated = reading.account.columns.keys() & {"day", "end"}
    if as_of and reading.export.period.end > as_of and not is_dated:
        raise BadInput("it may reach past the as-of date; export by day")
    made = plain_frame(table, name, as_of, {row.line for row in reading.account.dropped})
    if reading.export.partial:
        made.notes.append("it is a partial ad export, so its sums are not the account's")
    return made


def inspect(tables: list[Table]) -> Inspection:
    reading = ads.read_rows(only(tables, holds_ads), "the file")
    export, total = reading.export, measure(reading.export.lines)
    spends = {
        currency: measure([line for line in export.lines if line.currency == currency]).spend
        for currency in sorted({line.currency for line in export.lines})
    }
    first, last = (None, None) if export.period == UNDATED else (export.period.start, export.period.end)
    named = [] if export.level == ACCOUNT else export.lines
    counts = {
        "campaigns": len({(line.account, line.campaign_id or line.campaign) for line in named}),
        "impressions": total.impressions,
        "clicks": total.clicks,
        "conversions": total.conversions,
    }
    value: dict[str, Any] = {
        "kind": "ads",
        "platform": export.platform,
        "first": first,
        "last": last,
        **counts,
    }
    value |= {"spend": total.spend if len(spends) == 1 else None, "by_currency": spends}
    facts = {
        "platform": export.platform != "unknown" and export.platform,
        "period": first and f"{first} – {last}",
        "spend": " + ".join(f"{amount:,.2f} {currency}".strip() for currency, amount in spends.items()),
        "stated_spend": export.stated_spend and f"{export.stated_spend:,.2f}",
        **{key: count is not None and f"{count:,}" for key, count in counts.items()},
    }
    value |= {"stated_spend": export.stated_spend, "partial": export.partial, "cpa": total.cpa}
    value["notes"] = notes = [*doubts(export)]
    facts |= {"partial" if export.partial else "notes": "; ".join(notes)}
    return Inspection(value, {key: str(text) for key, text in facts.items() if text}, reading.account)
