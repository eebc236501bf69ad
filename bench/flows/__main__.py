"""One flow shape on this product, LangGraph and DBOS. docs/developer/performance.md has the method."""

import argparse
import asyncio
import json
import statistics
import sys

from bench.flows.model import model_server
from bench.flows.servers import company, servers
from bench.flows.side import SIDES

Figures = dict[str, dict[str, float]]


async def compare(names: list[str], rounds: int, flows: int) -> Figures:
    runs: dict[str, list[dict[str, float]]] = {name: [] for name in names}
    with servers() as stack:
        async with model_server() as model:
            for number in range(rounds):
                for name in names:
                    with company(stack, model) as environ:
                        runs[name].append(await _side(name, flows, environ))
                    print(f"round {number + 1}: {name} {_rounded(runs[name][-1])}", file=sys.stderr)
    return {
        name: _rounded({key: statistics.median(run[key] for run in found) for key in found[0]})
        for name, found in runs.items()
    }


async def _side(name: str, flows: int, environ: dict[str, str]) -> dict[str, float]:
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        "-m",
        "bench.flows.side",
        name,
        str(flows),
        env=environ,
        stdout=asyncio.subprocess.PIPE,
    )
    printed, _ = await process.communicate()
    if process.returncode:
        sys.exit(f"{name} failed")
    return dict(json.loads(printed.splitlines()[-1]))


def _rounded(figures: dict[str, float]) -> dict[str, float]:
    return {key: round(value, 1) for key, value in figures.items()}


def show(figures: Figures) -> None:
    print(f"{'':<24}{'One flow, ms':>14}{'Flows/s':>10}{'KiB per flow':>14}")
    for name, side in figures.items():
        print(f"{name:<24}{side['p50_ms']:>14}{side['flows_per_s']:>10}{side['db_kib']:>14}")
    for key, peer, target in [
        ("flows_per_s", "langgraph", "at least 1.5"),
        ("p50_ms", "langgraph", "at most 1.5"),
        ("p50_ms", "dbos_queued", "at most 0.2"),
        ("db_kib", "langgraph", "under 1"),
    ]:
        if {"kingclaw", peer} <= figures.keys():
            ratio = figures["kingclaw"][key] / figures[peer][key]
            print(f"{key}: {ratio:.2f} of {peer}'s; the target is {target}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--flows", type=int, default=150, help="in each round, 50 at once")
    parser.add_argument("--only", nargs="+", choices=SIDES, default=[*SIDES])
    options = parser.parse_args()
    figures = asyncio.run(compare(options.only, options.rounds, options.flows))
    print(json.dumps(figures, indent=2)) if options.json else show(figures)


main()
