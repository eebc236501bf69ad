"""Reading limits from what he types. Pure."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal

from kingclaw.errors import BadInput
from kingclaw.lib.words import Words
from kingclaw.sdk import clip
from kingclaw.teams.quant.portfolio.limits import FRACTIONS, Limits
from kingclaw.teams.quant.portfolio.limits.wording import percent

_STEP = Decimal("0.0001")  # what he is shown is all that there is
_MOST = dict.fromkeys(FRACTIONS, Decimal(1)) | {"max_exposure": Decimal(10)}
_MAY_BE_ALL = ("max_position", "max_exposure")

_TENTHS = dict(zip("一二兩三四五六七八九十", [1, 2, 2, *range(3, 11)], strict=True))
_SHARE = re.compile(
    rf"(?<![\d.])(\d+(?:\.\d+)?) ?(?:%|percent|趴)|(?<![\d.十])([1-9{''.join(_TENTHS)}]) ?成(半)?"
)
_CLAUSES = re.compile(r"[,;。、\n]|\.(?!\d)|\band\b|而且|並且|且|(?<=[%成半]) (?=[單每總回最不])", re.I)
_SUBJECTS = {
    "max_drawdown": r"回撤|回檔|drawdown|\bmdd\b",
    "risk_per_trade": r"[單每]一?[筆次].*(?:風險|虧|賠|損失)|(?:risk|los[es]).*(?:a|per|each|every) trade",
    "max_exposure": r"總(?:曝險|部位|持股|倉位)|持股水位|exposure",
    "max_position": r"單一?(?:部位|持股|個股|標的|股票)|[單每]一?檔|(?<!total )position",
}
# These speak of something else: a range, a price's fall, a floor, or a part of the portfolio.
_OTHER = re.compile(
    r"\d ?(?:[-~到至]|to) ?\d|停損|止損|至少|以上|不低於|產業|類股|\b(?:stop|at least|min|sector)", re.I
)
_NO_SHORTS = re.compile(
    r"(?:不|禁止?|別|勿)(?:要|能|可以?|准|得|允許)?[放做作賣]空|只做多|\b(?:no|never|don.t) short|long.only",
    re.I,
)


def read_fraction(typed: str, name: str, words: Words) -> Decimal | None:
    """0.3 or 30%, and None for `none`. A bare 30 could be either, and so could 1 as a risk or a drawdown."""
    text = unicodedata.normalize("NFKC", typed).strip().lower()
    if text in ("none", "off", "不限"):
        return None
    label = words(f"limits.{name}")
    if not (match := re.fullmatch(r"(\d{1,6}(?:\.\d{0,12})?|\.\d{1,12}) ?(%?)", text)):
        raise BadInput(words("limits.unreadable", name=label, typed=clip(typed, 40)))
    number = Decimal(match[1])
    if match[2]:
        return checked(number / 100, name, words)
    if number > 1 or (number == 1 and name not in _MAY_BE_ALL):
        raise BadInput(words("limits.ambiguous", name=label, typed=match[1]))
    return checked(number, name, words)


def checked(fraction: Decimal, name: str, words: Words) -> Decimal:
    if not _is_valid(fraction, name):
        raise BadInput(words("limits.out_of_range", name=words(f"limits.{name}"), most=percent(_MOST[name])))
    return fraction


def suggested_by(text: str) -> Limits:
    """What free text plainly says. It is only ever shown to him, and a doubtful clause is left out."""
    text = unicodedata.normalize("NFKC", text)
    found: dict[str, set[Decimal]] = {}
    for clause in _CLAUSES.split(text):
        names = [name for name, pattern in _SUBJECTS.items() if re.search(pattern, clause, re.I)]
        if len(names) == len(shares := [*_shares(clause)]) == 1 and not _OTHER.search(clause):
            found.setdefault(names[0], set()).update(shares)
    agreed = {name: min(shares) for name, shares in found.items() if len(shares) == 1}
    valid = {name: share for name, share in agreed.items() if _is_valid(share, name)}
    return Limits(**valid, no_shorts=bool(_NO_SHORTS.search(text)))


def _shares(clause: str) -> Iterator[Decimal]:
    for number, tenths, half in _SHARE.findall(clause):
        yield (
            Decimal(number) / 100 if number else (Decimal(_TENTHS.get(tenths, tenths)) * 2 + bool(half)) / 20
        )


def _is_valid(fraction: Decimal, name: str) -> bool:
    return fraction.is_finite() and _STEP <= fraction <= _MOST[name] and fraction == fraction.quantize(_STEP)
