"""Finds the figures in Chinese or English prose, and which of them are called prices. No I/O."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

PERCENT = (100.0,)

# What a plain amount is multiplied by to be written in each unit. A 張 is a thousand shares.
_UNITS: dict[str, tuple[float, ...]] = {
    **dict.fromkeys(["%", "percent", "pct", "個百分點"], PERCENT),
    **dict.fromkeys(["千", "k", "K", "thousand"], (1e-3,)),
    **dict.fromkeys(["百萬", "M", "mn", "million"], (1e-6,)),
    **dict.fromkeys(["B", "bn", "billion"], (1e-9, 0.1)),  # the exchanges' sums come in 億
    **dict.fromkeys(["兆", "T", "trillion"], (1e-12, 1e-4)),
    "萬": (1e-4,),
    "千萬": (1e-7,),
    "億": (1e-8,),
    "萬張": (1e-7, 1e-4),
    "張": (1e-3,),
}
_FIGURE = re.compile(
    r"(?:(?<![A-Za-z\d._#])|(?<=USD|TWD|NTD))"
    r"(?P<number>(?:\d{1,3}(?:,\d{3})+(?!\d)|\d{1,15})(?:\.\d{1,15})?)(?![\d_])"
    rf"(?: ?(?P<unit>{'|'.join(sorted(_UNITS, key=len, reverse=True))})(?![A-Za-z]| ?[棒線]))?"
)
_MONTH, _DAY = r"(?:1[0-2]|0?[1-9])", r"(?:3[01]|[12]\d|0?[1-9])"
_NOT_FIGURES = re.compile(
    rf"""https?://[!-~]+
    | (?<![\d.])(?<!\d,)(?:
        (?:19|20|1)\d\d([-/.]){_MONTH}\1{_DAY} | (?:19|20)\d\d(?:[-/]{_MONTH}|[01]\d[0-3]\d)
        | {_MONTH}/{_DAY} | \d\d?:[0-5]\d(?::\d\d)?
        | \d{{4,6}}[A-Z]?\.TWO? | 00\d{{2,4}}  # Taiwanese codes
        | \d+(?:\ ?[/、]\ ?\d+)+(?=[- ]?(?:日|day))  # 20/60/240 日均線
    )(?!\d|[.,]\d)
    | (?:S&P|標普|Nasdaq|那斯達克|Russell|羅素|Nikkei|日經)[- ]?(?:500|100|2000|225)(?![\d.,]\d|\d)
    | (?<![a-z])(?:[SE]?MA|RSI|ATR|ADX|MACD|KD)\ ?\(\d{{1,3}}(?:,\ ?\d{{1,3}})*\)
    | (?<![a-z])[SE]?MA\ (?:5|10|20|50|60|100|120|200|240)(?!\d|[.,]\d)
    | (?<=[\u4e00-\u9fff])(?<![線撐力點價盤高低位])\ ?\(\d{{4}}\)  # 台積電(2330)
    | (?:9[059]%)(?=\ ?(?:信賴|信心|confidence|CI\b))
    | (?:(?:23\.6|38\.2|50|61\.8|78\.6)%|0\.(?:236|382|618|786))
      (?=\ ?(?:回檔位|回撤位|黃金|費波|斐波|fib|retracement))""",
    re.VERBOSE | re.IGNORECASE,
)
# A length of time, a count or a multiple is the author's own choice. 月線 and the like name a price.
_COUNTS = re.compile(
    r"[- ]?(?:[日天根個次筆倍期檔×]|[週周月季年](?!線)|分鐘|小時"
    r"|(?:bar|candle|minute|hour|session|day|week|month|year|trade|time|period|ATR|[SE]?MA)s?\b)|x\b",
    re.I,
)
# What else may follow a small whole number that is no price: 3 連黑, 20 June, 60s, the 1 of "support 1:".
_SMALL_COUNTS = re.compile(
    r" ?(?:[度連大條項成點道檔:)]|(?:point|touche|test|rule)s?\b"
    r"|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b)|[a-z]",
    re.I,
)
_NAMES_A_PRICE = re.compile(
    r"(?:支撐|壓力|阻力|收盤|收在|收於|收報|現價|(?<!目標)股價|高點|低點|前高|前低"
    r"|(?<![a-z])(?:supports?|resistances?|close[sd]?|closing price|highs?|lows?|(?:trades|trading) at))"
    r"(?:[ :(*`~約在於為是位區間價帶落的$]"
    r"|at|of|is|was|sits|lies|near|around|about|level|zone|NT|US|TWD|USD)*$",
    re.I,
)
# Not the ticker of "2330 支撐在 1,040".
_NAMED_AFTER = re.compile(
    r"[ *元的]*(?:附近|一帶)?的?(?:支撐|壓力|阻力|support|resistance)(?!(?:[ :*$在於約位價區落]|at|is)*\d)",
    re.I,
)
_JOINS = re.compile(r"[ *元]*(?:[-–—~/、至到]|to)[ *$]*")
_MONEY_BEFORE, _MONEY_AFTER = re.compile(r"(?:\$|USD|TWD) ?$"), re.compile(" ?美?元")
_ABOUT_BEFORE = re.compile(r"(?:約|~|near|around|about|roughly)[ *$]*$", re.I)
_ABOUT_AFTER = re.compile(r"[ *元]*(?:附近|左右|上下|一帶|整數|關卡)")
_PLUS = re.compile(r"\+(?:(?:NT|US)?\$)?\Z")
# Not a bullet, a hyphen or a dash, nor the middle of 5%-12% or 1 萬 -2 萬.
_MINUS = re.compile(r"(?:\A|[^-\s\d%千萬億兆張元](?: +|(?<![A-Za-z])))[-−](?:(?:NT|US)?\$)?\Z")
_OF = re.compile(r"\b(?:of|in|since) $", re.I)


class Figure(NamedTuple):
    text: str
    value: float
    rounding: float
    scales: tuple[float, ...] = (1,)
    is_price: bool = False
    is_field: bool = False  # of a deliverable, as opposed to a number in its prose
    sign: int = 0  # 1 or -1 if it is written with one; words such as 下跌 are not read


def figures_in(prose: str) -> Iterator[Figure]:
    """Those that claim something: no dates, names, counts, or small whole numbers that stand alone."""
    text, price_end = _without_names(prose), None
    for match in _FIGURE.finditer(text):
        number, unit, value = match["number"], match["unit"], _value(match)
        before, after = text[max(match.start() - 40, 0) : match.start()], text[match.end() :][:20]
        if not unit and _is_count_or_date(number, before, after):
            continue
        follows_price = price_end and _JOINS.fullmatch(text, price_end, match.start())
        is_price = not unit and bool(follows_price or _is_called_price(number, before, after))
        price_end = match.end() if is_price else None
        if unit or is_price or _is_amount(number, before, after):
            about = bool(_ABOUT_BEFORE.search(before) or _ABOUT_AFTER.match(after))
            scales = _UNITS.get(unit, (1,))
            sign = 1 if _PLUS.search(before) else -1 if _MINUS.search(before) else 0
            yield Figure(match[0], value, rounding(number, about=about), scales, is_price, sign=sign)


def _is_small(number: str) -> bool:
    return number.isdigit() and int(number) < 100


def _may_be_year(number: str) -> bool:
    return number.isdigit() and 1990 <= int(number) <= 2099


def _is_count_or_date(number: str, before: str, after: str) -> bool:
    if _COUNTS.match(after) or (_is_small(number) and _SMALL_COUNTS.match(after)):
        return True
    return _may_be_year(number) and bool(_OF.search(before))


def _is_called_price(number: str, before: str, after: str) -> bool:
    if _NAMES_A_PRICE.search(before):
        return True
    return not (_is_small(number) or _may_be_year(number)) and bool(_NAMED_AFTER.match(after))


def _is_amount(number: str, before: str, after: str) -> bool:
    if _is_small(number) or _may_be_year(number):
        return bool(_MONEY_BEFORE.search(before) or _MONEY_AFTER.match(after))
    return True


def numbers_in(text: str) -> Iterator[float]:
    """All that a source says, each also as a plain amount, so that "$42 billion" supports 420 億."""
    for match in _FIGURE.finditer(_without_names(text) if len(text) > 12 else text):
        yield _value(match)
        if match["unit"]:
            yield _value(match) / _UNITS[match["unit"]][0]


def rounding(number: str, *, about: bool = False) -> float:
    """Half of the last digit. In "about 1,050" that is the 5, though two digits always count."""
    whole, _, decimals = number.replace(",", "").partition(".")
    zeros = len(whole) - max(len(whole.rstrip("0")), 2) if about and not decimals else 0
    return 0.5001 * 10.0 ** (max(zeros, 0) - len(decimals))


def _without_names(text: str) -> str:
    return _NOT_FIGURES.sub(" ", unicodedata.normalize("NFKC", text))


def _value(match: re.Match[str]) -> float:
    return float(match["number"].replace(",", ""))
