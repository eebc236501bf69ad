"""The Taiwan Stock Exchange (上市): its daily report, its index and its lists of corporate actions."""

import re
from datetime import date
from functools import partial

from kingclaw.teams.quant.sources.prices.action_lists import ActionList
from kingclaw.teams.quant.sources.prices.history import History, confirm
from kingclaw.teams.quant.sources.prices.months import read_bars, read_months
from kingclaw.teams.quant.sources.prices.reports import get_report
from kingclaw.teams.quant.sources.prices.sources import Source, Wire

INDEX = "^TWII"
_DAY = "%Y%m%d"
LISTS = (
    ActionList("capital_reduction", "/rwd/zh/reducation/TWTAUU", _DAY, date(2011, 1, 1), "companies"),
    ActionList("split", "/rwd/zh/change/TWTB8U", _DAY, date(2020, 1, 1), "companies"),
    ActionList("split", "/rwd/zh/split/TWTCAU", _DAY, date(2020, 1, 1), "funds"),
    ActionList("dividend", "/rwd/zh/exRight/TWT49U", _DAY, date(2003, 5, 5), "all"),
)


async def ask_month(wire: Wire, symbol: str, month: date) -> History:
    if symbol == INDEX:
        report = await get_report(wire, "/rwd/zh/TAIEX/MI_5MINS_HIST", date=month.strftime(_DAY))
        bars = read_bars(wire, report, month, has_volume=False)
        return History("發行量加權股價指數" if bars else "", bars)
    code = symbol.removesuffix(".TW")
    report = await get_report(wire, "/rwd/zh/afterTrading/STOCK_DAY", date=month.strftime(_DAY), stockNo=code)
    if not (report.title or report.rows):
        return History("", [])
    if not (title := re.fullmatch(r"\d+年\d+月 (\w+) +(.+?)\s*各日成交資訊", (report.title or "").strip())):
        raise wire.unreadable(f"its title is {str(report.title)[:80]!r}")
    confirm(SOURCE.name, symbol=(title[1], code))
    return History(title[2][:200], read_bars(wire, report, month, has_volume=True))


# More than three requests in five seconds gets an address banned.
SOURCE = Source("TWSE", "www.twse.com.tw", 2.0, partial(read_months, ask_month))
