"""Measures one side, in a process and a database of its own, and prints its figures as JSON."""

import asyncio
import json
import os
import statistics
import sys
from functools import partial
from time import perf_counter

import psutil
import psycopg
import uvloop

from bench.flows import ours, peers

SIDES = {
    "kingclaw": ours.kingclaw,
    "kingclaw_without_memory": partial(ours.kingclaw, ours.PROCESSES[:2]),
    "langgraph": peers.langgraph,
    "dbos": peers.dbos,
    "dbos_queued": peers.dbos_queued,
    "floor": peers.floor,
}
AT_ONCE = 50

_SIZE = """
    SELECT coalesce(sum(pg_total_relation_size(relid)), 0) FROM pg_stat_user_tables"""


def stored() -> int:
    with psycopg.connect(os.environ["KINGCLAW_DATABASE_URL"]) as connection:
        [(size,)] = connection.execute(_SIZE)
        return int(size)


async def one_at_a_time(run: peers.RunFlow, count: int) -> float:
    """The median, in milliseconds."""
    times = []
    for _ in range(count):
        began = perf_counter()
        await run()
        times.append(perf_counter() - began)
    return statistics.median(times) * 1000


async def together(run: peers.RunFlow, count: int, at_once: int = AT_ONCE) -> float:
    """The seconds that `count` flows take."""
    waiting, began = iter(range(count)), perf_counter()

    async def keep_one_going() -> None:
        for _ in waiting:
            await run()

    await asyncio.gather(*(keep_one_going() for _ in range(at_once)))
    return perf_counter() - began


async def until_quiet() -> None:
    """Until the work that runs behind the flows is done, or for 10 s."""
    for _ in range(50):
        psutil.cpu_percent()
        await asyncio.sleep(0.2)
        if psutil.cpu_percent() < 25:
            return


async def measure(name: str, flows: int) -> dict[str, float]:
    async with SIDES[name]() as run:
        await together(run, 20, 10)
        await until_quiet()
        p50 = await one_at_a_time(run, max(flows // 10, 5))
        await until_quiet()
        before, seconds = stored(), await together(run, flows)
        await until_quiet()
        await peers.hang_up()
    return {"flows_per_s": flows / seconds, "p50_ms": p50, "db_kib": (stored() - before) / flows / 1024}


if __name__ == "__main__":
    print(json.dumps(uvloop.run(measure(sys.argv[1], int(sys.argv[2])))))
