"""An export's totals: those that no known label marks, and what they all say of its rows."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from kingclaw.lib.tables import Row, is_missing, is_total, mentions_total
from kingclaw.teams.marketing.ads.columns import CLICKS, CONVERSIONS

ByLine = dict[int, dict[str, float]]  # each row's figures, by their meanings

_ADDED = ("spend", "impressions", *CLICKS, *CONVERSIONS, "value")
_ID = re.compile(r"\d{8,}")
_ACCOUNT = re.compile(r"account|[帳账帐][戶户號号]", re.I)
_FILTERED = re.compile(r"filtered|篩選|筛选|过滤|過濾", re.I)


def agrees(amount: float, totals: Iterable[float], rows: int) -> bool:
    """Within what rounding each row to cents explains."""
    return any(math.isclose(amount, total, abs_tol=0.005 * rows + 0.005) for total in totals)


def subtotals(rows: list[Row], name: int, figures: ByLine) -> list[Row]:
    """Such as a pivot table's `Tea Total`: it is worded like a total, and adds up the rows just above."""
    found, run, spend = [], list[Row](), 0.0
    for row in rows:
        own = figures[row.line]["spend"]
        if agrees(spend, [own], len(run)) and _is_subtotal(row, run, name, figures):
            found.append(row)
            run, spend = [], 0.0
        else:
            run.append(row)
            spend += own
    return found


def _is_subtotal(row: Row, run: list[Row], name: int, figures: ByLine) -> bool:
    label = row[name]
    if not (figures[row.line]["spend"] and mentions_total(label)):
        return False
    names = [each[name] for each in run]
    of_a_group = len(names) > 1 or any(each in label for each in names)
    return of_a_group and label not in names and _adds_up(row, run, figures)


def sum_of_the_rest(rows: list[Row], name: int, figures: ByLine) -> Row | None:
    """The first or the last row, if it has a name of its own and every figure of it adds up the others."""
    names = Counter(row[name] for row in rows)
    for row, rest in ((rows[-1], rows[:-1]), (rows[0], rows[1:])):
        if rest and names[row[name]] == 1 and _adds_up(row, rest, figures):
            spending = sum(bool(figures[each.line]["spend"]) for each in rest)
            if spending > 1 or _lacks_a_label(row, rest):
                return row
    return None


def is_no_accident(row: Row, rows: list[Row], name: int, figures: ByLine) -> bool:
    """A campaign may happen to cost what the others do together. Unlike figures will not all do so."""
    rest = [each for each in rows if each is not row]
    ratios = {
        round(found["impressions"] / found["spend"], 2)
        for found in (figures[each.line] for each in rest)
        if found["spend"] and "impressions" in found
    }
    return len(ratios) > 1 or mentions_total(row[name]) or _lacks_a_label(row, rest)


def stated_spends(totals: list[Row], figures: ByLine) -> tuple[list[float], list[float]]:
    """What the totals could mean the rows to have spent, and what they say that the account spent."""
    by_label: dict[str, dict[tuple[str, ...], float]] = defaultdict(dict)
    for row in totals:
        by_label[_label(row)][tuple(row.cells)] = figures[row.line]["spend"]
    stated, of_account = [], []
    for label, spends in by_label.items():
        # A report by day has a total for each day, perhaps under one that names no day.
        least = min(map(_words, spends))
        whole = math.fsum(spend for cells, spend in spends.items() if _words(cells) == least)
        stated += [whole, *spends.values()]
        of_account += [whole] if _ACCOUNT.search(label) else []
    return stated, of_account


def says_filtered(totals: list[Row]) -> bool:
    return any(_FILTERED.search(_label(row)) for row in totals)


def _label(row: Row) -> str:
    return next(filter(is_total, row.cells), "")


def _words(cells: Sequence[str]) -> int:
    """How many cells hold a name or a date."""
    return sum(not (is_missing(cell) or re.fullmatch(r"[\d.,%<> ]+", cell)) for cell in cells)


def _lacks_a_label(row: Row, rest: list[Row]) -> bool:
    """Such as the day, the status or the id that every other row has."""
    return any(
        is_missing(cell) and all(_words([each[index]]) or _ID.fullmatch(each[index]) for each in rest)
        for index, cell in enumerate(row.cells)
    )


def _adds_up(row: Row, rest: list[Row], figures: ByLine) -> bool:
    """A total may leave a figure blank, but needs spend and one more."""
    own = {meaning: value for meaning, value in figures[row.line].items() if meaning in _ADDED and value}
    return (
        "spend" in own
        and len(own) > 1
        and all(
            agrees(math.fsum(figures[each.line][meaning] for each in rest), [value], len(rest))
            for meaning, value in own.items()
        )
    )
