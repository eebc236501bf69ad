"""What an export says, whoever wrote it."""

from datetime import date
from typing import Literal

import msgspec

Platform = Literal["Meta", "Google Ads", "TikTok", "Shopee", "unknown"]
ACCOUNT = "account"  # the level of an export that names no campaign, ad set or ad


class Period(msgspec.Struct, frozen=True, order=True):
    """Both days are included."""

    start: date
    end: date

    @property
    def days(self) -> range:
        return range(self.start.toordinal(), self.end.toordinal() + 1)

    def holds(self, other: "Period") -> bool:
        return self.start <= other.start and other.end <= self.end

    def meets(self, other: "Period") -> bool:
        return self.start <= other.end and other.start <= self.end

    def shared(self, other: "Period") -> "Period":
        """It has no days if the two do not meet."""
        return Period(max(self.start, other.start), min(self.end, other.end))

    def __str__(self) -> str:
        return "unknown dates" if self == UNDATED else f"{self.start} to {self.end}"


UNDATED = Period(date.min, date.max)


class Line(msgspec.Struct, frozen=True):
    """One row. A figure is None where the export has no column for it.

    `clicks_are` and `conversions_are` say what was counted, since unlike things must not be added.
    """

    campaign: str
    period: Period
    spend: float
    impressions: float | None = None
    clicks: float | None = None
    conversions: float | None = None
    value: float | None = None
    clicks_are: str = ""
    conversions_are: str = ""
    currency: str = ""
    account: str = ""
    campaign_id: str = ""


class Export(msgspec.Struct, frozen=True):
    """`level` is what its lines' `campaign` really names: an export of ad sets may lack campaigns."""

    name: str
    platform: Platform
    level: str
    period: Period
    lines: list[Line]
    stated_spend: float | None = None  # the file's own total, where its rows add up to something else
    twins: int = 0  # rows that differ from an earlier one only in their figures
    states_account: bool = False  # `stated_spend` is labelled as the account's
    detail: str = ""  # what its rows are, such as ads, unless they are known to add up to whole campaigns
    partial: bool = False  # it is known to hold only a part of the account's spend
    remarks: tuple[str, ...] = ()  # on how it was read, each to follow its name

    @property
    def fullness(self) -> tuple[bool, bool, bool]:
        """Of two exports of the same days, the one for which this is greater is believed."""
        return not self.partial, not self.detail, self.level != ACCOUNT

    @property
    def daily(self) -> bool:
        return all(line.period.start == line.period.end for line in self.lines)
