"""Quotes of both Taiwanese exchanges during the session, from TWSE's market information system."""

import re
from collections.abc import Collection, Mapping, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import msgspec
from msgspec.structs import replace

from kingclaw.lib.web.inquiry import plain
from kingclaw.lib.web.throttle import SourceError
from kingclaw.teams.quant.market.calendars import CALENDARS
from kingclaw.teams.quant.market.quote import SETTLING, Quote
from kingclaw.teams.quant.market.sessions import last_opened
from kingclaw.teams.quant.sources.prices import twse
from kingclaw.teams.quant.sources.prices.sources import Source, Wire

SOURCE = Source("TWSE MIS", "mis.twse.com.tw", twse.SOURCE.gap, twse.SOURCE.read)
BATCH = 50
PULSE = "0050.TW"  # it trades all the time, so it shows whether the feed is alive

_INDICES = {"^TWII": "tse_t00.tw", "^TWOII": "otc_o00.tw"}
_ZONE = ZoneInfo(CALENDARS["taiwan"].timezone)


class _Row(msgspec.Struct):
    """What is unknown is "-". A code that the board lacks gets a row without one."""

    code: str = msgspec.field(name="c", default="")
    board: str = msgspec.field(name="ex", default="")
    name: str = msgspec.field(name="n", default="")
    day: str = msgspec.field(name="d", default="")
    time: str = msgspec.field(name="t", default="")
    trade: str = msgspec.field(name="z", default="")  # only if the last five seconds ended with one
    low: str = msgspec.field(name="l", default="")
    high: str = msgspec.field(name="h", default="")
    before: str = msgspec.field(name="y", default="")
    bids: str = msgspec.field(name="b", default="")
    asks: str = msgspec.field(name="a", default="")
    trial: str = msgspec.field(name="ts", default="")  # "1" while an auction only tries its match

    @property
    def at(self) -> datetime:
        return datetime.strptime(f"{self.day} {self.time}", "%Y%m%d %H:%M:%S").replace(tzinfo=_ZONE)


class _Reply(msgspec.Struct):
    rtcode: str
    rtmessage: str = ""
    rows: list[_Row] = msgspec.field(name="msgArray", default_factory=list)


async def read_quotes(
    wire: Wire, symbols: Sequence[str], known: Mapping[str, Quote], holidays: Collection[date], now: datetime
) -> dict[str, Quote]:
    """With PULSE's. A symbol that is unknown or suspended is left out."""
    wanted = [*{_channel(symbol): symbol for symbol in (PULSE, *symbols)}.items()]
    rows: dict[str, _Row] = {}
    for start in range(0, len(wanted), BATCH):
        rows |= await _ask(wire, dict(wanted[start : start + BATCH]))
    try:
        times = {symbol: row.at for symbol, row in rows.items()}
    except ValueError as error:
        raise wire.unreadable(error) from None
    if not times:
        raise wire.unreadable("it has no rows")
    # A thin share's row is old because nothing has happened to it, so the newest row dates them all.
    newest = min(max(times.values()), now)
    last = last_opened(PULSE, newest, holidays)
    is_final = newest >= last.closes and now >= last.closes + SETTLING
    at = last.closes if is_final else min(newest, last.closes - timedelta(seconds=1))
    quotes = {}
    for symbol, row in rows.items():
        quote = _quote(symbol, row, at, known.get(symbol))
        if quote and times[symbol].date() >= last.day:
            quotes[symbol] = quote
    return quotes


async def _ask(wire: Wire, symbols: Mapping[str, str]) -> dict[str, _Row]:
    reply = await wire.get("/stock/api/getStockInfo.jsp", _Reply, ex_ch="|".join(symbols), json=1, delay=0)
    if reply.rtcode != "0000":
        raise SourceError(f"{SOURCE.name} refused the request ({plain(reply.rtmessage, 100)})")
    rows = {f"{row.board}_{row.code}.tw": row for row in reply.rows if row.day and row.time}
    return {symbol: rows[channel] for channel, symbol in symbols.items() if channel in rows}


def _channel(symbol: str) -> str:
    code, _, suffix = symbol.partition(".")
    return _INDICES.get(symbol) or f"{'otc' if suffix == 'TWO' else 'tse'}_{code}.tw"


def _quote(symbol: str, row: _Row, at: datetime, known: Quote | None) -> Quote | None:
    low, high, bid, ask = map(_price, (row.low, row.high, row.bids, row.asks))
    is_trial = row.trial == "1"
    price = None if is_trial else _price(row.trade)
    if not (price or low or bid or ask):
        return None
    if not (last := price or _price(row.before) or low):
        return None
    quote = Quote(symbol, last, at, SOURCE.name, low, high, plain(row.name, 40))
    if price or not (low and high):
        return quote
    # With no last trade, the price before moves only as far as the book and the range force it.
    guess = known.price if known and known.at.astimezone(_ZONE).date() == at.date() else last
    if not is_trial:
        guess = min(max(guess, bid or guess), ask or high)
    return replace(quote, price=min(max(guess, low), high))


def _price(text: str) -> Decimal | None:
    """The first of a list such as `79.3000_79.2000_`. Orders at market stand in it as 0."""
    prices = (each for each in text.split("_") if re.fullmatch(r"\d{1,9}(\.\d{1,6})?", each, re.ASCII))
    return next((Decimal(f"{Decimal(each).normalize():f}") for each in prices if Decimal(each)), None)
