"""What he has been alerted to. The stream's version check is what makes each alert come once."""

from datetime import date, datetime
from decimal import Decimal
from typing import Literal

from kingclaw.sdk import TeamStream
from kingclaw.teams.quant.portfolio.limits import Breach
from kingclaw.teams.quant.portfolio.unbooked import Jump
from proto.base import Record
from proto.events import Body

STREAM = TeamStream("alerts")
KIND = "price"
Side = Literal["below", "above"]


class Crossing(Record, frozen=True):
    """`reached` is the furthest that it went, and `price` where it stood `at` the time of the quote."""

    symbol: str
    name: str
    side: Side
    level: Decimal
    reached: Decimal
    price: Decimal
    at: datetime


class LevelPassed(Body, frozen=True):
    TYPE = "team.alerts.level_passed"
    job: str
    crossing: Crossing


class StopHit(Body, frozen=True):
    """`entry` is the one of the ledger that gave the holding this stop."""

    TYPE = "team.alerts.stop_hit"
    entry: str
    shares: Decimal
    crossing: Crossing


class LimitsBroken(Body, frozen=True):
    TYPE = "team.alerts.limits_broken"
    breaches: tuple[Breach, ...]


class LimitsRegained(Body, frozen=True):
    TYPE = "team.alerts.limits_regained"
    breaches: tuple[Breach, ...]


class Announced(Record, frozen=True, tag="announcement"):
    symbol: str
    day: date
    title: str


class RevenueFiled(Record, frozen=True, tag="revenue"):
    """`day` is the first of its month."""

    symbol: str
    day: date
    thousands: int
    on_month: float | None
    on_year: float | None


class GoesEx(Record, frozen=True, tag="ex_date"):
    """`cash` is null until it is announced."""

    symbol: str
    day: date
    cash: float | None
    new_shares: bool


News = Announced | RevenueFiled | GoesEx | Jump


class NewsFound(Body, frozen=True):
    TYPE = "team.alerts.news_found"
    news: tuple[News, ...]


class WentEx(Body, frozen=True):
    """He held `shares` the day before, and has booked nothing for it."""

    TYPE = "team.alerts.went_ex"
    news: GoesEx
    shares: Decimal
