"""Works out a figure from references and from numbers that the writer was told. No I/O."""

import ast
import math
import operator
import re
import statistics
from collections.abc import Callable
from typing import NamedTuple

from kingclaw.errors import BadInput
from kingclaw.lib.figures.facts import Fact
from kingclaw.lib.figures.numbers import Number, exactly, narrow, numbers_in
from kingclaw.lib.figures.references import REFERENCE, References

MAX_CHARACTERS = 1500

_TERM = re.compile(
    rf"{REFERENCE.pattern}|(?P<bare>\bc\d+\b|\b[a-z_][\w#]*(?:\.\w+|\[\d+\])+)"
    r"|(?P<typed>(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?: ?[%萬億])?)"
)
_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[..., float]] = {
    "abs": abs,
    "sqrt": math.sqrt,
    "floor": math.floor,
    "min": min,
    "max": max,
    "sum": lambda *values: math.fsum(values),
    "mean": lambda *values: statistics.fmean(values),
}
_CONSTANTS = (252, 365)


class Calculation(NamedTuple):
    value: float
    formula: str  # with the values written in
    inputs: dict[str, Fact]  # by reference
    grounded: int  # how many of its numbers the writer did not pick


def calculate(expression: str, references: References, was_told: Callable[[Number], bool]) -> Calculation:
    """Raises BadInput with what to put right."""
    terms: list[tuple[float, str]] = []
    inputs: dict[str, Fact] = {}
    told: set[float] = set()

    def name_of(term: re.Match[str]) -> str:
        if term["typed"]:
            number = _typed(term["typed"])
            if was_told(number):
                told.add(number.value)
            elif not _may_be_chosen(number):
                raise BadInput(
                    f"{number.text} is in nothing that you were told. Give a tool's figure by reference, "
                    "and a choice of your own in at most two digits"
                )
            terms.append((number.value, number.text))
        else:
            reference, fact = references.resolve(term[1] or term["bare"])
            inputs[reference] = fact
            terms.append((fact.value, _in_full(fact)))
        return f"_{len(terms) - 1}"

    if len(expression) > MAX_CHARACTERS:
        raise BadInput(f"an expression may have {MAX_CHARACTERS:,} characters")
    plain = narrow(expression.replace("*", "×")).replace("×", "*").replace("÷", "/").replace("^", "**")
    named = _TERM.sub(name_of, plain).strip()
    if not inputs and not told:
        raise BadInput(
            "all its numbers are your own choices. One must be a reference, or a figure that you were told"
        )
    formula = re.sub(r"_(\d+)", lambda found: _bracketed(terms[int(found[1])][1]), named)
    return Calculation(
        evaluate(named, [value for value, _ in terms]), formula, inputs, len(inputs) + len(told)
    )


def evaluate(expression: str, values: list[float]) -> float:
    """`_0` stands for the first of the `values`."""

    def value_of(node: ast.expr) -> float:
        match node:
            case ast.Name(id=name) if re.fullmatch(r"_\d+", name):
                return values[int(name[1:])]
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](value_of(left), value_of(right))
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](value_of(operand))
            case ast.Call(ast.Name(id=name), arguments, []) if name in _FUNCTIONS:
                return _FUNCTIONS[name](*map(value_of, arguments))
        raise SyntaxError

    try:
        value = float(value_of(ast.parse(expression, mode="eval").body))
    except (SyntaxError, TypeError, IndexError, RecursionError, MemoryError):
        raise BadInput(
            f"use only references, numbers, + - * / ^, brackets and {', '.join(_FUNCTIONS)}"
        ) from None
    except (ArithmeticError, ValueError) as error:
        raise BadInput(f"it has no value: {error}") from None
    if not abs(value) < 1e30:
        raise BadInput("it has no value: the result is too large")
    return float(f"{value:.12g}")


def _may_be_chosen(number: Number) -> bool:
    """1.08 and 0.945 are a rise of 8% and a fall of 5.5%."""
    is_factor = abs(number.value - 1) < 0.5 and exactly(number.value - 1).figures <= 2
    return number.figures <= 2 or is_factor or number.value in _CONSTANTS


def _in_full(fact: Fact) -> str:
    """So that 14.53% - 14.27% does not look like 0.2%."""
    return (
        f"{fact.value * 100:.4g}%" if fact.unit == "percent" and 1e-4 < abs(fact.value) < 10 else fact.shown
    )


def _bracketed(term: str) -> str:
    return f"({term})" if term.startswith("-") else term


def _typed(text: str) -> Number:
    """The $ keeps 2025 from being taken for a year, and 0.5 for a code."""
    if not (numbers := numbers_in(f"${text}", [])):
        raise BadInput(f"{text[:40]} cannot be read as a number")
    return numbers[0]
