"""How a backtest's time grows with its bars: `python -m bench.backtest`.

Prices are generated. Each time is the median of five runs, and includes starting the sandbox. CPU time adds
the sandbox's process to this one, and is the steadier figure on a busy machine.
"""

import math
import os
import random
import statistics
from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from time import perf_counter

from bench.strategies import BREAKOUT, CROSSOVER
from kingclaw.teams.quant.market.backtest import backtest
from kingclaw.teams.quant.market.bars import Bar, Prices
from kingclaw.teams.quant.market.costs import costs_for
from kingclaw.teams.quant.market.structure import find_structure

TWENTY_YEARS = 20 * 252
RUNS = 5


def generated(count: int) -> Prices:
    rng, close, bars = random.Random(0), 100.0, []
    for n in range(count):
        day = date(1900, 1, 1) + timedelta(weeks=n // 5, days=n % 5)
        open_ = close * math.exp(rng.gauss(0, 0.004))
        close = open_ * math.exp(rng.gauss(0, 0.01))
        bars.append(Bar(str(day), open_, max(open_, close) * 1.004, min(open_, close) * 0.996, close, 1e6))
    return Prices(bars)


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds on the clock, and of CPU."""
    began, used = perf_counter(), sum(os.times()[:4])
    work()
    return perf_counter() - began, sum(os.times()[:4]) - used


def main() -> None:
    sizes = generated(TWENTY_YEARS), generated(10 * TWENTY_YEARS)
    costs = costs_for("2330.TW")
    jobs = {
        "crossover": partial(backtest, CROSSOVER, costs=costs),
        "breakout": partial(backtest, BREAKOUT, costs=costs),
        "structure": find_structure,
    }
    print(f"{TWENTY_YEARS:,} bars, then ten times as many; {os.cpu_count()} cores")
    for name, job in jobs.items():
        # The sizes take turns, so that a change in the machine's load meets both.
        runs = [[timed(partial(job, prices)) for prices in sizes] for _ in range(RUNS)]
        for kind, label in enumerate(["clock", "CPU"]):
            small, large = (statistics.median(run[size][kind] for run in runs) for size in (0, 1))
            print(f"{name:10}{label:6}{small:6.2f} s {large:6.2f} s {large / small:5.1f}×", flush=True)
    print(f"load average {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
