"""What a symbol stands for, decided from its spelling alone."""

import re
import unicodedata
from datetime import date, datetime, time
from typing import Literal

import msgspec

from kingclaw.errors import BadInput
from kingclaw.teams.quant.market.calendars import CALENDARS
from kingclaw.teams.quant.market.costs import Costs, costs_for
from kingclaw.teams.quant.market.lookalikes import is_lookalike, refusal

Market = Literal["taiwan", "us", "crypto", "other"]

_INDICES: dict[str, Market] = {
    **dict.fromkeys(("^TWII", "^TWOII"), "taiwan"),
    **dict.fromkeys(("^GSPC", "^IXIC", "^NDX", "^DJI", "^SOX", "^RUT"), "us"),
}
# Bare, each of these could as well be a US ticker, and several are.
_COINS = "BTC|ETH|SOL|XRP|BNB|ADA|DOGE|TRX|LTC|BCH|LINK|DOT|AVAX|SUI|TON|XLM|SHIB|UNI|ATOM|NEAR|USDT|USDC"
_STABLE = "USDT|USDC|FDUSD"
_FIAT = "USD|EUR|GBP|TWD|JPY|CHF|CAD|AUD|NZD|CNY|CNH|HKD|SGD|KRW|XAU|XAG"
_PAIRS = (
    rf"(?!(?:{_FIAT})[-/](?:{_FIAT})$)([A-Z0-9]+)[-/]({_STABLE}|{_FIAT}|BTC|ETH)",
    rf"({_COINS})({_STABLE}|{_FIAT}|BTC|ETH)",
    rf"([A-Z0-9]{{2,}}?)({_STABLE})",
)
# TradingView's prefixes, as suffixes.
_PREFIXES = {"TWSE": ".TW", "TPEX": ".TWO", "NASDAQ": ".US", "NYSE": ".US", "AMEX": ".US"}
_PREFIXES |= {"BINANCE": "", "COINBASE": ""}
_SHORTING = {
    "taiwan": "A short sale needs a margin account and shares to borrow, and must be covered before "
    "shareholders' meetings and ex-dividend dates. Borrowing fees are not counted.",
    "us": "A short sale needs a margin account and shares to borrow. Borrowing fees are not counted.",
    "crypto": "This is a spot pair, which cannot be sold short.",
    "other": "The market is unknown, so shorting is assumed to be possible and free.",
    "index": "An index cannot be traded. Either side needs a future or a fund, at prices of its own.",
}


class Instrument(msgspec.Struct, frozen=True):
    """`symbol` is the one spelling of it. `currency` is empty if unknown. Crypto closes at `time.max`."""

    symbol: str
    market: Market
    currency: str
    timezone: str
    bars_per_year: int
    costs: Costs
    can_short: bool
    short_note: str
    closes_at: time
    weekends: bool

    @property
    def is_index(self) -> bool:
        return self.symbol.startswith("^")

    @property
    def is_taiwanese_fund(self) -> bool:
        return self.market == "taiwan" and self.symbol.startswith("00")

    @property
    def trading_days(self) -> int | None:
        """In a year. None if its market is unknown, so that they are counted from the bars."""
        return None if self.market == "other" else self.bars_per_year

    def last_closed_day(self, now: datetime) -> date:
        """The latest day whose bar is final at `now`, which has a zone. It may have been a holiday."""
        return CALENDARS[self.market].last_closed_day(now)


def resolve(symbol: str) -> Instrument:
    """BadInput if it is no symbol, or could be two instruments. Any other name is of the market `other`."""
    symbol, market, currency = _identify(parse_symbol(symbol))
    calendar = CALENDARS[market]
    return Instrument(
        symbol=symbol,
        market=market,
        currency=currency,
        timezone=calendar.timezone,
        bars_per_year=calendar.bars_per_year,
        costs=costs_for(symbol),
        can_short=market != "crypto",
        short_note=_SHORTING["index" if symbol.startswith("^") else market],
        closes_at=calendar.closes_at,
        weekends=calendar.weekends,
    )


def parse_symbol(typed: str) -> str:
    symbol = unicodedata.normalize("NFKC", typed).strip().upper()
    if not re.fullmatch(r"\^?\w[\w.=/:&-]{0,31}", symbol):
        raise BadInput(f"{typed[:40]!r} is not a symbol; write it like 2330.TW, AAPL or BTC-USD")
    if re.fullmatch(r"\d{4,6}[A-Z]?", symbol):
        raise BadInput(f"{symbol} names no market, and costs depend on it; write {symbol}.TW or {symbol}.TWO")
    return symbol


def _identify(symbol: str) -> tuple[str, Market, str]:
    exchange, _, rest = symbol.partition(":")
    if rest and exchange in _PREFIXES:
        symbol = rest + _PREFIXES[exchange]
    if re.fullmatch(_COINS, symbol):
        raise BadInput(
            f"{symbol} could be a coin or a US ticker; write {symbol}-USD or {symbol}-USDT for the coin, "
            f"or {symbol}.US for the share or fund"
        )
    if is_lookalike(symbol):
        raise refusal(symbol)
    if market := _INDICES.get(symbol):
        return symbol, market, "TWD" if market == "taiwan" else "USD"
    if re.fullmatch(r"\w+\.TWO?", symbol):
        # An ETF whose code ends in K, M, S or C trades in some foreign currency.
        return symbol, "taiwan", "" if re.match(r"00\d{3}[KMSC]", symbol) else "TWD"
    for pattern in _PAIRS:
        if pair := re.fullmatch(pattern, symbol):
            return f"{pair[1]}-{pair[2]}", "crypto", pair[2]
    if share := re.fullmatch(r"([A-Z]{1,5})(?:[-./]([ABC])|-(P[A-Z]?))?(?:\.US)?", symbol):
        ticker = "-".join(filter(None, share.groups()))
        is_doubtful = re.fullmatch(_COINS, ticker) or is_lookalike(ticker)
        return f"{ticker}.US" if is_doubtful else ticker, "us", "USD"
    return symbol, "other", ""
