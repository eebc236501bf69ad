"""The requests that change the ledger, or bring its prices up to date."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Annotated

import msgspec

from kingclaw.sdk import BadInput, ChairmanRequest, Company, EventLog, TeamContext, TeamRequest, Words
from kingclaw.teams.quant.portfolio import closes
from kingclaw.teams.quant.portfolio.check import broken
from kingclaw.teams.quant.portfolio.events import Entry, EntryBooked, Fill, Opening
from kingclaw.teams.quant.portfolio.ledger import Booking, book
from kingclaw.teams.quant.portfolio.limits.wording import describe as describe_breach
from kingclaw.teams.quant.portfolio.quotes import Quote, ask_source, is_current, last_quotes, refresh_quotes
from kingclaw.teams.quant.portfolio.state import Portfolio
from kingclaw.teams.quant.portfolio.stream import STREAM, portfolio_of, read_portfolio
from kingclaw.teams.quant.portfolio.valuation import day_of, quoted_symbols
from kingclaw.teams.quant.portfolio.wording import entry_lines, number
from proto.base import Record
from proto.events import Event

_QUOTE_SECONDS = 4.0  # he is waiting, and the network may be away
_MOST_LISTED = 10
_SLIGHT = Decimal("0.001")  # as much as a fee moves a fraction
_FAR, _NEAR_IN_TIME = Decimal("1.25"), timedelta(5)


class BookEntries(TeamRequest, frozen=True, kw_only=True):
    """All or none are booked. With `verify`, a new symbol is refused if its source does not know it."""

    entries: tuple[Entry, ...]
    verify: bool = False


class Booked(Record, frozen=True, omit_defaults=False):
    """The ids of the entries that were new, and of those that were there already."""

    booked: tuple[str, ...]
    repeated: tuple[str, ...]
    warnings: tuple[str, ...]


class Refresh(TeamRequest, frozen=True, kw_only=True):
    """Asks for quotes, and then for daily closes for at most `seconds`."""

    seconds: Annotated[float, msgspec.Meta(ge=0, le=20)] = 0


class Refreshed(Record, frozen=True, omit_defaults=False):
    due: tuple[str, ...]  # the symbols whose closes are still not up to date


async def _book(request: BookEntries, context: TeamContext) -> Booked:
    words, today = context.company.words, context.now.astimezone(context.company.zone).date()
    before = await read_portfolio(context.log)
    booking = book(before, request.entries, today, words)
    if request.verify:
        await _verify(context, {*_symbols(booking.entries)} - {*_symbols(before.in_force)})

    def decide(events: list[Event]) -> list[EntryBooked]:
        nonlocal before, booking
        before = portfolio_of(events)
        booking = book(before, request.entries, today, words)
        return booking.events

    appended = await context.change(STREAM, decide)
    booked = dict.fromkeys(body.entry.id for body in appended if isinstance(body, EntryBooked))
    quotes = await last_quotes(context.log, [*quoted_symbols(booking.portfolio), *_symbols(booking.entries)])
    warnings = [*booking.warnings, *warnings_at(before, booking, quotes, context.now, words)]
    return Booked((*booked,), tuple(each for each in booking.repeated if each not in booked), (*warnings,))


def _symbols(entries: Sequence[Entry]) -> list[str]:
    return [entry.symbol for entry in entries if isinstance(entry, Fill | Opening)]


async def _verify(context: TeamContext, symbols: set[str]) -> None:
    """A source that cannot be reached refuses nothing."""
    from kingclaw.teams.quant.sources.quotes import by_source

    unquoted = symbols - (await last_quotes(context.log, symbols)).keys()
    with suppress(TimeoutError):
        async with asyncio.timeout(_QUOTE_SECONDS):
            for source, batch in by_source(sorted(unquoted)).items():
                if unknown := (await ask_source(context, source, batch, {})).unknown:
                    raise BadInput(
                        context.company.words("ledger.unlisted", symbol=min(unknown), source=source.name)
                    )


def warnings_at(
    before: Portfolio, booking: Booking, quotes: Mapping[str, Quote], now: datetime, words: Words
) -> Iterator[str]:
    """Those that need prices: a fill far from the quote, and a limit that is now broken, or by more."""
    for entry in booking.entries:
        if isinstance(entry, Fill) and (quote := quotes.get(entry.symbol)):
            is_near = abs(entry.day - day_of(quote)) <= _NEAR_IN_TIME
            if is_near and not 1 / _FAR < entry.price / quote.price < _FAR:
                yield words("ledger.far_price", symbol=entry.symbol, quote=number(quote.price))
    earlier = {(each.rule, each.symbol): each.value or 0 for each in broken(before, quotes, now)}
    for breach in broken(booking.portfolio, quotes, now):
        is_new = (was := earlier.get((breach.rule, breach.symbol))) is None
        shares = (abs(each.shares(breach.symbol)) for each in (before, booking.portfolio))
        has_grown = (
            next(shares) < next(shares) if breach.symbol else (breach.value or 0) > (was or 0) + _SLIGHT
        )
        if is_new or has_grown:
            yield describe_breach(breach, words)


def booked_lines(reply: Booked, portfolio: Portfolio, words: Words) -> list[str]:
    lines = [words("holdings.booked", count=len(reply.booked))] if reply.booked else []
    for each in reply.booked[:_MOST_LISTED]:
        lines += entry_lines(portfolio.entry(each), portfolio, words)
    if len(reply.booked) > _MOST_LISTED:
        lines.append(words("holdings.more", count=len(reply.booked) - _MOST_LISTED))
    if reply.repeated or not reply.booked:
        lines.append(words("holdings.repeated", count=len(reply.repeated)))
    return lines


async def _done(reply: Booked, log: EventLog, company: Company) -> str:
    lines = booked_lines(reply, await read_portfolio(log), company.words)
    return "\n".join([*lines, *(f"⚠️ {each}" for each in reply.warnings[:_MOST_LISTED])])


async def _refresh(request: Refresh, context: TeamContext) -> Refreshed:
    symbols = quoted_symbols(await read_portfolio(context.log))
    with suppress(TimeoutError):
        async with asyncio.timeout(_QUOTE_SECONDS):
            await refresh_quotes(context, symbols)
    quotes = await last_quotes(context.log, symbols)
    is_offline = symbols and not any(is_current(quote, context.now) for quote in quotes.values())
    await closes.record_closes(context, quotes, 0 if is_offline else request.seconds)
    return Refreshed((*closes.due(await read_portfolio(context.log), context.now),))


BOOK = ChairmanRequest("portfolio_book", BookEntries, Booked, _book, done=_done)
REFRESH = ChairmanRequest("portfolio_refresh", Refresh, Refreshed, _refresh)
