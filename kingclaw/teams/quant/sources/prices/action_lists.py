"""An exchange's lists of corporate actions. Each covers the whole market, so all symbols share it."""

from collections.abc import Iterator
from datetime import date
from functools import partial
from typing import Literal, NamedTuple

from kingclaw.teams.quant.market.actions import ActionKind
from kingclaw.teams.quant.market.instruments import Instrument
from kingclaw.teams.quant.sources.prices.reports import Report, get_report, read_day, read_figure
from kingclaw.teams.quant.sources.prices.sources import Wire

_SPAN_YEARS = 5  # of dividends: some 6,000 rows
_DAY_SECONDS = 86_400
_FINISHED_SECONDS = 365 * _DAY_SECONDS
_COLUMNS = (
    "資料日期|除權息日期|恢復買賣日期",
    "(股票|證券|ETF)?代號",
    "除權息前收盤價|停止買賣前收盤價格|最後交易日之收盤價格",
    "除權息參考價|(減資)?恢復買賣(開始日?)?參考價格?",
)
_WITH_NEW_SHARES = "除權參考價"  # where a reduction comes with an issue of shares, trading resumes from this


class ActionList(NamedTuple):
    kind: ActionKind
    path: str
    day_format: str
    since: date  # TWSE refuses to be asked about earlier days
    of: Literal["all", "companies", "funds"]

    def covers(self, instrument: Instrument) -> bool:
        is_fund = instrument.is_taiwanese_fund
        return not instrument.is_index and self.of in ("all", "funds" if is_fund else "companies")

    def spans(self, first: date, last: date, closed: date) -> Iterator[tuple[date, date]]:
        """The requests that cover `first` to `last`, newest first. They are the same for every symbol."""
        end = closed
        while end >= max(first, self.since):
            start = max(self._start(end.year, closed.year), self.since)
            if start <= last:
                yield start, end
            end = date(start.year - 1, 12, 31)

    def _start(self, year: int, this_year: int) -> date:
        if self.kind != "dividend":  # a few dozen a year
            return self.since
        return date(year if year == this_year else year - (year - 1) % _SPAN_YEARS, 1, 1)


class Entry(NamedTuple):
    """`close` is the last before `day`, and `reference` is the price that `day` starts from."""

    day: date
    kind: ActionKind
    close: float
    reference: float


_Entries = dict[str, list[Entry]]  # by the security's code


async def read_span(wire: Wire, listed: ActionList, start: date, end: date, closed: date) -> _Entries:
    key = f"{listed.path} {start} {end}"

    async def ask() -> _Entries:
        first, last = (day.strftime(listed.day_format) for day in (start, end))
        report = await get_report(wire, listed.path, startDate=first, endDate=last)
        try:
            return _entries(report, listed.kind, start, end)
        except ValueError as error:
            raise wire.unreadable(error) from None

    read = partial(wire.cached, key, _DAY_SECONDS, _Entries, ask)
    if end < closed:
        # Past years never change. But years without one dividend are a slip, which must not be kept so long.
        read = partial(wire.cached, f"{key} finished", _FINISHED_SECONDS, _Entries, read, bool)
    return await wire.in_line(key, read)


def _entries(report: Report, kind: ActionKind, start: date, end: date) -> _Entries:
    entries: _Entries = {}
    columns = [*_COLUMNS, *[_WITH_NEW_SHARES] * (_WITH_NEW_SHARES in report.headings)]
    for day, code, *prices in report.columns(*columns):
        close, *references = map(read_figure, prices)
        entry = Entry(read_day(day), kind, close, references[-1] or references[0])
        if start <= entry.day <= end and entry.close and entry.reference:  # what is to come has no prices
            entries.setdefault(code, []).append(entry)
    return entries
