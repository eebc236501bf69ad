"""Which of a statement's entries the ledger has already: imported before, told in chat or reported. Pure."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal
from hashlib import sha256
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import asdict, replace

from kingclaw.teams.quant.portfolio.events import (
    ZERO,
    Dividend,
    Entry,
    Exchange,
    Fill,
    Opening,
    Reversal,
    StockDividend,
)
from kingclaw.teams.quant.portfolio.state import Portfolio

_IMPORTED = "statement:"
_IDENTITY = ("symbol", "side", "shares", "price", "amount", "currency", "cost")
# He rounds a price, and may tell of a trade after the weekend.
_ROUNDING, _LATE = Decimal("0.005"), timedelta(4)
_AVERAGING = Decimal("0.01")


@dataclass
class Matched:
    """`entries` are to be booked, in order. The rest say what became of the others."""

    entries: list[Entry] = field(default_factory=list)
    known: int = 0
    reversed_before: int = 0
    in_opening: int = 0
    on_opening_day: int = 0
    other_size: list[Opening] = field(default_factory=list)


class _Pair(NamedTuple):
    booked: list[Fill]
    rows: list[Fill]


def is_imported(entry: Entry) -> bool:
    return entry.id.startswith(_IMPORTED)


def with_ids(entries: Sequence[Entry]) -> list[Entry]:
    """An id comes from what happened, not from the file. A second fill that is just the same has its own."""
    seen: Counter[str] = Counter()
    named = []
    for entry in entries:
        fields = asdict(entry)
        fields["symbol"] = fields.get("symbol", "").removesuffix(".TWO").removesuffix(".TW")
        day = None if isinstance(entry, Opening) else entry.day  # a list of holdings seldom has its day
        facts = [entry.__struct_config__.tag, day, *map(fields.get, _IDENTITY)]
        digest = sha256("|".join(map(str, facts)).encode()).hexdigest()[:20]
        seen[digest] += 1
        named.append(replace(entry, id=f"{_IMPORTED}{digest}-{seen[digest]}"))
    return named


def match(rows: Sequence[Entry], portfolio: Portfolio, has_costs: bool) -> Matched:
    """Where his own account of a trade differs from the broker's, the broker's takes its place."""
    ids, in_force = {row.id for row in rows}, {entry.id for entry in portfolio.in_force}
    matched = Matched(known=len(ids & in_force))
    matched.reversed_before = len((ids & portfolio.numbers.keys()) - in_force)
    # A row that he has corrected by hand still claims the correction, which no other row may take.
    booked = [entry for entry in portfolio.in_force if not {entry.id, entry.replaces} & ids]
    fresh = {row.id: [row] for row in rows if row.id not in portfolio.numbers}
    for pair in _fills_booked([row for (row,) in fresh.values()], booked):
        is_same = is_imported(pair.booked[0]) or _agree(pair, has_costs)
        matched.known += len(pair.rows) * is_same
        fresh |= {row.id: [] for row in pair.rows}
        fresh[pair.rows[0].id] = [] if is_same else _correction(pair)
    for row in _dividends_told([entry for entries in fresh.values() for entry in entries], booked):
        matched.known += 1
        del fresh[row.id]
    _keep_new([entry for entries in fresh.values() for entry in entries], rows, portfolio, matched)
    return matched


def _keep_new(fresh: list[Entry], rows: Sequence[Entry], portfolio: Portfolio, matched: Matched) -> None:
    """A holding counts once: as trades, or as what they left him with."""
    traded = {entry.symbol for entry in portfolio.in_force if isinstance(entry, Fill | Opening)}
    listed: defaultdict[str, Decimal] = defaultdict(Decimal)
    for row in (row for row in rows if isinstance(row, Opening)):
        listed[row.symbol] += -row.shares if row.short else row.shares
    for entry in _after_openings(fresh, portfolio, matched):
        if not (isinstance(entry, Opening) and entry.symbol in traded):
            matched.entries.append(entry)
        elif listed[entry.symbol] == portfolio.shares(entry.symbol):
            matched.known += 1
        else:
            matched.other_size.append(replace(entry, shares=listed[entry.symbol]))


def _after_openings(fresh: list[Entry], portfolio: Portfolio, matched: Matched) -> list[Entry]:
    """Without what an opening holding already includes, and the exchanges that paid for that."""
    opened = {entry.symbol: entry.day for entry in reversed(portfolio.in_force) if isinstance(entry, Opening)}
    own = (entry for entry in fresh if isinstance(entry, Fill | Dividend | StockDividend))
    of_opened = [entry for entry in own if entry.symbol in opened and not entry.replaces]
    earlier = {entry.id: entry for entry in of_opened if entry.day < opened[entry.symbol]}
    matched.in_opening = len(earlier)
    matched.on_opening_day = sum(entry.day == opened[entry.symbol] for entry in of_opened)
    paid = {
        (each.day, abs(getattr(each, "cash", getattr(each, "amount", ZERO)))) for each in earlier.values()
    }
    exchanges = (entry for entry in fresh if isinstance(entry, Exchange))
    needless = {each.id for each in exchanges if {(each.day, each.amount), (each.day, each.received)} & paid}
    return [entry for entry in fresh if entry.id not in earlier and entry.id not in needless]


def _fills_booked(rows: list[Entry], booked: list[Entry]) -> Iterator[_Pair]:
    """The closest first, so that a near one cannot take the row of an exact one."""
    groups: defaultdict[tuple[str, str], _Pair] = defaultdict(lambda: _Pair([], []))
    for place, entries in enumerate((booked, rows)):
        for fill in (entry for entry in entries if isinstance(entry, Fill)):
            groups[fill.symbol, fill.side][place].append(fill)
    taken: set[str] = set()
    for group in groups.values():
        for pair in sorted(_pairs(group), key=_distance):
            if not (ids := {fill.id for fill in (*pair.booked, *pair.rows)}) & taken:
                taken |= ids
                yield pair


def _pairs(group: _Pair) -> Iterator[_Pair]:
    """One order may be several fills on either side."""
    by_size = defaultdict(list)
    for run in _runs(group.rows if group.booked else []):
        by_size[run[0].day, _shares(run)].append(run)
    for run in _runs(group.booked if group.rows else []):
        imported = is_imported(run[0])
        days = [run[0].day - timedelta(back) for back in range(1 if imported else _LATE.days + 1)]
        for rows in (rows for day in days for rows in by_size.get((day, _shares(run)), ())):
            gap = abs(_price(rows) - _price(run))
            is_regrouped = len(rows) != len(run) and gap < _AVERAGING
            if 1 in (len(rows), len(run)) and (is_regrouped if imported else gap <= _price(rows) * _ROUNDING):
                yield _Pair(run, rows)


def _runs(fills: list[Fill]) -> Iterator[list[Fill]]:
    """Every stretch of one day's fills of one origin, and all those at one price."""
    for _, group in groupby(fills, lambda fill: (fill.day, fill.ticket, is_imported(fill))):
        day = [*group]
        for start in range(len(day)):
            yield from (day[start:end] for end in range(start + 1, min(len(day), start + 20) + 1))
        yield from ([fill for fill in day if fill.price == price] for price in sorted({f.price for f in day}))
        yield day


