"""What one entry must be, whatever else the ledger holds."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from typing import Any
from uuid import uuid4

from msgspec.structs import asdict, replace

from kingclaw.errors import Ambiguous, BadInput
from kingclaw.lib.words import Words
from kingclaw.teams.quant.market.instruments import resolve
from kingclaw.teams.quant.portfolio.events import Balance, Entry, Exchange, Fill, Opening, StockDividend
from kingclaw.teams.quant.portfolio.fees import fee_and_tax
from kingclaw.teams.quant.portfolio.holdings import is_taiwanese
from kingclaw.teams.quant.portfolio.rates import CURRENCIES

_MOST_MONEY = 10**12
_MOST = {
    **dict.fromkeys(("amount", "received", "cost", "fee", "tax"), _MOST_MONEY),
    "shares": 10**11,
    "price": 10**8,
    "new": 10**6,
    "old": 10**6,
}
_PLACES = 10
_EARLIEST = date(1980, 1, 1)
_LONGEST_NOTE = 200
_TAIWANESE_CODE = r"[0-9]{4,6}[A-Z]?[0-9]?"


def new_id() -> str:
    return uuid4().hex


def prepare(entry: Entry, today: date, words: Words, known: Iterable[str] = ()) -> Entry:
    """As it is kept: checked, with its symbol's one spelling, its currency and its costs.

    A bare Taiwanese code may stand for one of the `known` symbols.
    """
    if not re.fullmatch(r"[\w.:/@+=-]{1,128}", entry.id):
        raise BadInput(words("ledger.bad_id"))
    if not _EARLIEST <= entry.day <= today:
        raise BadInput(words("ledger.future" if entry.day > today else "ledger.too_early", day=entry.day))
    fields = asdict(entry)
    changes: dict[str, Any] = {
        name: checked_number(amount, name, words, may_be_zero=isinstance(entry, Balance))
        for name, amount in fields.items()
        if isinstance(amount, Decimal)
    }
    if "symbol" in fields:
        changes["symbol"] = spell(fields["symbol"], words, known)
        if "currency" in fields:
            changes["currency"] = _trading_currency(changes["symbol"], fields["currency"], words)
    else:
        changes |= {name: _currency(fields[name], words) for name in ("currency", "into") if name in fields}
    return _completed(replace(entry, **changes, note=" ".join(entry.note.split())[:_LONGEST_NOTE]), words)


def checked_number(amount: Decimal, field: str, words: Words, *, may_be_zero: bool = False) -> Decimal:
    may_be_zero = may_be_zero or field in ("fee", "tax")
    shown = {"what": words(f"ledger_field.{field}"), "value": str(amount)[:40]}
    if not amount.is_finite():
        raise BadInput(words("ledger.not_a_number", **shown))
    if amount > _MOST[field]:
        raise BadInput(words("ledger.too_large", **shown))
    if amount < 0 or not (may_be_zero or round(amount, _PLACES)):
        raise BadInput(words("ledger.negative" if may_be_zero else "ledger.not_positive", **shown))
    return Decimal(f"{abs(round(amount, _PLACES)).normalize():f}")


def spell(typed: str, words: Words, known: Iterable[str] = ()) -> str:
    """The one spelling of something that can be held."""
    symbol = unicodedata.normalize("NFKC", typed).strip().upper()
    listed = {each.partition(".")[0]: each for each in known if is_taiwanese(each)}
    if re.fullmatch(_TAIWANESE_CODE, symbol):
        if symbol not in listed:
            raise BadInput(words("ledger.no_market", code=symbol))
        return listed[symbol]
    try:
        instrument = resolve(symbol)
    except Ambiguous:
        raise BadInput(words("ledger.lookalike", symbol=symbol)) from None
    except BadInput:
        key = "ledger.coin_or_share" if re.fullmatch("[A-Z]+", symbol[:40]) else "ledger.bad_symbol"
        raise BadInput(words(key, symbol=symbol[:40])) from None
    symbol, code = instrument.symbol, instrument.symbol.partition(".")[0]
    if instrument.is_index or "=" in symbol or ":" in symbol:
        raise BadInput(words("ledger.not_held_as_shares", symbol=symbol))
    if not symbol.isascii() or (is_taiwanese(symbol) and not re.fullmatch(_TAIWANESE_CODE, code)):
        raise BadInput(words("ledger.bad_symbol", symbol=symbol))
    if is_taiwanese(symbol) and listed.get(code, symbol) != symbol:
        raise BadInput(words("ledger.other_board", symbol=symbol, known=listed[code]))
    return symbol


def _currency(typed: str, words: Words) -> str:
    currency = typed.strip().upper().replace("NTD", "TWD")
    if currency not in CURRENCIES:
        raise BadInput(words("ledger.bad_currency", currency=typed[:20], known=", ".join(CURRENCIES)))
    return currency


def _trading_currency(symbol: str, given: str, words: Words) -> str:
    own = resolve(symbol).currency
    if not (own or given):
        raise BadInput(words("ledger.unknown_symbol", symbol=symbol))
    currency = _currency(given or own, words)
    if own and own != currency:
        raise BadInput(words("ledger.other_currency", symbol=symbol, currency=own))
    return currency


def _completed(entry: Entry, words: Words) -> Entry:
    if isinstance(entry, Fill | Opening | StockDividend) and is_taiwanese(entry.symbol) and entry.shares % 1:
        raise BadInput(words("ledger.fraction", shares=entry.shares))
    if isinstance(entry, Exchange) and entry.currency == entry.into:
        raise BadInput(words("ledger.same_currency"))
    if not isinstance(entry, Fill):
        return entry
    checked_number(entry.shares * entry.price, "amount", words)
    fee, tax = fee_and_tax(entry.symbol, entry.side, entry.shares, entry.price)
    return replace(
        entry,
        fee=fee if entry.fee is None else entry.fee,
        tax=tax if entry.tax is None else entry.tax,
        short=entry.short and entry.side == "sell",
    )
