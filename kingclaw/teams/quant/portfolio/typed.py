"""Numbers, sizes, days and codes as he types them in a command or a form."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import date
from decimal import Decimal, InvalidOperation
from typing import Protocol

from kingclaw.lib.amounts import read_amount
from kingclaw.sdk import BadInput, Words
from kingclaw.teams.quant.portfolio.holdings import LOT


class HasWords(Protocol):
    """A terminal, or a page of the console."""

    @property
    def words(self) -> Words: ...


def read_number(terminal: HasWords, typed: str, field: str) -> Decimal:
    """A comma must stand where thousands are, since 610,5 may be meant as 610.5."""
    text = unicodedata.normalize("NFKC", typed).strip()
    if re.fullmatch(r"[\d.]+[萬億]", text) and (spoken := read_amount(text)):
        return Decimal(str(spoken.value))
    if re.fullmatch(r"-?\d{1,3}(?:,\d{3})+(?:\.\d*)?", text):
        text = text.replace(",", "")
    try:
        return Decimal(text)
    except InvalidOperation:
        what = terminal.words(f"ledger_field.{field}")
        raise BadInput(terminal.words("ledger.not_a_number", what=what, value=typed[:40] or '""')) from None


def read_shares(terminal: HasWords, typed: str) -> Decimal:
    text = unicodedata.normalize("NFKC", typed).replace(" ", "")
    if lots := re.fullmatch(r"(\d{1,9}(?:\.\d{1,3})?)張(?:(\d{1,3})股)?", text):
        return Decimal(lots[1]) * LOT + Decimal(lots[2] or 0)
    return read_number(terminal, typed.removesuffix("股"), "shares")


def read_day(terminal: HasWords, typed: str) -> date:
    try:
        return date(*map(int, re.split("[-/]", typed)))
    except (TypeError, ValueError, OverflowError):
        raise BadInput(terminal.words("ledger.bad_day", day=typed[:40])) from None


def new_code(typed: str, known: Iterable[str] = ()) -> str | None:
    """A Taiwanese code that names no board, and is that of no `known` symbol."""
    code = unicodedata.normalize("NFKC", typed).strip().upper()
    is_bare = re.fullmatch(r"[0-9]{4,6}[A-Z]?", code)
    return code if is_bare and {f"{code}.TW", f"{code}.TWO"}.isdisjoint(known) else None
