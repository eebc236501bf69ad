"""The two parameters that mean the same in every flow: `symbol` and `as_of`."""

import re
import unicodedata
from collections.abc import Mapping
from datetime import date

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


def normalise(params: Mapping[str, str]) -> dict[str, str]:
    clean = dict(params)
    if "as_of" in clean:
        clean["as_of"] = parse_day(clean["as_of"]).isoformat()
    if "symbol" in clean:
        clean["symbol"] = unicodedata.normalize("NFKC", clean["symbol"]).strip().upper()
        if not re.fullmatch(r"\^?\w[\w.=/:&-]{0,31}", clean["symbol"]):
            raise BadInput(
                f"{params['symbol'][:40]!r} is not a symbol; write it like 2330.TW, AAPL or BTC-USD"
            )
    return clean
