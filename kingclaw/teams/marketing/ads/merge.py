"""Choosing, among exports that overlap, the lines that count each campaign's day once."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

from msgspec.structs import replace

from kingclaw.teams.marketing.ads.lines import UNDATED, Export, Line, Period

_RESTATED = 0.05  # a larger change in the spend of the same days is worth a note


class Merged(NamedTuple):
    campaigns: dict[str, list[Line]]  # by a key that is the same in every period
    days: int  # how many days of the period the exports cover
    notes: list[str]
    exports: list[Export]  # those that are counted


class _Piece(NamedTuple):
    """All that one export says of one campaign and period, however it breaks that down."""

    rank: int
    period: Period
    lines: list[Line]

    @property
    def spend(self) -> float:
        return sum(line.spend for line in self.lines)

    @property
    def impressions(self) -> float:
        return sum(line.impressions or 0 for line in self.lines)


_Campaigns = dict[str, list[_Piece]]
_Strangers = dict[Period, list[tuple[str, _Piece]]]  # each piece with its campaign's key


def by_account(exports: Sequence[Export]) -> list[list[Export]]:
    """Split by platform, currency and account, which cannot overlap. Each part's newest export is last."""
    groups: dict[object, list[Export]] = defaultdict(list)
    for export in sorted(exports, key=lambda export: export.period.end):
        peers = [other for other in exports if other.platform == export.platform]
        currencies = {other.lines[0].currency for other in peers} - {""}
        currency = currencies.pop() if len(currencies) == 1 else ""
        named = all(other.lines[0].account for other in peers)
        parts = defaultdict(list)
        for line in export.lines:
            line = replace(line, currency=line.currency or currency, account=line.account if named else "")
            parts[export.platform, line.currency, line.account, export.period == UNDATED].append(line)
        for key, lines in parts.items():
            groups[key].append(replace(export, lines=lines))
    return [*groups.values()]


def merge(exports: Sequence[Export], period: Period) -> Merged:
    """Exports are of one account, the newest last. No line is ever divided among its days."""
    exports = sorted(exports, key=_precedence)
    pooled, notes = _pool(exports, period)
    counted: _Campaigns = {}
    lost: dict[tuple[int, str], list[_Piece]] = defaultdict(list)
    for key, pieces in pooled.items():
        if period == UNDATED:
            counted[key] = [max(pieces, key=lambda piece: piece.rank)]
            continue
        chosen = _choose([piece for piece in pieces if period.holds(piece.period)], exports)
        if chosen:
            counted[key] = [*chosen.values()]
        covered = {day for span in chosen for day in span.days}
        for piece in pieces:
            if why := _why_lost(piece, chosen.get(piece.period), covered, period, exports):
                lost[piece.rank, why].append(piece)
    notes += [_left_out(exports[rank], pieces, why) for (rank, why), pieces in lost.items()]
    used = {piece.rank for pieces in counted.values() for piece in pieces}
    return Merged(
        {key: [line for piece in pieces for line in piece.lines] for key, pieces in counted.items()},
        _days(exports, counted, used, period),
        notes,
        [exports[rank] for rank in sorted(used)],
    )


def _precedence(export: Export) -> tuple[tuple[bool, ...], date, float]:
    """The fuller export, then the newer. Of two parts the larger, whichever came first."""
    size = sum(line.spend for line in export.lines) if export.partial or export.detail else 0
    return export.fullness, export.period.end, size


def _choose(pieces: list[_Piece], exports: Sequence[Export]) -> dict[Period, _Piece]:
    """A part of a campaign never displaces the whole of it, however many more days it has."""
    whole = [piece for piece in pieces if not exports[piece.rank].detail]

    def is_displaced(piece: _Piece) -> bool:
        if _is_part(exports[piece.rank]):
            return any(piece.period.meets(other.period) for other in whole)
        held = _most_days(other for other in whole if piece.period.holds(other.period))
        return piece.spend < sum(other.spend for other in held.values()) * (1 - _RESTATED)

    details = [piece for piece in pieces if exports[piece.rank].detail and not is_displaced(piece)]
    return _most_days([*whole, *details])


def _is_part(export: Export) -> bool:
    return export.partial and bool(export.detail)


def _days(exports: Sequence[Export], counted: _Campaigns, used: set[int], period: Period) -> int:
    if period == UNDATED:
        return 0
    spans = {piece.period for pieces in counted.values() for piece in pieces}
    # In a daily export, a day with no row cost nothing, unless the export is only a part.
    spans |= {
        period.shared(export.period)
        for rank, export in enumerate(exports)
        if export.daily and (rank in used or not export.partial)
    }
    return len({day for span in spans for day in span.days})


def _pool(exports: Sequence[Export], period: Period) -> tuple[_Campaigns, list[str]]:
    """Each campaign's pieces from all exports, without those that a later one may hold under another name."""
    notes: list[str] = []
    pooled: _Campaigns = defaultdict(list)
    later: list[tuple[Export, _Campaigns]] = []
    for export, campaigns in reversed([*zip(exports, _pieces(exports, period), strict=True)]):
        for newer, theirs in later:
            notes += _drop_unmatched(export, campaigns, newer, theirs)
        later.append((export, campaigns))
        for key, pieces in campaigns.items():
            pooled[key] += pieces
    return {key: pieces for key, pieces in pooled.items() if pieces}, notes


