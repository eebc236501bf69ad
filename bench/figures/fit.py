"""Fits the points of the figure check to the corpus: `python -m bench.figures.fit [FLOW ...]`.

A true figure should have some candidate with points above 0, and a falsified one none. What a figure's neighbours
are taken for depends on the points, so run it twice after a change to the signs.
"""

import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np

from bench.figures.corpus import HONEST, flows, trials
from kingclaw.lib.figures.points import PATH, Signs

SEEDS = (1, 2)  # not the benchmark's, whose falsified figures are then unseen
FALSE_ALARM = {
    "true": 6.0,
    "chosen": 4.0,
    "other": 4.0,
}  # beside a miss, which counts 1; there are 4 to a figure
RIDGE, STEPS = 0.5, 1500
Example = tuple[str, list[Signs]]


def examples(job: tuple[Path, int]) -> list[Example]:
    path, seed = job
    found = (each for each in trials(path, seed=seed) if seed == SEEDS[0] or each.kind not in HONEST)
    return [
        (each.kind, signs)
        for each in found
        # A true figure is not accounted for by calling it a choice.
        if each.verdict
        and (
            signs := [
                c.signs for c in each.verdict.candidates if each.kind != "true" or "own.base" not in c.signs
            ]
        )
    ]


def fit(data: list[Example]) -> dict[str, float]:
    names = sorted({sign for _, candidates in data for signs in candidates for sign in signs})
    x = np.array([[signs.get(name, 0) for name in names] for _, candidates in data for signs in candidates])
    starts = np.cumsum([0, *(len(candidates) for _, candidates in data)])[:-1]
    owner = np.repeat(np.arange(len(data)), [len(candidates) for _, candidates in data])
    honest = np.array([kind in HONEST for kind, _ in data])
    weight = np.array([FALSE_ALARM.get(kind, 1.0) for kind, _ in data])
    points, squares = np.zeros(len(names)), np.full(len(names), 1e-8)
    for _ in range(STEPS):  # AdaGrad, on a soft maximum of each figure's candidates
        score = x @ points
        best = np.maximum.reduceat(score, starts)
        share = np.exp(3 * (score - best[owner]))
        share /= np.add.reduceat(share, starts)[owner]
        error = weight * (1 / (1 + np.exp(-best)) - honest)
        gradient = x.T @ (share * error[owner]) + RIDGE * points
        squares += gradient**2
        points -= gradient / np.sqrt(squares)
    return dict(zip(names, points.round(1).tolist(), strict=True))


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
        write(
            fit(
                [each for found in pool.map(examples, product(flows(*sys.argv[1:]), SEEDS)) for each in found]
            )
        )
