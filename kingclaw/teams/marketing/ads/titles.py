"""What the lines above an export's header say of it."""

import re
from datetime import date

from kingclaw.errors import BadInput
from kingclaw.lib.tables import Cell, Row, heading, is_time, read_times
from kingclaw.teams.marketing.ads.lines import UNDATED, Period, Platform

_SHOP = ("shopname", "賣場名稱")
_TAIWAN = re.compile(r"(蝦皮|shopee) ?([台臺]灣|taiwan)", re.I)


def titled_period(titles: list[Row], platform: Platform) -> Period:
    """Google writes `June 1, 2024 - June 30, 2024`, and Shopee `期間,2024/06/01 - 2024/06/30`."""
    for row in titles:
        text = re.sub(r"^[^\d:：]*[:：],? *", "", ", ".join(filter(None, row.cells)))
        for written in (text, *row.cells):
            ends = [end.strip() for end in re.split(r"\s-\s|\sto\s|[–—~～至]", written)]
            if platform == "Shopee":  # it puts the day first wherever it does not put the year first
                ends = [re.sub(r"^(\d\d)/(\d\d)/(\d{4})", r"\3-\2-\1", end) for end in ends]
            if len(ends) == 2 and all(map(is_time, ends)):
                start, end = read_times([Cell(row.line, "date", end) for end in ends])
                return period_on(row, start.date(), end.date())
    return UNDATED


def period_on(row: Row, start: date, end: date) -> Period:
    if end < start:
        raise BadInput(f"line {row.line}: the period ends on {end}, before it starts")
    return Period(start, end)


def titled_account(titles: list[Row]) -> str:
    return next((row[1][:200] for row in titles if heading(row[0]) in _SHOP), "")


def titled_currency(titles: list[Row]) -> str:
    """Shopee names no currency, but each of its sites has only one."""
    return "TWD" if any(_TAIWAN.search(row[0]) for row in titles) else ""
