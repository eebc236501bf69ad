"""Holding a Taiwanese history against its exchange, which wins. A failure here costs only a note."""

import math
from dataclasses import replace
from datetime import date, timedelta
from typing import NamedTuple

import msgspec

from kingclaw.teams.quant.market.actions import Action
from kingclaw.teams.quant.market.bars import Bar
from kingclaw.teams.quant.market.instruments import Instrument
from kingclaw.teams.quant.sources.prices import tpex, twse
from kingclaw.teams.quant.sources.prices.action_lists import ActionList, Entry, read_span
from kingclaw.teams.quant.sources.prices.history import History, SourceNote, Wanted
from kingclaw.teams.quant.sources.prices.months import AskMonth, month_before, read_month
from kingclaw.teams.quant.sources.prices.rescale import rescale
from kingclaw.teams.quant.sources.prices.sources import Source, Wire

_UNLISTED = {
    "dividend": "dividends_unlisted",
    "capital_reduction": "reductions_unlisted",
    "split": "splits_unlisted",
}
_MISDATED = timedelta(20)  # longer than a suspension, and shorter than from one monthly dividend to the next
_HALF_CENT = 0.0051


class Board(NamedTuple):
    source: Source
    ask_month: AskMonth
    lists: tuple[ActionList, ...]


def board_of(instrument: Instrument) -> Board:
    if instrument.symbol.endswith(".TWO") or instrument.symbol == tpex.INDEX:
        return Board(tpex.SOURCE, tpex.ask_month, tpex.LISTS)
    return Board(twse.SOURCE, twse.ask_month, twse.LISTS)


async def verify(wire: Wire, history: History, wanted: Wanted, closed: date) -> History:
    """`history` came by `wire`, and has bars. `closed` is the market's last finished day as of now."""
    board = board_of(wanted.instrument)
    exchange, is_own = board.source.name, wire.source is board.source
    wire = replace(wire, source=board.source)
    bars = wanted.within(history.traded())
    recent = None if is_own else await wire.optional("newest bars", _recent(wire, board, bars[-1], wanted))
    entries, gaps = await _entries(wire, board, bars[0].day, wanted, closed)
    if not is_own:
        history = rescale(history, recent or [], entries, wanted, exchange)
        history = _corrected(history, recent, wanted, exchange)
    official = [Action(each.day, each.kind, each.reference / each.close, exchange) for each in entries]
    others = [action for action in history.actions if not any(_is_same(action, each) for each in official)]
    actions = tuple(sorted([*official, *others], key=lambda action: action.day))
    known = history.actions_known or not gaps
    return msgspec.structs.replace(history, actions=actions, actions_known=known).noting(*gaps)


async def _recent(wire: Wire, board: Board, last: Bar, wanted: Wanted) -> list[Bar]:
    """The exchange's bars since the month of `last`, oldest first."""

    async def bars_of(month: date) -> list[Bar]:
        return wanted.within((await read_month(board.ask_month, wire, wanted, month)).traded())

    months = sorted({last.day.replace(day=1), wanted.last_day.replace(day=1)})
    bars = [bar for month in months for bar in await bars_of(month)]
    overlap = [bar for bar in bars if bar.day <= last.day]
    is_confirmed = any(bar.day == last.day and _agrees(bar, last) for bar in overlap)
    if bars and len(overlap) < 3 and not is_confirmed:  # too few to tell a wrong close from a wrong scale
        return [*await bars_of(month_before(months[0])), *bars]
    return bars


def _agrees(ours: Bar, theirs: Bar) -> bool:
    return abs(ours.close - theirs.close) < _HALF_CENT


def _corrected(history: History, recent: list[Bar] | None, wanted: Wanted, exchange: str) -> History:
    bars = {bar.day: bar for bar in wanted.within(history.traded())}
    named: dict[str, str | float] = {"exchange": exchange}
    doubted = {note.day for note in history.notes if note.kind.endswith(("_quote", "_disputed"))}
    for official in recent or ():
        day, bar = official.day, bars.get(official.day)
        is_sound = bar and day not in doubted and (bar.volume or not official.volume)
        if day < min(bars) or (bar and is_sound and _agrees(bar, official)):
            continue
        note = SourceNote("bar_from_exchange", day, named)
        if bar and not _agrees(bar, official):
            note = SourceNote("close_corrected", day, named | {"close": official.close, "was": bar.close})
        volume = official.volume or (bar.volume if bar else 0.0)
        history = history.with_bar(msgspec.structs.replace(official, volume=volume))
        others = (each for each in history.notes if each.day != day or each.kind == "rescaled")
        history = msgspec.structs.replace(history, notes=(*others, note))
    if recent is None:
        return history.noting(SourceNote("close_unchecked", max(bars), named))
    if not recent or recent[-1].day < max(bars):
        return history.noting(SourceNote("close_unpublished", max(bars), named))
    return history


async def _entries(
    wire: Wire, board: Board, first: date, wanted: Wanted, closed: date
) -> tuple[list[Entry], list[SourceNote]]:
    """One for each day at most, and a note for each kind that is not complete."""
    code = wanted.instrument.symbol.partition(".")[0]
    entries: dict[date, Entry] = {}
    gaps: dict[str, date] = {}
    for listed in board.lists:
        for start, end in listed.spans(first, wanted.end, closed) if listed.covers(wanted.instrument) else ():
            found = await wire.optional(listed.path, read_span(wire, listed, start, end, closed))
            if found is None:
                gaps[_UNLISTED[listed.kind]] = max(start, first)
            for entry in (found or {}).get(code, ()):
                # Dividends are read last: the reference price of a reduction or split already allows for one.
                entries.setdefault(entry.day, entry)
    notes = [SourceNote(kind, since, {"exchange": board.source.name}) for kind, since in gaps.items()]
    return [entries[day] for day in sorted(entries) if first < day <= wanted.end], notes


def _is_same(action: Action, official: Action) -> bool:
    """Yahoo may give an action another day, another kind, or only a part of it."""
    if abs(action.day - official.day) > _MISDATED:
        return False
    is_alike = (action.kind == "dividend") == (official.kind == "dividend")
    return is_alike or action.day == official.day or math.isclose(action.factor, official.factor, rel_tol=0.1)