def _distance(pair: _Pair) -> tuple[timedelta, Decimal, int]:
    gap = abs(_price(pair.rows) - _price(pair.booked))
    return pair.booked[0].day - pair.rows[0].day, gap, len(pair.booked) + len(pair.rows)


def _agree(pair: _Pair, has_costs: bool) -> bool:
    is_same_trade = pair.booked[0].day == pair.rows[0].day and _price(pair.booked) == _price(pair.rows)
    cash = [sum(fill.cash for fill in fills) for fills in pair]
    return is_same_trade and (cash[0] == cash[1] or not has_costs)


def _correction(pair: _Pair) -> list[Entry]:
    first, day = pair.booked[0], pair.rows[0].day
    reversals = [Reversal(id=reversal_id(fill), day=day, of=fill.id) for fill in pair.booked]
    kept = {"ticket": first.ticket, "replaces": first.id}
    return [*reversals, *(replace(row, short=row.short or first.short, **kept) for row in pair.rows)]


def reversal_id(entry: Entry) -> str:
    return f"reversal:{sha256(entry.id.encode()).hexdigest()[:20]}"


def _dividends_told(rows: list[Entry], booked: list[Entry]) -> Iterator[Dividend]:
    told = [entry for entry in booked if isinstance(entry, Dividend) and not is_imported(entry)]
    for row in (row for row in rows if isinstance(row, Dividend)):
        for each in told:
            if each.is_same_as(row):
                told.remove(each)
                yield row
                break


def _shares(fills: list[Fill]) -> Decimal:
    return sum((fill.shares for fill in fills), ZERO)


def _price(fills: list[Fill]) -> Decimal:
    return sum((fill.shares * fill.price for fill in fills), ZERO) / _shares(fills)
