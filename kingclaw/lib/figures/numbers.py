"""Finds the numbers in Chinese or English prose, with the unit and the precision that each is typed in."""

import re
from typing import Literal, NamedTuple

from kingclaw.lib.figures.vocabulary import Unit

Form = Literal["percent", "times", "money", "plain"]
Hedge = Literal["", "about", "over", "under"]
UNITS_OF: dict[Form, set[Unit | None]] = {
    "percent": {"percent", None},
    "times": {"ratio", None},
    "money": {"level", "amount", None},
    "plain": {"level", "amount", "count", "ratio", None},
}

# One character for one, so that places in the text stay put. A Chinese comma must not join two numbers.
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code) not in "，；！？"}
_NARROW |= {ord(wide): ord(plain) for wide, plain in zip("−‑　\xa0`", "--   ", strict=True)}

_PERCENT = r"%|percent(?:age[ -]points?)?|(?<=\.\d-)point|(?<=\.\d\d-)point"
_PERCENT += r"|per cent|pct|p?pts?|pp|個?百分點|趴|成(?![本交長為立果效功])"
_MULTIPLES = {"千|k|thousand": 1e3, "萬": 1e4, "百萬|m|mn|million": 1e6, "千萬": 1e7, "億": 1e8}
_MULTIPLES |= {
    "b|bn|billion": 1e9,
    "兆|t|tn|trillion": 1e12,
    "cents?": 0.01,
    "bps?|basis points?|個基點": 1e-4,
}
_NUMBER = re.compile(
    r"(?:(?<![A-Za-z\d._#])|(?<=USD|TWD|NTD))"
    r"(?P<digits>(?:\d{1,3}(?:,\d{3}){1,5}(?!\d)|\d{1,15})(?:\.\d{1,15})?)(?![\d_]|\.\d)"
    rf"(?:[ -]?(?:(?P<percent>{_PERCENT})|(?P<multiple>{'|'.join(_MULTIPLES)}))(?![a-z]| ?[棒線值]))?"
    r"(?P<lots> ?(?:張(?![單訂券圖卡]|發票)|lots?\b))?",
    re.I,
)
_TENTHS = re.compile(
    r"(?<![第這那])([一二兩三四五六七八九])成([一二三四五六七八九半])?(?![本交長為立果效功])"
)
_DIGITS = dict(zip("一二兩三四五六七八九半", [1, 2, 2, 3, 4, 5, 6, 7, 8, 9, 5], strict=True))
_NOT_NUMBERS = re.compile(
    r"""https?://[!-~]+ | (?<=連)\ ?\d(?![\d.,])
    | (?<![\d.])\d\d?:[0-5]\d(?::\d\d)?(?!\d|\.\d) | ^\ *\d{1,2}[.)、](?!\d)
    | (?<![\d.,])0\d{3,}\w* | (?<![\d.,])\d{4,6}[A-Z]?\.[A-Z]{1,3}\b | 第\ ?\d+ | \b(?:step|run|no\.)\ \d+
    | (?<=[\u4e00-\u9fff])(?<![線撐力點價盤高低位])\ ?\(\d{4}\)  # a company's code
    | (?<![a-z])[A-Z]{2,4}\ ?\(\d{1,3}(?:,\ ?\d{1,3})*(?=[)，,])  # RSI(14), MACD(12, 26, 9)
    | 9[059]%(?=\ ?(?:信賴|信心|confidence|CI\b)) | (?<=\d\ to\ )1(?![\d.,]\d|\d|%) | (?<=\d:)1(?!\.?\d)
    | (?:S&P|標普|Nasdaq|那斯達克|[台臺]灣|Russell|羅素|Nikkei|日經)
      [-\ ]?(?:50|100|225|500|2000)(?![\d%]|[.,]\d)
    | (?<![\d.,])\d(?=\ ?(?:大|度|連|:\ ?\d\d))  # 3 大法人, 3 連黑, and the 2 of "support 2: 533"
    | (?<=每)\ ?1(?![\d%]|[.,]\d) | \b(?=[a-f\d-]*[a-f])[a-f\d]{8}[a-f\d-]*\b  # 每 1 元; a hash or an id
    | (?<![\d.])1(?=\ ?[:比]\ ?\d) | \d+(?:st|nd|rd|th|s)\b | \d{4}\ ?[QH]\d
    | (?:(?:23\.6|38\.2|50|61\.8|78\.6)%|0\.(?:236|382|618|786))
      (?=\ ?(?:回檔位|回撤位|黃金|費波|斐波|[Ff]ib|retracement))
    | \d+(?:\.\d+)?[-\ ]?(?:分鐘|小時|秒|歲|(?:minute|hour|second|year)s?\b|年(?!線|化))""",
    re.VERBOSE | re.MULTILINE,
)
_TIMES = re.compile(
    r" ?倍| times (?:the|its|their|as|that|forward|earnings|[a-z]+er)\b"
    r"|[x×](?![a-z]| ?\d)|(?: to |:)1(?![\d%]|[.,]\d)",
    re.I,
)
_CURRENCY = r"(?:(?:NT|US)?\$|USD|TWD|NTD|新?台幣)"
_MONEY_BEFORE, _MONEY_AFTER = re.compile(rf"{_CURRENCY} ?$"), re.compile(r" ?(?:美?元|塊|USD|TWD|dollars)")
_LEAD = rf"[ +-]*{_CURRENCY}? ?$"
_HEDGES: dict[Hedge, tuple[str, str]] = {
    "over": (r"逾|超過|多於|至少|\b(?:over|more than|at least|above)|高於|>", r"多|出頭|以上|餘|\+|or more"),
    "under": (
        r"不到|不足|未達|(?<![最附])近|\b(?:under|less than|below|nearly|almost|within|at most)|低於|<",
        r"以[內下]|之內|or less",
    ),
    "about": (
        r"約|大概|~|≈|\b(?:near|around|about|roughly|some|approximately)",
        r"附近|左右|上下|一帶|整數|關卡|大關",
    ),
}
_HEDGE_PATTERNS = {
    hedge: (re.compile(rf"(?:{before}){_LEAD}", re.I), re.compile(rf" ?[元張點]? ?的?(?:{after})", re.I))
    for hedge, (before, after) in _HEDGES.items()
}
_PLUS = re.compile(rf"\+{_CURRENCY}?\Z")
# Not a bullet, a hyphen or a dash, nor the middle of 5%-12% or 1 萬 -2 萬.
_MINUS = re.compile(rf"(?:(?:\A|[^-\s\d%千萬億兆張元])(?: +|(?<![A-Za-z]))|\n)[-–]{_CURRENCY}?\Z|負 ?\Z")
_RANGE = re.compile(rf" ?(?:[-–—~至到]|to) ?{_CURRENCY}?")

