"""The Taipei Exchange (上櫃): its daily report, its index and its lists of corporate actions."""

from datetime import date
from functools import partial

from kingclaw.teams.quant.sources.prices.action_lists import ActionList
from kingclaw.teams.quant.sources.prices.history import History, confirm
from kingclaw.teams.quant.sources.prices.months import read_bars, read_months
from kingclaw.teams.quant.sources.prices.reports import get_report
from kingclaw.teams.quant.sources.prices.sources import Source, Wire

INDEX = "^TWOII"
_DAY = "%Y/%m/%d"
_SITE = "/www/zh-tw"
LISTS = (
    ActionList("capital_reduction", f"{_SITE}/bulletin/revivt", _DAY, date(2013, 1, 1), "companies"),
    ActionList("split", f"{_SITE}/bulletin/pvChgRslt", _DAY, date(2015, 1, 1), "companies"),
    ActionList("split", f"{_SITE}/bulletin/etfSplitRslt", _DAY, date(2020, 1, 1), "funds"),
    ActionList("split", f"{_SITE}/bulletin/etfRvsRslt", _DAY, date(2020, 1, 1), "funds"),
    ActionList("dividend", f"{_SITE}/bulletin/exDailyQ", _DAY, date(2008, 1, 1), "all"),
)


async def ask_month(wire: Wire, symbol: str, month: date) -> History:
    if symbol == INDEX:
        report = await get_report(wire, f"{_SITE}/indexInfo/inx", date=month.strftime(_DAY))
        bars = read_bars(wire, report, month, has_volume=False)
        return History("櫃買指數" if bars else "", bars)
    code = symbol.removesuffix(".TWO")
    report = await get_report(
        wire, f"{_SITE}/afterTrading/tradingStock", code=code, date=month.strftime(_DAY)
    )
    if not report.rows:
        return History("", [])
    confirm(SOURCE.name, symbol=(report.code, code))
    return History((report.name or code).strip()[:200], read_bars(wire, report, month, has_volume=True))


SOURCE = Source("TPEx", "www.tpex.org.tw", 2.0, partial(read_months, ask_month))
