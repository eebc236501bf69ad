"""Decides what may be booked. Pure. What really happened is booked, with a warning if it looks wrong."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from itertools import groupby

import msgspec
from msgspec.structs import asdict, replace

from kingclaw.errors import BadInput
from kingclaw.lib.words import Words
from kingclaw.teams.quant.portfolio.entries import new_id, prepare
from kingclaw.teams.quant.portfolio.events import (
    Balance,
    Dividend,
    Entry,
    EntryBooked,
    Fill,
    Opening,
    Reversal,
    Split,
    StockDividend,
    Stop,
)
from kingclaw.teams.quant.portfolio.fees import fee_and_tax
from kingclaw.teams.quant.portfolio.holdings import Accounts
from kingclaw.teams.quant.portfolio.state import Portfolio, with_entries
from kingclaw.teams.quant.portfolio.tickets.state import ticket_for
from kingclaw.teams.quant.portfolio.wording import describe, money, shares_text

__all__ = ["Booking", "book", "new_id", "prepare", "reversible"]

MOST_ENTRIES = 5000
# A repeat may come on another day, or with other costs. It may not be another trade.
_FACTS = ("symbol", "side", "shares", "price", "amount", "currency", "cost", "received", "new", "old")


class Booking(msgspec.Struct, frozen=True):
    """`entries` are the new ones, as they are kept. `repeated` are the ids of those booked before."""

    entries: tuple[Entry, ...]
    repeated: tuple[str, ...]
    warnings: tuple[str, ...]
    portfolio: Portfolio  # with them

    @property
    def events(self) -> list[EntryBooked]:
        return [*map(EntryBooked, self.entries)]


def book(portfolio: Portfolio, entries: Sequence[Entry], today: date, words: Words) -> Booking:
    """All of them, or BadInput and none."""
    if len(entries) > MOST_ENTRIES:
        raise BadInput(words("ledger.too_many", most=MOST_ENTRIES))
    by_id = {entry.id: entry for entry in portfolio.entries}
    known = Counter(entry.symbol for entry in portfolio.in_force if isinstance(entry, Fill | Opening))
    after, repeated = portfolio, []
    for given in entries:
        entry = prepare(given, today, words, +known)
        if earlier := by_id.get(entry.id):
            if _facts(earlier) != _facts(entry):
                raise BadInput(words("ledger.id_taken", id=entry.id, entry=describe(earlier, words)))
            repeated.append(entry.id)
            continue
        if entry.replaces and entry.replaces not in after.reversed:
            raise BadInput(words("ledger.not_reversed", id=entry.replaces[:40]))
        if isinstance(entry, Reversal):
            wrong = reversible(after, entry.of, words)
            known.subtract([wrong.symbol] if isinstance(wrong, Fill | Opening) else [])
            entry = replace(entry, of=wrong.id)
        elif isinstance(entry, Fill):
            entry = _on_ticket(after, entry, words)
        if isinstance(entry, Fill | Opening):
            known[entry.symbol] += 1
        by_id[entry.id], after = entry, with_entries(after, entry)
    new = after.entries[len(portfolio.entries) :]
    _check_history(after, {entry.id for entry in new}, words)
    warnings = dict.fromkeys([*_doubts(portfolio, new, words), *_cash_warnings(portfolio, after, new, words)])
    return Booking(new, tuple(repeated), tuple(warnings), after)


def _facts(entry: Entry) -> tuple[object, ...]:
    return type(entry), *map(asdict(entry).get, _FACTS)


def reversible(portfolio: Portfolio, named: str, words: Words) -> Entry:
    """By its id, or by its number written like #3."""
    names = ((entry, (entry.id, f"#{portfolio.numbers[entry.id]}")) for entry in portfolio.entries)
    entry = next((entry for entry, both in names if named in both), None)
    if entry is None:
        raise BadInput(words("ledger.no_entry", id=named[:40]))
    if isinstance(entry, Reversal) or entry.id in portfolio.reversed:
        key = "ledger.is_reversal" if isinstance(entry, Reversal) else "ledger.reversed_before"
        raise BadInput(words(key, number=portfolio.numbers[entry.id]))
    return entry