_AND = re.compile(" ?[、與和] ?")
_FENCED = re.compile(r"^ *```.*?(?:^ *```|\Z)", re.DOTALL | re.MULTILINE)


class Number(NamedTuple):
    """`value` and `rounding` are in single units and without the sign: 12.5% is 0.125, and 3 萬 is 30,000."""

    start: int
    end: int
    text: str
    value: float
    rounding: float  # half of the last digit
    step: float  # the last digit that is not a trailing zero
    form: Form = "plain"
    multiple: float = 1
    sign: int = 0  # 1 or -1 if it is written with one
    hedge: Hedge = ""

    @property
    def figures(self) -> int:
        """How many are significant."""
        return len(str(round(self.value / self.step)))

    @property
    def is_in_points(self) -> bool:
        """The difference of two percentages."""
        return bool(re.search("點|point|pp|pt", self.text))

    @property
    def is_round(self) -> bool:
        """As a number that someone picks would be: 8%, 25%, 1.5 or 4,200, but not 94."""
        digits = round(self.value / self.step)
        return digits <= 12 or (digits < 100 and (digits % 5 == 0 or self.step / self.multiple >= 10))

    @property
    def span(self) -> tuple[float, float]:
        """The values that it is a fair way to write."""
        loose = self.rounding
        if self.hedge or self.value >= 1000 * self.rounding * 2:  # 16,200 for 16,198, but not 1,000 for 1,040
            most = 0.05 if self.hedge else 0.005
            loose = max(loose, min(self.step / 2, self.value * most))
        reach = max(loose, min(self.step, self.value * 0.1))
        low = reach if self.hedge == "under" else loose
        return self.value - low, self.value + (reach if self.hedge == "over" else loose)

    def is_exactly(self, value: float) -> bool:
        """To its last digit."""
        return abs(abs(value) - self.value) <= self.rounding

    def fits(self, value: float) -> bool:
        low, high = self.span
        return low <= abs(value) <= high


