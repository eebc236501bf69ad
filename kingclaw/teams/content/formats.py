"""Where a post or an ad can appear: its picture's size, and how long its words may be there."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

FormatName = Literal[
    "facebook_feed",
    "instagram_feed",
    "story",
    "threads",
    "google_search",
    "google_display",
    "google_display_square",
    "line_message",
    "line_ad",
    "line_ad_square",
    "shopee",
]
_HASHTAG = re.compile(r"(?<![A-Za-z0-9/&])[#＃]\w+")


def cells(text: str) -> int:
    """As Google counts: a Chinese character, or a full-width mark, is two."""
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in text)


def utf16_units(text: str) -> int:
    """As LINE counts a message: an emoji, or a rare character such as 𩸽, is two."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


class Format(NamedTuple):
    size: tuple[int, int] | None  # None if it has no picture
    text: int | None = None  # the most that the platform accepts, which is not where it folds the text
    headline: int | None = None
    count: Callable[[str], int] = len
    hashtags: int | None = None
    covered: tuple[float, float] = (0, 0)  # the shares of the top and the bottom that the app draws over


FORMATS: dict[FormatName, Format] = {
    "facebook_feed": Format((1080, 1350), 63_206),
    "instagram_feed": Format((1080, 1350), 2200, hashtags=30),
    "story": Format((1080, 1920), covered=(0.14, 0.2)),
    "threads": Format((1080, 1350), 500),
    "google_search": Format(None, 90, 30, cells),
    "google_display": Format((1200, 628), 90, 30, cells),
    "google_display_square": Format((1200, 1200), 90, 30, cells),
    "line_message": Format((1040, 1040), 500, count=utf16_units),
    "line_ad": Format((1200, 628), 75, 20),
    "line_ad_square": Format((1080, 1080), 75, 20),
    "shopee": Format((1024, 1024), 3000, 60),
}


class Excess(NamedTuple):
    format: FormatName
    field: str
    length: int
    most: int


def excesses(name: FormatName, text: str, headline: str | None) -> Iterator[Excess]:
    limits = FORMATS[name]
    for field, length, most in [
        ("text", limits.count(text), limits.text),
        ("headline", limits.count(headline or ""), limits.headline),
        ("hashtags", len(_HASHTAG.findall(text)), limits.hashtags),
    ]:
        if most is not None and length > most:
            yield Excess(name, field, length, most)
