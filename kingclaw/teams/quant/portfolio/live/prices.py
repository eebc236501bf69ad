"""Prices that an exchange accepts."""

from datetime import date
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

from kingclaw.teams.quant.market.instruments import resolve
from kingclaw.teams.quant.market.limits import limit_of

_DIGITS = 7  # as many as a source keeps


def exact(price: float) -> Decimal:
    return Decimal(f"{Decimal(f'{price:.{_DIGITS}g}'):f}")


def on_tick(symbol: str, price: Decimal, *, up: bool) -> Decimal:
    """A coin's tick differs between exchanges, so it gets five digits."""
    if rules := limit_of(symbol):
        return exact(rules.to_tick(float(price), up=up))
    places = (2 if price >= 1 else 4) if resolve(symbol).market == "us" else 4 - price.adjusted()
    rounded = price.quantize(Decimal(10) ** -places, ROUND_CEILING if up else ROUND_FLOOR)
    return Decimal(f"{rounded.normalize():f}")


def day_limits(symbol: str, reference: Decimal, session: date) -> tuple[Decimal, Decimal] | None:
    """Limit-down and limit-up, where there are any."""
    rules = limit_of(symbol)
    if not (rules and rules.binds):
        return None
    down, up = rules.prices(float(reference), session)
    return exact(down), exact(up)
