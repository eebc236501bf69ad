"""His limits as numbers, their events, and the orders that they are checked against."""

from decimal import Decimal
from typing import Literal

from proto.base import Record
from proto.events import Body

FRACTIONS = ("max_position", "risk_per_trade", "max_exposure", "max_drawdown")
NAMES = (*FRACTIONS, "no_shorts")

Side = Literal["buy", "sell"]
Rule = Literal[
    "max_position",
    "risk_per_trade",
    "max_exposure",
    "max_drawdown",
    "no_shorts",
    # Without these, an order that adds risk cannot be measured.
    "needs_price",
    "needs_rate",
    "needs_stop",
    "needs_equity",
]


class Limits(Record, frozen=True):
    """Fractions of his equity. None is no limit."""

    max_position: Decimal | None = None
    risk_per_trade: Decimal | None = None
    max_exposure: Decimal | None = None
    max_drawdown: Decimal | None = None
    no_shorts: bool = False

    @property
    def are_set(self) -> bool:
        return any(getattr(self, name) for name in NAMES)


class LimitsSet(Body, frozen=True):
    """All of them, as they stand from now on."""

    TYPE = "team.portfolio.limits_set"
    limits: Limits


class LimitsOffered(Body, frozen=True):
    """He was offered to turn this text of his profile into numbers. It sets no limit."""

    TYPE = "team.portfolio.limits_offered"
    text: str


class Order(Record, frozen=True):
    """`shares` is above zero: of an open ticket, those still unfilled. Prices are as traded.

    `id` is its ticket's, if it has one, so that it is not counted twice.
    """

    symbol: str
    side: Side
    shares: Decimal
    price: Decimal
    stop: Decimal | None = None
    id: str = ""


class Breach(Record, frozen=True):
    """`value` is the fraction of equity that was measured, and `limit` the most that he allows."""

    rule: Rule
    symbol: str = ""
    value: Decimal | None = None
    limit: Decimal | None = None


def evolve(limits: Limits, body: Body | None) -> Limits:
    return body.limits if isinstance(body, LimitsSet) else limits
