"""Dates and lengths of time in Chinese or English, which say when a figure is of. No I/O."""

import calendar
import re
from collections.abc import Iterator

from kingclaw.lib.figures.vocabulary import Mention

DATE, WINDOW = "date", "window"
NEWEST, PREVIOUS = "newest", "previous"  # dates that are known only among others
_RELATIVE = {
    NEWEST: r"今[日天]|\btoday",
    PREVIOUS: r"前一個?(?:交易)?[日天]|昨[日天]|\b(?:previous (?:day|session)|day before)",
}

_MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?"
    r"|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)(?![a-z])"
)
_NAME = rf"(?P<name>{_MONTH})"
_Y, _M, _D = r"(?P<y>(?:19|20)\d\d)", r"(?P<m>1[0-2]|0?[1-9])", r"(?P<d>3[01]|[12]\d|0?[1-9])"
_END = r"(?![\d%]|[.,]\d)"
_DATES = [
    re.compile(rf"(?<![\d.$])(?<!\d,)(?:{spelling})")
    for spelling in [
        rf"(?P<y>(?:19|20|1)\d\d)(?P<mark>[-/.]){_M}(?P=mark){_D}{_END}",
        rf"{_Y}(?P<m>0[1-9]|1[0-2])(?P<d>[0-3]\d){_END}",
        rf"{_Y}[-/]{_M}{_END}",
        rf"(?:{_Y} ?年 ?)?{_M} ?月(?![線均])(?: ?{_D} ?[日號](?![均線]))?",
        rf"(?<![-/]){_M}/{_D}(?![/\d]*[- ]?(?:日|day)){_END}",
        rf"(?<![-/])(?P<m>0[1-9]|1[0-2])-(?P<d>[0-2]\d|3[01])(?![- ]?(?:[日天筆]|day)){_END}",
        rf"{_D}(?:st|nd|rd|th)?[ -]{_NAME}(?:,? {_Y}{_END})?",
        rf"(?<![A-Za-z]){_NAME}\.?(?: {_D}(?:st|nd|rd|th)?{_END})?(?:,? {_Y}{_END})?",
        rf"(?<=the ){_D}(?:st|nd|rd|th)",
        r"(?<![×*÷] )(?<![×*÷])(?P<y>199\d|20[0-3]\d)(?: ?年|(?![\d%]|[.,]\d| ?[元點張股筆×*÷=]| shares))",
    ]
]
# Several days or months, of which no one is that of a figure: 10、11 月, December 24–30, 22 to 28 December.
_AND = r"(?:(?:[–~、與和至到-]|,? and | to )\d\d?){1,4}"
_SEVERAL = re.compile(
    rf"(?<![\d.,/-])\d\d?{_AND} ?(?:月(?![線均])|{_MONTH})|(?:{_MONTH}|{_M} ?月) ?\d\d?{_AND}{_END}"
)
# A year that something starts or ends in is not the year that a figure is of.
_BOUND_BEFORE = re.compile(
    r"(?:since|from|until|through|to|before|after|excluding|without"
    r"|自|從|[扣拿去]掉|[排扣]除|除了|[至到–~-]) ?$",
    re.I,
)
_BOUND_AFTER = re.compile(r" ?(?:以來|以後|以前|之後|起|至今|[至到–~-] ?\d|to \d)")

_NUMERALS = dict(zip("一二兩三四五六七八九十半", [1, 2, 2, 3, 4, 5, 6, 7, 8, 9, 10, 0.5], strict=True))
_NUMERALS |= dict(
    zip(
        ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"],
        range(1, 11),
        strict=True,
    )
)
_NUMERALS |= {"twelve": 12, "a": 1, "the": 1, "past": 1, "half a": 0.5}
_DAYS = {"日|天|個?交易日|根|bars?|days?|sessions?": 1, "[週周]|weeks?|wk": 5, "個月|months?": 20}
_DAYS |= {"季|quarters?": 60, "年|years?": 240}
_WINDOW = re.compile(
    rf"(?<![\d.,a-z十上下前這每])(?P<n>\d{{1,3}}|{'|'.join(_NUMERALS)})[ -]?(?:trading )?"
    rf"(?P<unit>{'|'.join(_DAYS)})(?![a-z])|(?<![a-z])[SE]?MA ?\(?(?P<bars>\d{{1,3}})(?![\d]|[.,]\d)\)?",
    re.I,
)
# The 20 and the 60 of 20/60/240 日均線 and of "the 20- and 60-day averages".
_IN_A_LIST = re.compile(
    r"(?<![\d.,])(\d{1,3})(?=(?:-?(?:[/、與和及]|,? and |, | ?[/、與和及] ?)\d{1,3})+[- ]?(?:日|day|bar))"
)
# Traders count a month as 20 days, and calendars as 30.
_SAME = {7: 5, 21: 20, 22: 20, 30: 20, 63: 60, 90: 60, 126: 120, 250: 240, 252: 240, 260: 240, 365: 240}


def dates_in(text: str) -> Iterator[Mention]:
    """Each is YYYY-MM-DD with `?` for what is not said. A mere bound has no value."""
    for value, says in _RELATIVE.items():
        yield from (
            Mention(*found.span(), DATE, frozenset([value])) for found in re.finditer(says, text, re.I)
        )
    yield from (Mention(*found.span(), DATE, frozenset()) for found in _SEVERAL.finditer(text))
    for pattern in _DATES:
        for found in pattern.finditer(text):
            parts = found.groupdict()
            year, day = parts.get("y"), parts.get("d")
            month = _MONTHS[name[:3].lower()] if (name := parts.get("name")) else parts.get("m")
            year = str(int(year) + 1911) if year and len(year) == 3 else year
            value = "-".join([year or "????", *(f"{int(n):02}" if n else "??" for n in (month, day))])
            before = text[max(found.start() - 12, 0) : found.start()]
            is_bound = not day and (_BOUND_BEFORE.search(before) or _BOUND_AFTER.match(text, found.end()))
            yield Mention(*found.span(), DATE, frozenset([] if is_bound else [value]))


def same_date(said: str, known: str) -> bool:
    """`known` may be a year or a month alone, and then a day in it is another thing."""
    return said not in _RELATIVE and all(
        a == b or "?" in (a, b) or a + b == "- " for a, b in zip(said, known.ljust(10), strict=False)
    )


def windows_in(text: str) -> Iterator[Mention]:
    """Each is a number of trading days."""
    for found in _WINDOW.finditer(text):
        if found["bars"]:
            days = float(found["bars"])
        else:
            count = _NUMERALS.get(found["n"].lower()) or int(found["n"])
            days = count * next(n for unit, n in _DAYS.items() if re.fullmatch(unit, found["unit"], re.I))
        yield _window(found, int(days))
    yield from (_window(found, int(found[1])) for found in _IN_A_LIST.finditer(text))


def _window(found: re.Match[str], days: int) -> Mention:
    return Mention(*found.span(), WINDOW, frozenset([str(_SAME.get(days, days))]))
