"""The two parameters that mean the same in every flow: `symbol` and `as_of`."""

import re
import unicodedata
from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta

from kingclaw.errors import BadInput


def parse_day(typed: str) -> date:
    """Only year-first spellings, since 01/02/2024 could be either of two days."""
    text = unicodedata.normalize("NFKC", typed).strip()
    match = re.fullmatch(r"(\d{4})[-/.年](\d{1,2})[-/.月](\d{1,2})日?|(\d{4})(\d\d)(\d\d)", text)
    try:
        if match:
            return date(*(int(part) for part in match.groups() if part))
    except ValueError:
        pass
    raise BadInput(f"as-of {typed[:40]!r} is not a date; write it like 2024-01-31")


def parse_symbol(typed: str) -> str:
    symbol = unicodedata.normalize("NFKC", typed).strip().upper()
    if not re.fullmatch(r"\^?\w[\w.=/:&-]{0,31}", symbol):
        raise BadInput(f"{typed[:40]!r} is not a symbol; write it like 2330.TW, AAPL or BTC-USD")
    if re.fullmatch(r"\d{4,6}[A-Z]?", symbol):
        raise BadInput(f"{symbol} names no market, and costs depend on it; write {symbol}.TW or {symbol}.TWO")
    return symbol


def normalise(params: Mapping[str, str]) -> dict[str, str]:
    clean = dict(params)
    if "as_of" in clean:
        day = parse_day(clean["as_of"])
        if day > datetime.now(UTC).date() + timedelta(1):  # today, somewhere
            raise BadInput(f"as-of {day} is in the future")
        clean["as_of"] = day.isoformat()
    if "symbol" in clean:
        clean["symbol"] = parse_symbol(clean["symbol"])
    return clean
