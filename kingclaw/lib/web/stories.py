"""What feeds and search engines list, cut to the as-of date."""

from datetime import datetime

import msgspec

from kingclaw.lib.web.inquiry import Inquiry


class Story(msgspec.Struct, frozen=True, omit_defaults=True):
    title: str
    source: str
    date: str | None  # in the company's time zone
    url: str | None = None
    summary: str = ""


class Listed(msgspec.Struct, frozen=True):
    """`settled` is the latest time at which this wording may have been written."""

    title: str
    source: str
    url: str | None
    summary: str
    published: datetime | None
    settled: datetime | None


def known(inquiry: Inquiry, source: str, listed: list[Listed]) -> list[Listed]:
    if inquiry.is_past and (undated := sum(item.settled is None for item in listed)):
        inquiry.lacks(source, f"withheld for having no date: {undated}")
    return [item for item in listed if inquiry.knows(item.settled)]


def told(inquiry: Inquiry, item: Listed) -> Story:
    return Story(item.title, item.source, inquiry.local(item.published), item.url, item.summary)
