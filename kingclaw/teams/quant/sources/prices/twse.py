"""The Taiwan Stock Exchange's daily report, a month to a request. Prices are as they traded."""

import re
from datetime import date, timedelta
from functools import partial

import msgspec

from kingclaw.errors import BadInput
from kingclaw.lib.tables import Row, Table
from kingclaw.lib.web.throttle import SourceError
from kingclaw.teams.quant.market.bars import Bar
from kingclaw.teams.quant.market.prices import NoPrices, read_rows
from kingclaw.teams.quant.sources.prices.history import History, Wanted, confirm
from kingclaw.teams.quant.sources.prices.sources import Source, Wire

MONTHS = 24
_FIRST_MONTH = date(2010, 1, 1)
_NO_DATA = "沒有符合條件的資料"
_KEEP_SECONDS = 30 * 86_400


class _Reply(msgspec.Struct):
    stat: str
    title: str = ""
    fields: list[str] = []
    data: list[list[str]] = []


async def _read(wire: Wire, wanted: Wanted) -> History:
    code = wanted.instrument.symbol.removesuffix(".TW")
    month, name = wanted.end.replace(day=1), ""
    bars: list[Bar] = []
    for back in range(MONTHS):
        if month < _FIRST_MONTH:
            break
        ask = partial(_month, wire, code, month)
        # The newest month may still grow.
        packed = await (wire.cached(f"{code} {month:%Y-%m}", _KEEP_SECONDS, ask) if back else ask())
        part = msgspec.msgpack.decode(packed, type=History)
        if back and not part.name:  # it was not listed yet
            break
        name = name or part.name
        bars += part.bars
        if back == 1:  # spare the other requests if the reply is stale
            wanted.check(History(name, bars), SOURCE.name)
        month = (month - timedelta(1)).replace(day=1)
    return History(name, bars)


async def _month(wire: Wire, code: str, month: date) -> bytes:
    reply = await wire.get(
        "/rwd/zh/afterTrading/STOCK_DAY", _Reply, date=f"{month:%Y%m%d}", stockNo=code, response="json"
    )
    if _NO_DATA in reply.stat:
        return msgspec.msgpack.encode(History("", []))
    if reply.stat != "OK":
        raise SourceError(f"{SOURCE.name} refused the request ({reply.stat[:200]})")
    if not (title := re.fullmatch(r"\d+年\d+月 (\w+) +(.+?)\s*各日成交資訊", reply.title.strip())):
        raise wire.unreadable(f"its title is {reply.title[:80]!r}")
    confirm(SOURCE.name, symbol=(title[1], code))
    rows = [Row(line, [c.strip() for c in row]) for line, row in enumerate([reply.fields, *reply.data], 1)]
    try:
        prices = read_rows(Table(rows)).prices
    except NoPrices:
        return msgspec.msgpack.encode(History(title[2], []))
    except BadInput as error:
        raise wire.unreadable(error) from None
    bars = [*prices.bars, *(Bar(day.isoformat(), 0, 0, 0, 0, 0) for day in prices.dropped_days)]
    if any(bar.day.replace(day=1) != month for bar in bars):
        raise wire.unreadable(f"it is for another month than {month:%Y-%m}")
    return msgspec.msgpack.encode(History(title[2], bars))


# More than three requests in five seconds gets an address banned.
SOURCE = Source("TWSE", "www.twse.com.tw", 2.0, _read)
