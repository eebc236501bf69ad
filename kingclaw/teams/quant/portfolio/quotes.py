"""The quotes that the portfolio is valued at. They change every minute, so they are kept beside the log."""

from collections.abc import Collection, Iterable, Mapping
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING

from kingclaw.lib.web.archive import Archive
from kingclaw.lib.web.throttle import Throttle
from kingclaw.sdk import EventLog, Settings, TeamContext
from kingclaw.teams.quant.market.quote import Quote, is_current, is_rate, is_within
from kingclaw.teams.quant.market.sessions import Session, market_of, session
from kingclaw.teams.quant.portfolio.intents import commit_intent

if TYPE_CHECKING:
    from kingclaw.teams.quant.sources.prices.sources import Source
    from kingclaw.teams.quant.sources.quotes import Answers

__all__ = ["Quote", "Session", "is_current", "last_quotes", "next_session", "refresh_quotes", "session"]

_SERIES = "team-quotes"  # so named, only the CEO service can write it
_ONE_SHEET = date(2000, 1, 1)
_FRESH = timedelta(minutes=1)
_FRESH_RATE = timedelta(hours=4)


async def last_quotes(log: EventLog, symbols: Iterable[str]) -> dict[str, Quote]:
    """What is stored, however old. It asks no source, and any login may call it."""
    sheets = await Archive(log.database).read(_SERIES, Quote, [*symbols], _ONE_SHEET, _ONE_SHEET, date.max)
    return {symbol: item.value for symbol, item in sheets.get(_ONE_SHEET, {}).items()}


async def store_quotes(log: EventLog, quotes: Mapping[str, Quote]) -> None:
    await Archive(log.database).keep(_SERIES, _ONE_SHEET, quotes, _ONE_SHEET, _ONE_SHEET)


async def refresh_quotes(context: TeamContext, symbols: Iterable[str]) -> dict[str, Quote]:
    """Asks for those that are not fresh. If a source fails, the old quote stands: see `is_current`."""
    from kingclaw.teams.quant.sources import mis, quotes
    from kingclaw.teams.quant.sources.prices import yahoo

    known = await last_quotes(context.log, symbols := [*symbols])
    due = [symbol for symbol in symbols if not is_fresh(known.get(symbol), context.now)]
    for source, batch in quotes.by_source(due).items():
        answers = await ask_source(context, source, batch, known)
        if answers.failure and source is mis.SOURCE:
            await ask_source(context, yahoo.SOURCE, batch, known)
    return await last_quotes(context.log, symbols) if due else known


def is_fresh(quote: Quote | None, now: datetime) -> bool:
    if quote is None or not is_current(quote, now):
        return False
    return is_within(quote, _FRESH_RATE if is_rate(quote.symbol) else _FRESH, now)


async def ask_source(
    context: TeamContext, source: "Source", symbols: Collection[str], known: Mapping[str, Quote]
) -> "Answers":
    """Stores what is newer than `known`. The oldest are asked for first, in case time runs out."""
    from kingclaw.teams.quant.sources import quotes

    await commit_intent(context, "quotes", symbols)
    now, throttle = context.now, Throttle(context.log.database)
    holidays = await quotes.holidays_for(symbols, known, throttle, context.settings, now)
    in_turn = sorted(symbols, key=lambda symbol: known[symbol].at.timestamp() if symbol in known else 0)
    answers = await quotes.ask(
        quotes.wire_to(source, throttle, context.settings), in_turn, known, holidays, now
    )
    newer = {
        symbol: quote
        for symbol, quote in answers.quotes.items()
        if symbol not in known or not quote.at < known[symbol].at <= now
    }
    if newer:
        await store_quotes(context.log, newer)
    return answers


async def next_session(log: EventLog, settings: Settings, symbol: str, moment: datetime) -> Session:
    """The one that is open at `moment`, or else the next. It may ask Taiwan's exchange for its holidays."""
    from kingclaw.teams.quant.sources.quotes import holidays_near

    in_taiwan = market_of(symbol) == "taiwan"
    holidays = await holidays_near(Throttle(log.database), settings, moment) if in_taiwan else ()
    return session(symbol, moment, holidays)