def _why_lost(
    piece: _Piece, kept: _Piece | None, covered: set[int], period: Period, exports: Sequence[Export]
) -> str | None:
    """Why its spend is not counted, if that is worth a note. `kept` was counted for the very same days."""
    ours = exports[piece.rank]
    within = period.shared(piece.period)
    is_covered = covered.issuperset(within.days)
    if _is_part(ours) and piece is not kept and piece.spend and is_covered:
        return f"they are only {ours.detail}, and a fuller export has the same days"
    if kept:
        if math.isclose(kept.spend, piece.spend, rel_tol=_RESTATED):
            return None
        if (ours.partial or ours.detail) and piece.spend < kept.spend:
            return f"they are only a part of what {exports[kept.rank].name} gives for the same days"
        return (
            f"{exports[kept.rank].name} gives the same campaigns and days another spend; "
            "if it is of another account, add the Account name column"
        )
    if not piece.spend or is_covered:
        return None
    why = "they overlap what was counted" if within == piece.period else f"they reach outside {period}"
    return f"{why}, and cannot be divided; export by day"


def _pieces(exports: Sequence[Export], period: Period) -> list[_Campaigns]:
    """A campaign is known by its id, unless some export has only its name."""
    lines = [line for export in exports for line in export.lines]
    bare = {line.campaign for line in lines if not line.campaign_id}
    names = {line.campaign_id: line.campaign for line in lines if line.campaign_id and line.campaign in bare}
    found: list[_Campaigns] = []
    for rank, export in enumerate(exports):
        grouped = defaultdict(list)
        for line in export.lines:
            if period.meets(line.period):
                name = names.get(line.campaign_id) if line.campaign_id else line.campaign
                grouped[f"{export.level} {name}" if name else f"#{line.campaign_id}", line.period].append(
                    line
                )
        found.append(defaultdict(list))
        for (key, span), same in grouped.items():
            found[-1][key].append(_Piece(rank, span, same))
    return found


def _drop_unmatched(export: Export, ours: _Campaigns, newer: Export, theirs: _Campaigns) -> list[str]:
    """Take from `ours` what may be in `theirs` under another name. Platforms rename a campaign's past too."""
    if not export.period.meets(newer.period):
        return []
    strangers = _strangers(ours, theirs, export.period)
    dropped, distinct = [], []
    for key in sorted(ours.keys() - theirs.keys()):
        rivals = _rivals(key, ours[key], strangers)
        if export.level == newer.level and not _is_part(export) and _differ(rivals):
            distinct.append(ours[key][0].lines[0].campaign)
        elif rivals:
            doubtful = {mine.period for mine, _ in rivals}
            dropped += [piece for piece in ours[key] if piece.period in doubtful]
            ours[key] = [piece for piece in ours[key] if piece.period not in doubtful]
    fix = "export the Campaign ID column to settle it"
    notes = []
    if dropped:
        notes.append(_left_out(export, dropped, f"{newer.name} may hold them under other names; {fix}"))
    if distinct:
        notes.append(
            f"{export.name}: {_some(distinct)} counted beside {newer.name}, which has other names "
            f"and other figures for the same days; {fix}"
        )
    return notes


def _strangers(ours: _Campaigns, theirs: _Campaigns, period: Period) -> _Strangers:
    """What was spent in `period` by campaigns that only `theirs` has."""
    strangers: _Strangers = defaultdict(list)
    for key in theirs.keys() - ours.keys():
        for piece in theirs[key]:
            if piece.spend and piece.period.meets(period):
                strangers[piece.period].append((key, piece))
    return strangers


def _rivals(key: str, pieces: list[_Piece], strangers: _Strangers) -> list[tuple[_Piece, _Piece]]:
    """Each piece with each stranger that may be the same spend. Two ids are two campaigns."""
    return [
        (mine, other)
        for mine in pieces
        if mine.spend
        for span, others in strangers.items()
        if span.meets(mine.period)
        for name, other in others
        if not key[0] == name[0] == "#"
    ]


def _differ(rivals: list[tuple[_Piece, _Piece]]) -> bool:
    """Only figures for the very same days can show that."""
    comparable = [(mine, other) for mine, other in rivals if mine.period == other.period]
    return bool(comparable) and not any(_alike(*pair) for pair in comparable)


def _alike(one: _Piece, other: _Piece) -> bool:
    return all(
        math.isclose(getattr(one, name), getattr(other, name), rel_tol=0.005)
        for name in ("spend", "impressions")
    )


def _most_days(pieces: Iterable[_Piece]) -> dict[Period, _Piece]:
    """The pieces that cover the most days without overlap. Among equals, those of newer exports."""
    ordered = sorted(pieces, key=lambda piece: piece.period.end)
    ends = [piece.period.end for piece in ordered]
    before = [bisect_left(ends, piece.period.start) for piece in ordered]
    best = [(0, 0)]  # of the first n pieces: days covered, and their newness
    for piece, earlier in zip(ordered, before, strict=True):
        days = len(piece.period.days)
        best.append(max(best[-1], (best[earlier][0] + days, best[earlier][1] + days * piece.rank)))
    chosen, count = [], len(ordered)
    while count:
        if best[count] == best[count - 1]:
            count -= 1
        else:
            chosen.append(ordered[count - 1])
            count = before[count - 1]
    return {piece.period: piece for piece in reversed(chosen)}


def _left_out(export: Export, pieces: list[_Piece], why: str) -> str:
    span = Period(min(piece.period.start for piece in pieces), max(piece.period.end for piece in pieces))
    return (
        f"{export.name}: rows of {_some(piece.lines[0].campaign for piece in pieces)} for {span}, "
        f"with a spend of {sum(piece.spend for piece in pieces):,.2f}, are not counted: {why}"
    )


def _some(names: Iterable[str]) -> str:
    distinct = sorted({*names})
    return ", ".join(map(repr, distinct[:3])) + (f" and {len(distinct) - 3} more" if distinct[3:] else "")
