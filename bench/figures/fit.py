"""Fits the points of the figure check to the corpus: `python -m bench.figures.fit [FLOW ...]`.

A true figure should win its contest, and a falsified one lose it. What a figure's neighbours are taken for
depends on the points, so run it twice after a change to the signs.
"""

import random
import sys
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench.figures.corpus import HONEST, Label, falsified, flows, replay, true_figures
from kingclaw.lib.figures.figure import Figure
from kingclaw.lib.figures.numbers import narrow, numbers_in
from kingclaw.lib.figures.points import PATH, Contest, Signs

FITTED = ("first", "second", "third")  # never `unseen`, which shows how it does on new prose
ROUNDS = 3  # of falsifying each figure; the seed is not the benchmark's
WEIGHTS = {"true": 1.0, "chosen": 1.5, "other": 0.5, "swapped": 0.7 / ROUNDS, "near miss": 0.7 / ROUNDS}
RIDGE, STEPS, SHARPNESS = 0.1, 600, 3


class Example(NamedTuple):
    label: Label
    contest: Contest
    figure: Figure


def examples(path: Path) -> list[Example]:
    rng, everything, found = random.Random(f"fit {path.stem}"), true_figures(path), []
    for checker, _, fields, verdicts, labels in replay(path):
        contests = checker.contests(verdicts, fields)
        for label, place in (
            (e, n) for e in labels for n, verdict in enumerate(verdicts) if e.holds(verdict)
        ):
            figure = verdicts[place].figure
            for each in [label, *(e for _ in range(ROUNDS) for e in falsified(label, everything, rng))]:
                verdicts[place].figure = _retyped(figure, label, each)
                found.append(Example(each, contests.in_context(place, checker.match(figure)), figure))
            verdicts[place].figure = figure
    return found


def _retyped(figure: Figure, true: Label, false: Label) -> Figure:
    """Quicker than reading its whole text again."""
    old, new = (numbers_in(f"${narrow(each.text).lstrip('+-')}", []) for each in (true, false))
    if false is true or not (old and new):
        return figure
    number, scale = figure.number, figure.number.multiple / old[0].multiple
    sizes = {name: getattr(new[0], name) * scale for name in ("value", "rounding", "step")}
    return figure.but(number=number._replace(text=number.text.replace(old[0].text, new[0].text), **sizes))


class _Side:
    """The equal candidates of all contests, or the rivals."""

    def __init__(self, groups: list[list[Signs]], names: list[str]) -> None:
        rows = [signs for group in groups for signs in group or [{}]]
        sizes = [len(group) or 1 for group in groups]
        self._x = np.array([[signs.get(name, 0) for name in names] for signs in rows], dtype=np.float32)
        self._absent = np.array([0 if signs else -30 for signs in rows], dtype=np.float32)
        self._starts, self._owner = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(groups)), sizes)

    def best(self, points: np.ndarray) -> np.ndarray:
        scores = self._x @ points + self._absent
        best = np.maximum.reduceat(scores, self._starts)
        self._share = np.exp(SHARPNESS * (scores - best[self._owner]))
        self._share /= np.add.reduceat(self._share, self._starts)[self._owner]
        return np.asarray(best)

    def gradient(self, errors: np.ndarray) -> np.ndarray:
        return np.asarray((self._share * errors[self._owner]) @ self._x)


def fit(data: list[Example]) -> dict[str, float]:
    usable = [(each, signs) for each in data if (signs := [*_accounts(each)])]
    groups = [s for _, s in usable], [[c.signs for c in each.contest.rivals] for each, _ in usable]
    names = sorted({name for side in groups for group in side for signs in group for name in signs})
    equal, rivals = (_Side(side, names) for side in groups)
    honest = np.array([each.label.kind in HONEST for each, _ in usable], dtype=np.float32)
    weight = np.array([WEIGHTS[each.label.kind] for each, _ in usable], dtype=np.float32)
    points, squares = np.zeros(len(names), np.float32), np.full(len(names), 1e-8, np.float32)
    for _ in range(STEPS):  # AdaGrad, on a soft maximum of each side
        rival = rivals.best(points)
        errors = weight * (_logistic(equal.best(points) - np.logaddexp(0, rival)) - honest)
        gradient = equal.gradient(errors) - rivals.gradient(errors * _logistic(rival)) + RIDGE * points
        squares += gradient**2
        points -= gradient / np.sqrt(squares)
    return {name: round(float(each), 1) for name, each in zip(names, points, strict=True)}


def _accounts(example: Example) -> Iterator[Signs]:
    """A true figure is not accounted for by calling it a choice."""
    return (
        c.signs for c in example.contest.equal if example.label.kind != "true" or "own.base" not in c.signs
    )


def _logistic(x: np.ndarray) -> np.ndarray:
    return np.asarray(0.5 + 0.5 * np.tanh(x / 2))


def write(points: dict[str, float]) -> None:
    tables = defaultdict(list)
    for name, value in points.items():
        kind, _, sign = name.partition(".")
        tables[kind].append(f"{sign} = {value + 0.0}")
    body = "\n\n".join("\n".join([f"[{kind}]", *lines]) for kind, lines in tables.items())
    PATH.write_text(
        f"# Made by `python -m bench.figures.fit`. Each sign is explained where it is worked out.\n\n{body}\n"
    )


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        write(fit([each for found in pool.map(examples, flows(*sys.argv[1:] or FITTED)) for each in found]))
