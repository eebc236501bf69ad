"""Amounts, sizes and entries as he reads them."""

from decimal import ROUND_HALF_UP, Decimal

from msgspec.structs import asdict

from kingclaw.lib.words import Words
from kingclaw.teams.quant.portfolio.events import (
    BASE,
    ZERO,
    Entry,
    Exchange,
    Fill,
    Opening,
    Reversal,
    Split,
    StockDividend,
    Stop,
)
from kingclaw.teams.quant.portfolio.holdings import LOT, is_taiwanese
from kingclaw.teams.quant.portfolio.state import Portfolio

_WHOLE = (BASE, "JPY", "KRW")


def number(amount: Decimal, places: int = 10) -> str:
    """With commas, and no zeros at the end."""
    return f"{_rounded(amount, places).normalize():,f}"


def price_text(price: Decimal) -> str:
    """For a price that was worked out, such as an average cost."""
    return number(price, max(2, 3 - price.adjusted()))


def money(amount: Decimal, currency: str = BASE, *, signed: bool = False) -> str:
    """The base currency goes unnamed."""
    rounded = _rounded(amount, 0 if currency in _WHOLE else 2)
    text = f"{rounded:{'+' if signed and rounded else ''},f}"
    return text if currency == BASE else f"{text} {currency}"


def percent(fraction: Decimal, *, signed: bool = False) -> str:
    rounded = _rounded(fraction * 100, 1)
    return f"{rounded:{'+' if signed and rounded else ''},f}%"


def shares_text(symbol: str, shares: Decimal, words: Words) -> str:
    """In Taiwan, as lots and odd shares. It has no sign."""
    lots, odd = divmod(abs(shares), LOT) if is_taiwanese(symbol) else (ZERO, abs(shares))
    parts = [words("ledger.lot" if lots == 1 else "ledger.lots", count=number(lots))] if lots else []
    if odd or not lots:
        parts.append(words("ledger.share" if odd == 1 else "ledger.shares", count=number(odd)))
    return " ".join(parts)


def describe(entry: Entry, words: Words) -> str:
    """One line, without its day. The entry is a prepared one."""
    kind, shown = str(entry.__struct_config__.tag), asdict(entry)
    for name in ("amount", "cost"):
        if name in shown:
            shown[name] = money(shown[name], shown["currency"])
    if isinstance(entry, Fill | Opening | StockDividend):
        shown["shares"] = shares_text(entry.symbol, entry.shares, words)
    match entry:
        case Fill():
            kind, shown["price"] = "short" if entry.short else entry.side, number(entry.price)
        case Opening() if entry.short:
            kind = "opening_short"
        case Exchange():
            shown["amount"] = f"{number(entry.amount)} {entry.currency}"
            shown["received"] = f"{number(entry.received)} {entry.into}"
        case Split():
            shown |= {"new": number(entry.new), "old": number(entry.old)}
        case Stop():
            kind, shown["price"] = "stop" if entry.price else "no_stop", number(entry.price or ZERO)
    return words(f"ledger_entry.{kind}", **shown)


def costs_text(fill: Fill, words: Words) -> str:
    """The fee, any tax, and the cash that moved."""
    costs = {"fee": fill.fee or ZERO} | ({"tax": fill.tax} if fill.tax else {})
    costs["paid" if fill.cash < 0 else "received"] = abs(fill.cash)
    return words("ledger.comma").join(
        words(f"ledger_cost.{name}", amount=money(amount, fill.currency)) for name, amount in costs.items()
    )


def entry_lines(entry: Entry, portfolio: Portfolio, words: Words) -> list[str]:
    """With the number by which he can reverse it."""
    head, details = describe(entry, words), [entry.note]
    if isinstance(entry, Reversal):
        head += f" #{portfolio.numbers[entry.of]}"
        details.insert(0, describe(portfolio.entry(entry.of), words))
    elif isinstance(entry, Fill):
        details.insert(0, costs_text(entry, words))
    mark = words("holdings.reversed") if entry.id in portfolio.reversed else ""
    return [
        f"#{portfolio.numbers[entry.id]} {entry.day}{mark}",
        *(f"  {line}" for line in [head, *details] if line),
    ]


def _rounded(amount: Decimal, places: int) -> Decimal:
    # Adding 0 turns -0 into 0.
    return amount.scaleb(places).to_integral_value(ROUND_HALF_UP).scaleb(-places) + ZERO.scaleb(-places)
