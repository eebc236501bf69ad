"""Whether a row counts 張 or 股, and whether its sums agree. What could be either is asked, never guessed."""

import re
from decimal import Decimal
from typing import NamedTuple

from kingclaw.errors import BadInput
from kingclaw.lib.amounts import read_amount
from kingclaw.lib.words import Words
from kingclaw.teams.quant.portfolio.holdings import LOT
from kingclaw.teams.quant.portfolio.statements.blocks import Unit
from kingclaw.teams.quant.portfolio.statements.questions import Question
from kingclaw.teams.quant.portfolio.statements.reader import Line
from kingclaw.teams.quant.portfolio.statements.spelling import plain, split_unit
from kingclaw.teams.quant.portfolio.wording import number

MOST_LOTS = 499  # in one order, by the exchanges' rules
_BETWEEN = 100  # times quantity × price. Fees and loans keep an amount far from it, on either side
_NUMBER = r"(?:\d+(?:,\d{3})*(?:\.\d+)?[百千萬]?|[一二兩三四五六七八九十半][一二兩三四五六七八九十百千萬零]*)"
_MENTION = re.compile(
    rf"{_NUMBER}(?: ?張(?:半|[又零 ]*{_NUMBER} ?股)?| ?(?:股(?![票價利息])|lots?|shares?))?", re.I
)
_UNIT_WORD = re.compile(r"(?<![這那])張|(?<![台美持個])股(?![票價利息])|\b(lots?|shares?)\b", re.I)


class _Counted(NamedTuple):
    shares: Decimal
    figure: Decimal
    unit: Unit | None


def taiwanese_shares(
    line: Line, price: Decimal | None, amount: Decimal | None, otherwise: Unit | None, words: Words
) -> Decimal:
    """By its amount, its own unit or its heading, which must agree. `otherwise` counts only without them."""
    count = abs(line.values.numbers["quantity"])
    unit = split_unit(line.values["quantity"])[1] or line.unit
    if price and amount:
        by_amount: Unit = "lots" if abs(amount) > count * price * _BETWEEN else "shares"
        if unit and unit != by_amount:
            raise BadInput(words(f"statement.not_{unit}", count=number(count), amount=number(abs(amount))))
        unit = by_amount
    if not (unit := unit or otherwise):
        raise Question(words("statement.which_unit", count=number(count)), "unit")
    return count * LOT if unit == "lots" else count


def is_near(amount: Decimal, expected: Decimal, shares: Decimal, price: Decimal, currency: str) -> bool:
    """Within what rounding explains: the price may be an average, and the sum is cut to the smallest coin."""
    coin = Decimal(1) if currency in ("TWD", "JPY", "KRW") else Decimal("0.02")
    last_place = Decimal(1).scaleb(min(int(price.as_tuple().exponent), -2))
    return abs(amount - expected) <= coin + shares * last_place / 2


def spoken_shares(quantity: str, said: str, is_taiwanese: bool, words: Words) -> Decimal:
    """`quantity` is a model's copy of his words, `said`. It may not add a unit, or change one."""
    text = plain(quantity)
    if text.startswith(("-", "−")):
        raise BadInput(words("ledger.not_positive", what=words("ledger_field.shares"), value=text[:30]))
    if (counted := _count(text)) is None:
        raise BadInput(words("entries.unclear", what=words("ledger_field.shares"), value=text[:30]))
    shares, count, unit = counted
    if not is_taiwanese:
        if unit == "lots":
            raise BadInput(words("entries.no_lots"))
        return shares
    said = plain(said.replace("，", " "))  # which would else become the comma of thousands
    mentions = [each for found in _MENTION.finditer(said) if (each := _count(found[0]))]
    his_units = {each.unit for each in mentions if each.figure == count}
    is_stated = any(each.unit and each.shares == shares for each in mentions)
    if unit is None and len(his_units) == 1 and None not in his_units:  # the model dropped it
        return count * LOT if "lots" in his_units else count
    is_changed = bool(his_units - {None}) and not is_stated
    bare = {each.figure for each in mentions} if not names_a_unit(said) else set()
    if shares not in bare and shares / LOT in bare:  # the model took it for lots
        raise _which_unit(shares / LOT, words)
    could_be_lots = (unit is None or count in bare) and not is_stated and count <= MOST_LOTS
    if is_changed or could_be_lots:
        raise _which_unit(count, words)
    return shares


def _which_unit(count: Decimal, words: Words) -> BadInput:
    return BadInput(words("entries.which_unit", count=number(count), shares=number(count * LOT)))


def names_a_unit(said: str) -> bool:
    return bool(_UNIT_WORD.search(said))


def _count(text: str) -> _Counted | None:
    """兩張, 一張半, 2 張 300 股, 三百股 or 300."""
    if mixed := re.fullmatch(r"(.+?) ?張 ?(?:(半)|[又零]? ?(.+?) ?股)", text):
        lots, odd = read_amount(mixed[1]), read_amount(mixed[3] or str(LOT // 2))
        if not (lots and odd):
            return None
        count = Decimal(f"{lots.value:.15g}")
        return _Counted(count * LOT + Decimal(f"{odd.value:.15g}"), count, "lots")
    figure, unit = split_unit(text.replace("零股", "股"))
    if (amount := read_amount("0.5" if figure == "半" else figure)) is None:
        return None
    count = Decimal(f"{amount.value:.15g}")
    return _Counted(count * LOT if unit == "lots" else count, count, unit)
