"""Checks a sum that prose writes out, as in 558 − 545.99 = 12.01. No I/O."""

import re
from collections.abc import Callable

from kingclaw.errors import BadInput
from kingclaw.lib.figures.calculator import evaluate
from kingclaw.lib.figures.facts import ARITHMETIC, Fact, without_inputs
from kingclaw.lib.figures.verdicts import Verdict

_NOT_SIGNS = re.compile(r"[^-–+×*÷/()]")
_SIGNS = str.maketrans("–×÷", "-*/")
_OF, _IS = re.compile(r" ?元?的 ?| of (?:NT|US)?\$?"), re.compile(r" ?(?:就?是|為|等於|is|=) ?(?:NT|US)?\$?")
_WORDS = r"[^-–+×*÷/=≈，,;；:\d]{0,16}"  # such as the names and units of the terms
_OPERATOR, _EQUALS = re.compile(rf"{_WORDS}[-–+×*÷/]{_WORDS}"), re.compile(rf"{_WORDS}[=≈]{_WORDS}[+-]?")


def check_equation(
    verdicts: list[Verdict], place: int, task: str, is_known: Callable[[Verdict], bool]
) -> None:
    """If it holds, it also vouches for terms that are known but go unnamed."""
    verdict, terms = verdicts[place], _terms(verdicts, place)
    if len(terms) < 2 or (fact := _result(terms, verdict, task)) is None:
        return
    number = verdict.figure.number
    if not (number.fits(fact.value) or number.fits(fact.value * number.multiple)):
        if verdict.is_doubted or (verdict.fact and verdict.fact.tool == ARITHMETIC):
            verdict.doubt((fact,))
        return
    for term in terms:
        if term.status == "unchecked" and (is_known(term) or term.figure.number.is_round):
            term.settle(None)
    if verdict.status != "sourced" and not any(term.is_doubted for term in terms):
        verdict.settle(fact)


def _terms(verdicts: list[Verdict], place: int) -> list[Verdict]:
    if place >= 2 and _is_a_share(*verdicts[place - 2 : place + 1]):
        return verdicts[place - 2 : place]
    if not _EQUALS.fullmatch(verdicts[place].figure.lead):
        return []
    sentence = verdicts[place].leaf.address, verdicts[place].figure.sentence
    terms: list[Verdict] = []
    for term in reversed(verdicts[max(place - 30, 0) : place]):
        is_joined = not terms or _OPERATOR.fullmatch(terms[0].figure.lead)
        if not is_joined or (term.leaf.address, term.figure.sentence) != sentence:
            break
        terms.insert(0, term)
    return terms


def _is_a_share(first: Verdict, second: Verdict, result: Verdict) -> bool:
    """As in "15% of 2,400 is 360" and 500 萬的 1% 是 5 萬."""
    forms = [each.figure.number.form == "percent" for each in (first, second, result)]
    is_joined = _OF.fullmatch(second.figure.lead) and _IS.fullmatch(result.figure.lead)
    return bool(is_joined) and forms in ([True, False, False], [False, True, False])


def _result(terms: list[Verdict], verdict: Verdict, task: str) -> Fact | None:
    joints = [_NOT_SIGNS.sub("", each.figure.lead).translate(_SIGNS) or "*" for each in terms[1:]]
    closing = ")" * verdict.figure.lead.count(")")
    template = "{}" + "".join(f" {joint} {{}}" for joint in joints) + closing
    template = "(" * (template.count(")") - template.count("(")) + template
    first = terms[0].figure.number
    values = [first.value * (first.sign or 1), *(each.figure.number.value for each in terms[1:])]
    try:
        value = evaluate(template.format(*(f"_{n}" for n in range(len(terms)))), values)
    except BadInput:
        return None
    return Fact(
        value,
        ARITHMETIC,
        task,
        unit="percent" if verdict.figure.number.form == "percent" else None,
        said=verdict.figure.phrase,
        formula=template.format(*(each.figure.number.text for each in terms)),
        inputs=tuple(without_inputs(each.fact) for each in terms if each.fact),
    )
