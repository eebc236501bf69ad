"""How well typed figures are checked: `python -m bench.figures [--list] [FLOW ...]`."""

import argparse
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from bench.figures.corpus import FALSE, HONEST, Trial, flows, trials


def run(path: Path) -> list[Trial]:
    return [*trials(path)]


def report(name: str, found: list[Trial]) -> str:
    cells = []
    for kind in (*HONEST, *FALSE):
        counts = Counter(each.outcome for each in found if each.kind == kind)
        back, marked = (counts[outcome] / max(counts.total(), 1) for outcome in ("sent back", "marked"))
        cells.append(f"{kind} {counts.total()}: {back:.1%} + {marked:.1%}")
    return f"{name:20} " + " | ".join(cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flows", nargs="*", help="the starts of their names; all by default")
    parser.add_argument("--list", action="store_true", help="print each false alarm and each miss")
    given = parser.parse_args()
    paths, rounds = flows(*given.flows), dict[str, list[Trial]]()
    print("For each kind of number: how many, and the shares sent back + marked.")
    with ProcessPoolExecutor() as pool:
        for path, found in zip(paths, pool.map(run, paths), strict=True):
            for each in found if given.list else ():
                if each.is_error:
                    print(f"  {each.kind}, {each.outcome}: {each.phrase}")
            print(report(path.stem, found))
            rounds.setdefault(path.stem.partition("-")[0], []).extend(found)
    print(*(report(name, found) for name, found in rounds.items()), sep="\n")


if __name__ == "__main__":
    main()
