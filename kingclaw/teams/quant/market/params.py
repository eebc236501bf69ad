"""`symbol` and `as_of` mean the same in every flow, and are settled before it starts."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from kingclaw.errors import BadInput
from kingclaw.lib.dates import parse_day
from kingclaw.teams.quant.market.instruments import resolve


def normalise(params: Mapping[str, str]) -> dict[str, str]:
    clean = dict(params)
    if "as_of" in clean:
        day = parse_day(clean["as_of"])
        if day > datetime.now(UTC).date() + timedelta(1):  # today, somewhere
            raise BadInput(f"as-of {day} is in the future")
        clean["as_of"] = day.isoformat()
    if "symbol" in clean:
        clean["symbol"] = resolve(clean["symbol"]).symbol
    return clean