def narrow(text: str) -> str:
    """With narrow digits, and blanks for its code and its emphasis."""
    text = _FENCED.sub(lambda code: " " * len(code[0]), text)
    return re.sub(r"\*(?! )|(?<! )\*", " ", text.translate(_NARROW))  # emphasis, but not 3 * 4


def numbers_in(text: str, names: list[tuple[int, int]]) -> list[Number]:
    """`text` has been through `narrow`. Digits inside one of the `names`, such as a date, are no number."""
    hidden = bytearray(len(text))
    for start, end in [*names, *(found.span() for found in _NOT_NUMBERS.finditer(text))]:
        hidden[start:end] = b"\1" * (end - start)
    found = [_number(text, each) for each in _NUMBER.finditer(text) if not hidden[each.start()]]
    found += [_tenths(text, each) for each in _TENTHS.finditer(text)]
    return _with_units_of_ranges(text, sorted(found))


def exactly(value: float) -> Number:
    """The number in a field of its own."""
    digits = f"{abs(value):.10f}".rstrip("0").rstrip(".")
    rounding, step = _precision(digits)
    return Number(0, 0, digits, abs(value), min(rounding, abs(value) * 0.005), step, sign=-(value < 0))


def _number(text: str, found: re.Match[str]) -> Number:
    before, after = text[max(found.start() - 24, 0) : found.start()], text[found.end() :][:16]
    form: Form = "plain"
    multiple = next((n for u, n in _MULTIPLES.items() if re.fullmatch(u, found["multiple"] or "", re.I)), 1)
    if found["percent"]:
        form, multiple = "percent", 0.1 if found["percent"] == "成" else 0.01
    elif multiple == 1e-4:
        form = "percent"
    elif _MONEY_BEFORE.search(before) or _MONEY_AFTER.match(after) or multiple < 1:
        form = "money"
    elif _TIMES.match(after) or (after.startswith(" times") and "." in found["digits"]):
        form = "times"
    multiple *= 1000 if found["lots"] else 1  # a 張 is a thousand shares
    rounding, step = _precision(found["digits"])
    return Number(
        *found.span(),
        found[0],
        float(found["digits"].replace(",", "")) * multiple,
        rounding * multiple,
        step * multiple,
        form,
        multiple,
        1 if _PLUS.search(before) else -1 if _MINUS.search(before) else 0,
        _hedge(before, after),
    )


def _tenths(text: str, found: re.Match[str]) -> Number:
    """六成八 is 68%."""
    value, step = _DIGITS[found[1]] / 10 + _DIGITS.get(found[2], 0) / 100, 0.01 if found[2] else 0.1
    hedge = _hedge(text[max(found.start() - 24, 0) : found.start()], text[found.end() :][:16])
    return Number(*found.span(), found[0], value, step * 0.5001, step, "percent", 0.01, 0, hedge)


def _hedge(before: str, after: str) -> Hedge:
    for hedge, (leading, trailing) in _HEDGE_PATTERNS.items():
        if leading.search(before) or trailing.match(after):
            return hedge
    return ""


def _precision(digits: str) -> tuple[float, float]:
    whole, _, decimals = digits.replace(",", "").partition(".")
    place = 10.0 ** -len(decimals)
    zeros = 0 if decimals or whole == "0" else len(whole) - len(whole.rstrip("0"))
    return 0.5001 * place, place * 10**zeros


def _with_units_of_ranges(text: str, numbers: list[Number]) -> list[Number]:
    """The 5 of 5–8% is a percentage too, and in 2.9 萬、3 萬張 both are lots."""
    for place in reversed(range(len(numbers) - 1)):
        number, after = numbers[place : place + 2]
        scale = after.multiple / number.multiple
        is_range = _RANGE.fullmatch(text, number.end, after.start) and number.value * scale < after.value
        is_lots = scale == 1000 and _AND.fullmatch(text, number.end, after.start)
        if (is_range and number.multiple == 1) or is_lots:
            sizes = {name: getattr(number, name) * scale for name in ("value", "rounding", "step")}
            form = after.form if number.form == "plain" else number.form
            numbers[place] = number._replace(form=form, multiple=after.multiple, **sizes)
    return numbers
