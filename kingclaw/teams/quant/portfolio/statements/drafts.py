"""Entries as they are put to him: tried on the ledger first, so that he is shown what would be kept."""

from collections.abc import Iterable, Sequence
from datetime import date

from kingclaw.lib.words import Words
from kingclaw.teams.quant.portfolio.events import Entry, Fill, Opening, Reversal
from kingclaw.teams.quant.portfolio.ledger import book
from kingclaw.teams.quant.portfolio.state import Portfolio
from kingclaw.teams.quant.portfolio.statements.directory import Directory
from kingclaw.teams.quant.portfolio.statements.request import ConfirmEntries


def known_symbols(portfolio: Portfolio) -> set[str]:
    return {entry.symbol for entry in portfolio.in_force if isinstance(entry, Fill | Opening)}


def draft(
    entries: Sequence[Entry],
    remarks: Iterable[str],
    directory: Directory,
    portfolio: Portfolio,
    today: date,
    words: Words,
) -> ConfirmEntries:
    booking = book(portfolio, entries, today, words)
    undone = {entry.of for entry in booking.entries if isinstance(entry, Reversal)}
    shown = [*booking.entries, *(entry for entry in portfolio.entries if entry.id in undone)]
    symbols = sorted({getattr(entry, "symbol", "") for entry in shown})
    return ConfirmEntries(
        entries=booking.entries,
        names={symbol: name for symbol in symbols if (name := directory.name_of(symbol))},
        remarks=tuple(dict.fromkeys(filter(None, [*remarks, *booking.warnings]))),
        seen=len(portfolio.entries),
    )