def _on_ticket(portfolio: Portfolio, fill: Fill, words: Words) -> Fill:
    """A trade that names no ticket fills the one that it fits, if any."""
    named = fill.ticket or ticket_for(portfolio.live, fill.symbol, fill.side, fill.shares, fill.day)
    if named is None:
        return fill
    ticket = portfolio.live.tickets.get(named)
    if ticket is None or (ticket.order.symbol, ticket.order.side) != (fill.symbol, fill.side):
        raise BadInput(words("ledger.no_ticket", ticket=named[:40]))
    goes_short = fill.side == "sell" and ticket.order.shares > ticket.order.held
    return replace(fill, ticket=named, short=fill.short or goes_short)


def _check_history(portfolio: Portfolio, new: set[str], words: Words) -> None:
    """The whole of it, since a reversal or a back-dated entry can take away what a later one needs."""
    accounts, currencies = Accounts(), dict[str, str]()
    for _, group in groupby(portfolio.in_force, lambda entry: entry.day):
        entries = list(group)
        # A day is judged as a whole: statements and corrections do not keep the order of its trades.
        unflagged = Accounts()
        unflagged.holdings = dict(accounts.holdings)
        for entry in entries:
            if fault := _fault(entry, accounts, currencies, is_new=entry.id in new):
                raise BadInput(words(f"ledger.{fault}", entry=describe(entry, words)))
            accounts.apply(entry)
            if not _is_plain_sale(entry) and not (isinstance(entry, Fill) and entry.short):
                unflagged.apply(entry)
        for sale in (entry for entry in entries if isinstance(entry, Fill) and _is_plain_sale(entry)):
            if sale.shares > (held := max(unflagged.shares(sale.symbol), Decimal(0))):
                key = "ledger.oversold" if sale.id in new else "ledger.oversold_later"
                shown = {"entry": describe(sale, words), "held": shares_text(sale.symbol, held, words)}
                raise BadInput(words(key, day=sale.day, number=portfolio.numbers[sale.id], **shown))
            unflagged.apply(sale)


def _is_plain_sale(entry: Entry) -> bool:
    return isinstance(entry, Fill) and entry.side == "sell" and not entry.short


def _fault(entry: Entry, accounts: Accounts, currencies: dict[str, str], *, is_new: bool) -> str | None:
    match entry:
        case Fill() | Opening() if currencies.setdefault(entry.symbol, entry.currency) != entry.currency:
            return "two_currencies"
        case Opening() if accounts.shares(entry.symbol) * (-1 if entry.short else 1) < 0:
            return "opposite"
        case Dividend() if is_new and entry.symbol not in currencies:  # it may be paid after the sale
            return "not_held"
        case Split() | StockDividend() | Stop() if is_new and not accounts.shares(entry.symbol):
            return "not_held"
    return None


def _doubts(before: Portfolio, new: Sequence[Entry], words: Words) -> Iterator[str]:
    undone = {entry.of for entry in new if isinstance(entry, Reversal)}
    kept = (entry for entry in before.in_force if entry.id not in undone)
    earlier = {(entry.day, _facts(entry)): entry for entry in kept}
    dividends = [entry for entry in earlier.values() if isinstance(entry, Dividend)]
    for entry in new:
        if (twin := earlier.get((entry.day, _facts(entry)))) and not isinstance(entry, Balance | Stop):
            yield words("ledger.twin", number=before.numbers[twin.id])
        elif isinstance(entry, Dividend) and (same := [*filter(entry.is_same_as, dividends)]):
            yield words("ledger.same_dividend", number=before.numbers[same[-1].id], day=same[-1].day)
        elif isinstance(entry, Opening) and before.shares(entry.symbol) and not undone:
            yield words("ledger.added_to", symbol=entry.symbol)
        if isinstance(entry, Fill):
            _, usual = fee_and_tax(entry.symbol, entry.side, entry.shares, entry.price)
            if not entry.tax and 0 < (entry.fee or 0) < usual:
                yield words("ledger.no_tax", tax=money(usual, entry.currency))


def _cash_warnings(before: Portfolio, after: Portfolio, new: Sequence[Entry], words: Words) -> Iterator[str]:
    balances = {entry.currency: entry for entry in before.in_force if isinstance(entry, Balance)}
    for entry in new:
        balance = None if isinstance(entry, Opening) else balances.get(getattr(entry, "currency", ""))
        if balance and entry.day < balance.day and balance.id not in after.reversed:
            yield words("ledger.before_balance", day=balance.day)
    for currency, cash in after.cash.items():
        if cash < min(before.cash.get(currency, 0), 0):
            yield words("ledger.overdrawn", cash=money(cash, currency))
