"""Each number that a tool returned, with its measure, its unit and its address. No I/O."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import msgspec

from kingclaw.lib.figures.periods import DATE, WINDOW, windows_in
from kingclaw.lib.figures.vocabulary import Unit, Vocabulary

NAME = "name"  # the aspect that says which row of a list a number is in
# As the tools of figures: the role's calculation, one that code followed in its prose, and its own pick.
CALCULATE, ARITHMETIC, CHOICE = "calculate", "arithmetic", "choice"
_IS_DATE = re.compile(r"(?:19|20)\d\d(?:-\d\d){0,2}(?=$|[T ])")
_DATE_FIELDS = ("time", "date", "day", "month", "year")
_MAX_LABEL = 120
_MAGNITUDES = {"100 million": 1e8, "billion": 1e9, "million": 1e6, "thousand": 1e3, "1,000": 1e3}
Identity = tuple[str, str, float]


class Fact(msgspec.Struct, frozen=True, omit_defaults=True):
    """A number and where it is from. It is also what a deliverable keeps under `sources`."""

    value: float
    tool: str
    task: str
    event: str = ""  # the `task.tool_returned` that holds the result
    address: str = ""  # within that result
    measure: str = ""
    unit: Unit | None = None
    scale: float = 1
    about: dict[str, str] = {}  # by aspect: its date, its subject, the name of its row
    said: str = ""  # the words around it, if it comes from a text or a calculation
    formula: str = ""
    inputs: tuple["Fact", ...] = ()

    @property
    def key(self) -> tuple[str, str, str]:
        return self.task, self.event, self.address

    @property
    def identity(self) -> Identity:
        """A text holds several figures, and a sum has no address."""
        return self.event, self.address or self.formula, self.value

    @property
    def is_field(self) -> bool:
        """Code knows what it measures from where it is, and not from words around it."""
        return not self.said and self.tool != CHOICE

    @property
    def is_sum_of_several(self) -> bool:
        """So its name need not be that of any one input."""
        return self.tool == CALCULATE and len(self.inputs) != 1

    @property
    def row(self) -> str:
        return self.address.rpartition(".")[0]

    @property
    def size(self) -> float:
        return self.value * self.scale

    @property
    def shown(self) -> str:
        """As code writes it into prose."""
        if self.unit == "percent":
            percent = self.value * 100
            return _trimmed(percent, 1 if abs(percent) >= 10 else 2 if abs(percent) >= 1 else 4) + "%"
        return _trimmed(self.value, 2 if abs(self.value) >= 0.1 else 10)


class Origin(NamedTuple):
    tool: str
    task: str
    event: str = ""


class Leaf(NamedTuple):
    address: str  # `months[2].revenue`
    path: str  # `months.revenue`
    value: str | float
    about: dict[str, str]
    row: dict[str, Any]  # the object that holds it


def without_inputs(fact: Fact) -> Fact:
    """So that a chain of sums is not stored over and over. Its formula still says what it is."""
    return msgspec.structs.replace(fact, inputs=())


def facts_in(result: object, origin: Origin, vocabulary: Vocabulary) -> Iterator[Fact]:
    for leaf in leaves(result, vocabulary):
        if not isinstance(leaf.value, str) and leaf.path.rpartition(".")[2] not in _DATE_FIELDS:
            yield fact_of(leaf, origin, vocabulary)


def cells_in(result: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """The place of each cell of a table, whose rows its writer sees as lists, and its address."""
    for row in range(len(result["rows"])) if _is_table(result) else ():
        yield from ((f"rows[{row}][{n}]", f"rows[{row}].{name}") for n, name in enumerate(result["columns"]))


def fact_of(leaf: Leaf, origin: Origin, vocabulary: Vocabulary) -> Fact:
    name, qualifiers, is_listed = vocabulary.of_path(leaf.path)
    measure, about = vocabulary.measures.get(name), leaf.about | qualifiers
    field = leaf.path.rpartition(".")[2]
    for window in windows_in(field.replace("_", " ")):
        about[WINDOW] = min(window.values)
    if field.startswith("last_") and _IS_DATE.match(last := str(leaf.row.get("last"))):
        about[DATE] = last[:10]
    units = (vocabulary.qualifiers[each].unit for each in qualifiers.items())
    unit = next(filter(None, units), measure.unit if measure else None)
    if unit == "percent":
        # A query's author may have multiplied by 100, or have counted `returns`. So the value stays as it is.
        return Fact(float(leaf.value), *origin, leaf.address, name, unit if is_listed else None, 1, about)
    scale = measure.scale if measure and measure.scale != 1 else _stated_scale(leaf.row)
    return Fact(float(leaf.value), *origin, leaf.address, name, unit, scale, about)


def leaves(data: object, vocabulary: Vocabulary, at: Leaf | None = None) -> Iterator[Leaf]:
    at = at or Leaf("", "", "", {}, {})
    if isinstance(data, dict):
        yield from _of_object(data, vocabulary, at)
    elif isinstance(data, list | tuple):
        for index, item in enumerate(data):
            yield from leaves(item, vocabulary, at._replace(address=f"{at.address}[{index}]"))
    elif isinstance(data, str) or (type(data) in (int, float) and _is_finite(data)):
        yield at._replace(value=data)  # type: ignore[arg-type]


def _of_object(data: dict[str, Any], vocabulary: Vocabulary, at: Leaf) -> Iterator[Leaf]:
    if _is_table(data):
        rows = [dict(zip(data["columns"], row, strict=False)) for row in data["rows"]]
        data = data | {"rows": rows}
    about = at.about | _labels(data, vocabulary, every_field=at.path == "rows")
    # In {"kind": "low", "price": 551}, the kind says what the price is.
    kinds = [data[key] for key in vocabulary.kinds if isinstance(data.get(key), str)]
    for key, value in data.items():
        path = ".".join(filter(None, [at.path, *kinds, key]))
        yield from leaves(value, vocabulary, Leaf(f"{at.address}.{key}".lstrip("."), path, "", about, data))


def _is_table(data: Mapping[str, Any]) -> bool:
    columns, rows = data.get("columns"), data.get("rows")
    if not (isinstance(columns, list | tuple) and isinstance(rows, list)):
        return False
    return all(isinstance(c, str) for c in columns) and all(isinstance(r, list | tuple) for r in rows)


def _labels(row: dict[str, Any], vocabulary: Vocabulary, every_field: bool) -> dict[str, str]:
    """A row may have two names, such as a code and a title. They are kept together, a line each."""
    labels: dict[str, str] = {}
    for key, value in row.items():
        aspect = vocabulary.labels.get(key, key if every_field else "")
        is_dated = key in _DATE_FIELDS or (every_field and isinstance(value, str))
        if is_dated and (day := _IS_DATE.match(str(value))):
            labels[DATE] = min(labels.get(DATE, day[0]), day[0], key=len)
        elif every_field and key in ("m", "mo", "month", "月") and value in range(1, 13):
            labels[DATE] = f"????-{int(value):02}"
        elif aspect and isinstance(value, str) and 0 < len(value) <= _MAX_LABEL:
            labels[aspect] = "\n".join(filter(None, [labels.get(aspect), value]))
    return labels


def _stated_scale(row: dict[str, Any]) -> float:
    stated = " ".join(str(value) for key, value in row.items() if key.endswith("unit"))
    return next((scale for words, scale in _MAGNITUDES.items() if words in stated), 1)


def _is_finite(number: Any) -> bool:
    return bool(abs(number) < 1e100) and math.isfinite(number)


def _trimmed(value: float, decimals: int) -> str:
    text = f"{value:,.{decimals}f}".rstrip("0").rstrip(".")
    return "0" if text == "-0" else text
