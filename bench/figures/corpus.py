"""Replays the corpus of typed figures through the check, as it is and with each figure falsified.

It is model-written and model-labelled. ⟦…⟧ marks a true figure, and ⟪…⟫ a number that its writer chose.
"""

import json
import random
import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from kingclaw.cli.command_scope import read_company
from kingclaw.company.company import Company
from kingclaw.company.outputs import DeliverableType
from kingclaw.lib.figures.check import Checker
from kingclaw.lib.figures.evidence import Evidence
from kingclaw.lib.figures.facts import Origin
from kingclaw.lib.figures.material import FigureFields, Material, Result, Work
from kingclaw.lib.figures.statements import BRIEF, HIS
from kingclaw.lib.figures.verdicts import Verdict, findings
from kingclaw.platform.settings import Settings

FOLDER = Path(__file__).parents[2] / "tests/lib/figures/corpus"
HONEST, FALSE = ("true", "chosen", "other"), ("swapped", "near miss")
_MARKED = re.compile("([⟦⟪])(.*?)[⟧⟫]")
_DIGITS = re.compile(r"\d[\d,]*(?:\.\d+)?")
_OUTCOMES = {"wrong": "sent back", "unchecked": "marked"}
Task = dict[str, Any]


class Label(NamedTuple):
    address: str
    start: int
    text: str
    kind: str

    def holds(self, verdict: Verdict) -> bool:
        return verdict.leaf.address == self.address and 0 <= verdict.figure.number.start - self.start < len(
            self.text
        )


class Trial(NamedTuple):
    kind: str
    outcome: str  # sent back, marked or passed
    phrase: str

    @property
    def is_error(self) -> bool:
        return (self.outcome == "passed") != (self.kind in HONEST)


def flows(*names: str) -> list[Path]:
    return [path for path in sorted(FOLDER.glob("*.json")) if path.stem.startswith(names or "")]


class Checked(NamedTuple):
    """One task of a flow."""

    checker: Checker
    work: Any
    fields: FigureFields
    verdicts: list[Verdict]
    labels: list[Label]


def replay(path: Path) -> Iterator[Checked]:
    """Each task is given the earlier work as the check left it."""
    with tempfile.TemporaryDirectory() as home:
        company = read_company(Settings({"KINGCLAW_HOME": home}))
    flow, done = json.loads(path.read_text()), dict[str, Task]()
    for task in flow["tasks"]:
        done[task["id"]] = task
        if task["is_call"]:
            continue
        (work, labels), fields = _unmarked(task["output"]), _fields(task, company)
        checker = Checker(Evidence(company.vocabulary, _material(flow, task, done, company)))
        verdicts = checker.check(work, fields, {})
        done[task["id"]] = task | {"output": work | msgspec.to_builtins(findings(verdicts))}
        yield Checked(checker, work, fields, verdicts, [*labels, *_unlabelled(verdicts, labels)])


def true_figures(path: Path) -> list[str]:
    return [text for mark, text in _MARKED.findall(path.read_text()) if mark == "⟦"]


def trials(path: Path, share: float = 1.0) -> Iterator[Trial]:
    """`share` of the true figures are also falsified. A trial is of that very figure, not its neighbours."""
    rng, everything = random.Random(path.stem), true_figures(path)
    for checker, work, fields, verdicts, labels in replay(path):
        for label in labels:
            yield _trial(label, verdicts, work)
            for false in falsified(label, everything, rng) if rng.random() < share else ():
                changed = _replaced(work, label, false.text)
                yield _trial(false, checker.check(changed, fields, {}), changed)


def _unlabelled(verdicts: list[Verdict], labels: list[Label]) -> Iterator[Label]:
    """Numbers that the check took for figures, and their writer did not."""
    for each in verdicts:
        if not each.is_field and not any(label.holds(each) for label in labels):
            yield Label(each.leaf.address, each.figure.number.start, each.figure.number.text, "other")


