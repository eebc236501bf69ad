"""The portfolio, as the pure fold of its one stream."""

from collections.abc import Iterable, Mapping
from datetime import date
from decimal import Decimal
from functools import cached_property, reduce

import msgspec
from msgspec.structs import replace

from kingclaw.teams.quant.portfolio.events import ZERO, ClosesRecorded, Entry, EntryBooked, Fill, Reversal
from kingclaw.teams.quant.portfolio.holdings import Accounts, Holding, in_force
from kingclaw.teams.quant.portfolio.limits import Limits, Order
from kingclaw.teams.quant.portfolio.limits import evolve as evolve_limits
from kingclaw.teams.quant.portfolio.tickets.state import Live, with_fills
from kingclaw.teams.quant.portfolio.tickets.state import evolve as evolve_live
from proto.events import Body


class Portfolio(msgspec.Struct, frozen=True, dict=True):
    """`entries` are all that were booked, in that order. Cash and holdings are worked out from them."""

    entries: tuple[Entry, ...] = ()
    closes: Mapping[str, Mapping[date, Decimal]] = {}
    benchmark: Mapping[date, Decimal] = {}
    limits: Limits = Limits()
    live: Live = Live()

    @cached_property
    def in_force(self) -> list[Entry]:
        return in_force(self.entries)

    @cached_property
    def numbers(self) -> dict[str, int]:
        """By id. He names an entry by its number, which never changes."""
        return {entry.id: number for number, entry in enumerate(self.entries, 1)}

    @cached_property
    def accounts(self) -> Accounts:
        return Accounts(self.in_force)

    @property
    def cash(self) -> Mapping[str, Decimal]:
        return self.accounts.cash

    @property
    def holdings(self) -> Mapping[str, Holding]:
        return self.accounts.holdings

    def shares(self, symbol: str) -> Decimal:
        """Negative for a short."""
        return self.accounts.shares(symbol)

    @cached_property
    def reversed(self) -> set[str]:
        return {entry.of for entry in self.entries if isinstance(entry, Reversal)}

    def entry(self, id_: str) -> Entry:
        return self.entries[self.numbers[id_] - 1]

    def entries_of(self, typed: str) -> list[Entry]:
        """Those of a symbol, or of its bare code. All of them if none is named."""
        wanted = typed.strip().upper()
        symbols = ((entry, getattr(entry, "symbol", "")) for entry in self.entries)
        return [entry for entry, symbol in symbols if wanted in ("", symbol, symbol.partition(".")[0])]

    def open_orders(self) -> list[Order]:
        return self.live.open_orders()

    def fills_of(self, ticket: str) -> list[Fill]:
        return [entry for entry in self.in_force if isinstance(entry, Fill) and entry.ticket == ticket]

    def filled(self, ticket: str) -> Decimal:
        return sum((fill.shares for fill in self.fills_of(ticket)), ZERO)


def with_entries(portfolio: Portfolio, *new: Entry) -> Portfolio:
    entries, live = (*portfolio.entries, *new), portfolio.live
    if any(isinstance(entry, Reversal) or (isinstance(entry, Fill) and entry.ticket) for entry in new):
        live = with_fills(live, [entry for entry in in_force(entries) if isinstance(entry, Fill)])
    return replace(portfolio, entries=entries, live=live)


def evolve(portfolio: Portfolio, body: Body | None) -> Portfolio:
    match body:
        case EntryBooked():
            return with_entries(portfolio, body.entry)
        case ClosesRecorded():
            known = portfolio.closes
            closes = {symbol: {**known.get(symbol, {}), **days} for symbol, days in body.closes.items()}
            return replace(
                portfolio, closes={**known, **closes}, benchmark={**portfolio.benchmark, **body.benchmark}
            )
    return replace(
        portfolio, limits=evolve_limits(portfolio.limits, body), live=evolve_live(portfolio.live, body)
    )


def fold(bodies: Iterable[Body | None]) -> Portfolio:
    return reduce(evolve, bodies, Portfolio())
