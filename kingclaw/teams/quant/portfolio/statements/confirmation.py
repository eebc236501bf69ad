"""What he reads before he confirms entries, and after. Short lines, for a phone."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from kingclaw.lib.words import Words
from kingclaw.teams.quant.portfolio.events import ZERO, Entry, Fill, Opening, Reversal, StockDividend, Stop
from kingclaw.teams.quant.portfolio.holdings import LOT, is_taiwanese
from kingclaw.teams.quant.portfolio.state import Portfolio, with_entries
from kingclaw.teams.quant.portfolio.wording import (
    costs_text,
    describe,
    money,
    number,
    price_text,
    shares_text,
)

MOST_IN_FULL = 12  # and so the most that a model may propose at once
_MOST_HOLDINGS, _MOST_REMARKS = 5, 20


def listing(entries: Sequence[Entry], names: Mapping[str, str], ledger: Portfolio, words: Words) -> list[str]:
    """Each entry in full, or for a long statement the sums by security. Every reversal is in full."""
    reversals = [entry for entry in entries if isinstance(entry, Reversal)]
    if len(entries) - len(reversals) <= MOST_IN_FULL:
        return [line for entry in entries for line in _in_full(entry, names, ledger, words)]
    days = [entry.day for entry in entries]
    key = "entries.one_day" if min(days) == max(days) else "entries.span"
    lines = [words(key, count=len(entries) - len(reversals), first=min(days), last=max(days))]
    fills, others = defaultdict(list), defaultdict(list)
    for entry in entries:
        if isinstance(entry, Fill):
            fills[entry.symbol, entry.side].append(entry)
        elif isinstance(entry, Opening | Reversal | StockDividend):
            lines.append(_in_full(entry, names, ledger, words)[0])
        else:
            others[entry.__struct_config__.tag, getattr(entry, "currency", "")].append(entry)
    lines += [_fills_in_sum(fills[each], names, words) for each in sorted(fills)]
    for (kind, currency), group in others.items():
        amount = money(sum((getattr(entry, "amount", ZERO) for entry in group), ZERO), currency)
        lines.append(
            words("entries.sum", kind=words(f"entries_kind.{kind}"), count=len(group), amount=amount)
        )
    return lines


def remarks(texts: Sequence[str], words: Words) -> list[str]:
    lines = [words("entries.remark", text=text) for text in texts[:_MOST_REMARKS]]
    rest = len(texts) - _MOST_REMARKS
    return [*lines, words("entries.more_remarks", count=rest)] if rest > 0 else lines


def cash_after(entries: Sequence[Entry], ledger: Portfolio, words: Words) -> list[str]:
    """A balance that he tells with a trade may be meant as before it or after."""
    after = with_entries(ledger, *(entry for entry in entries if entry.id not in ledger.numbers))
    return [words("entries.cash_after", cash=_cash(after, words))] if after.cash != ledger.cash else []


def _cash(ledger: Portfolio, words: Words) -> str:
    return words("ledger.comma").join(money(amount, name) for name, amount in ledger.cash.items()) or "0"


def outcome(booked: Sequence[str], names: Mapping[str, str], ledger: Portfolio, words: Words) -> list[str]:
    """Their numbers, and where they leave him."""
    if not booked:
        return [words("entries.nothing_new")]
    first, last = ledger.numbers[booked[0]], ledger.numbers[booked[-1]]
    key = "entries.booked_one" if first == last else "entries.booked"
    lines = [words(key, count=len(booked), first=first, last=last)]
    entries = ledger.entries[first - 1 : last]
    symbols = sorted({getattr(entry, "symbol", "") for entry in entries} - {""})
    for symbol in symbols if len(symbols) <= _MOST_HOLDINGS else ():
        key = "entries.now_short" if ledger.shares(symbol) < 0 else "entries.now_held"
        label = f"{names.get(symbol, '')} {symbol}".strip()
        lines.append(words(key, symbol=label, shares=shares_text(symbol, ledger.shares(symbol), words)))
        if (held := ledger.holdings.get(symbol)) and held.stop:
            lines.append(words("entries.now_stop", price=price_text(held.stop)))
    shows_cash = ledger.cash and not all(isinstance(entry, Stop) for entry in entries)
    return [*lines, words("entries.now_cash", cash=_cash(ledger, words))] if shows_cash else lines


def _in_full(entry: Entry, names: Mapping[str, str], ledger: Portfolio, words: Words) -> list[str]:
    if isinstance(entry, Reversal):
        place = ledger.numbers[entry.of]
        undone = ledger.entries[place - 1]
        return [words("entries.reverses", number=place, day=undone.day, entry=_named(undone, names, words))]
    details = [str(entry.day)]
    if isinstance(entry, Fill | Opening) and is_taiwanese(entry.symbol) and entry.shares >= LOT:
        details.append(words("entries.in_shares", count=number(entry.shares)))
    if isinstance(entry, Opening):
        details.append(words("entries.average", price=price_text(entry.cost / entry.shares)))
    if isinstance(entry, Fill) and entry.ticket:
        details.append(words("entries.of_ticket", ticket=entry.ticket))
    costs = [f"  {costs_text(entry, words)}"] if isinstance(entry, Fill) else []
    return [f"• {_named(entry, names, words)}", f"  {words('ledger.comma').join(details)}", *costs]


def _named(entry: Entry, names: Mapping[str, str], words: Words) -> str:
    symbol = getattr(entry, "symbol", "")
    text = describe(entry, words)
    return text.replace(symbol, f"{names[symbol]} {symbol}", 1) if symbol in names else text


def _fills_in_sum(fills: list[Fill], names: Mapping[str, str], words: Words) -> str:
    symbol, shares = fills[0].symbol, sum((fill.shares for fill in fills), ZERO)
    return words(
        f"entries.sum_{fills[0].side}",
        security=f"{names.get(symbol, '')} {symbol}".strip(),
        shares=shares_text(symbol, shares, words),
        count=len(fills),
        price=price_text(sum((fill.shares * fill.price for fill in fills), ZERO) / shares),
        amount=money(abs(sum((fill.cash for fill in fills), ZERO)), fills[0].currency),
    )