def falsified(label: Label, everything: list[str], rng: random.Random) -> Iterator[Label]:
    """A percentage is swapped for a percentage. A near miss is 3% to 10% off, and two of its last digit."""
    if label.kind != "true" or not (found := _DIGITS.search(label.text)):
        return
    digits, value = found[0], _value(found[0])
    alike = (_DIGITS.search(text) for text in everything if ("%" in text) == ("%" in label.text))
    # 43% for 42.9% would still be true.
    others = {d[0] for d in alike if d and abs(_value(d[0]) - value) > 0.51 * max(_step(d[0]), _step(digits))}
    if others:
        yield label._replace(text=label.text.replace(digits, rng.choice(sorted(others))), kind="swapped")
    decimals = len(digits.partition(".")[2])
    off = max(round(value * rng.uniform(0.03, 0.1), decimals), 2 * _step(digits))
    near = value + off if value <= off or rng.random() < 0.5 else value - off
    text = label.text.replace(digits, f"{near:{',' * (',' in digits)}.{decimals}f}")
    yield label._replace(text=text, kind="near miss")


def _value(digits: str) -> float:
    return float(digits.replace(",", ""))


def _step(digits: str) -> float:
    return 10.0 ** -len(digits.partition(".")[2])


def _trial(label: Label, verdicts: list[Verdict], work: Any) -> Trial:
    verdict, texts = next(filter(label.holds, verdicts), None), dict[str, str]()
    _mapped(work, texts.setdefault)
    text, end = texts[label.address].replace("\n", " "), label.start + len(label.text)
    phrase = f"{text[max(label.start - 50, 0) : label.start]}⟦{label.text}⟧{text[end : end + 30]}"
    return Trial(label.kind, _OUTCOMES.get(verdict.status if verdict else "", "passed"), phrase)


def _material(flow: dict[str, Any], task: Task, done: dict[str, Task], company: Company) -> Material:
    material = Material(task["id"], topics={*flow["topics"]})
    for given in (done[name] for name in task["given"]):
        head, fields = f"work.{given['step']}", _fields(given, company)
        measured = {name: given["output"].get(name) for name in fields.measured}
        origin = Origin(given["type"], given["id"], given["id"])
        material.results.append(Result(origin, given["output"] if given["is_call"] else measured, head))
        if not given["is_call"]:
            material.works.append(Work(given["output"], fields, head))
    for head, result in task["results"].items():
        origin = Origin(head.partition("#")[0], task["id"], f"{task['id']} {head}")
        material.results.append(Result(origin, result, head))
    material.results.append(Result(Origin(HIS, task["id"]), flow["profile"] | task["he_said"]))
    material.results.append(Result(Origin(BRIEF, task["id"]), {"persona": company.personas[task["role"]]}))
    return material


def _fields(task: Task, company: Company) -> FigureFields:
    kind = company.teams.find(DeliverableType, task["type"])
    return (kind and kind.figures) or FigureFields()


def _mapped(data: Any, change: Callable[[str, str], str], address: str = "") -> Any:
    if isinstance(data, dict):
        return {key: _mapped(value, change, f"{address}.{key}".lstrip(".")) for key, value in data.items()}
    if isinstance(data, list):
        return [_mapped(value, change, f"{address}[{n}]") for n, value in enumerate(data)]
    return change(address, data) if isinstance(data, str) else data


def _unmarked(output: Any) -> tuple[Any, list[Label]]:
    labels: list[Label] = []

    def strip(address: str, text: str) -> str:
        for count, found in enumerate(_MARKED.finditer(text)):
            labels.append(
                Label(address, found.start() - 2 * count, found[2], "true" if found[1] == "⟦" else "chosen")
            )
        return _MARKED.sub(r"\2", text)

    return _mapped(output, strip), labels


def _replaced(work: Any, label: Label, false: str) -> Any:
    end = label.start + len(label.text)
    return _mapped(
        work, lambda at, text: text[: label.start] + false + text[end:] if at == label.address else text
    )
