"""How fast and how exact memory search is: `python -m bench.search [NOTES ...]`.

The notes and their vectors are generated, so no model is needed and the times leave out the query's
embedding. Postgres is the embedded one, as configured for users, and is not vacuumed or analysed by hand.
"""

import argparse
import asyncio
import os
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
import psutil

from bench.corpus import SHELVES, SMALL_SHELF, Corpus
from bench.exhaustive import exhaustive
from kingclaw.local.stack import embedded
from kingclaw.platform.log.database import Database
from kingclaw.platform.log.migrate import migrate
from services.memory.search.index import put
from services.memory.search.searcher import Searcher

QUERIES, BATCH = 200, 500
ROLES = [SHELVES, SHELVES[10:16], [SMALL_SHELF]]


async def load(database: Database, searcher: Searcher, corpus: Corpus) -> None:
    began = perf_counter()
    for start in range(0, len(corpus.documents), BATCH):
        async with database.transaction() as connection:
            await put(connection, corpus.documents[start : start + BATCH])
    indexed = perf_counter()
    await searcher.embed_pending()
    [(size,)] = await database.query("SELECT pg_size_pretty(pg_database_size(current_database()))")
    print(
        f"{len(corpus.documents):,} notes: indexed in {indexed - began:.0f} s, "
        f"vectors stored in {perf_counter() - indexed:.0f} s, {size}"
    )


async def processor_seconds(database: Database) -> float:
    """Of this process and its connections together. Other work on the machine changes it far less."""
    backends = await database.query(
        "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND usename IS NOT NULL"
    )
    return sum(sum(psutil.Process(pid).cpu_times()[:2]) for (pid,) in [(os.getpid(),), *backends])


async def measure(database: Database, searcher: Searcher, corpus: Corpus, shelves: list[str]) -> None:
    queries, times, found = corpus.queries(shelves, QUERIES), [], []
    spent = -await processor_seconds(database)
    for query in queries:
        began = perf_counter()
        ranking = await searcher.search(query, shelves, 5)
        times.append(1000 * (perf_counter() - began))
        assert ranking.notice is None, ranking.notice
        found.append([n for n, _ in ranking.hits])
    spent += await processor_seconds(database)
    busy = os.getloadavg()[0]
    readable = [document for document in corpus.documents if document.shelf in shelves]
    wanted = [[n for n, _ in hits] for hits in exhaustive(readable, corpus.vectors, queries, 5)]
    pairs = list(zip(found, wanted, strict=True))
    median, p95 = np.percentile(times, [50, 95])
    print(
        f"  may read {len(readable) / len(corpus.documents):4.0%}: p50 {median:3.0f} ms, p95 {p95:3.0f} ms, "
        f"mean processor time {1000 * spent / QUERIES:3.0f} ms, "
        f"the exhaustive top five in order {sum(ours == theirs for ours, theirs in pairs)}/{QUERIES}, "
        f"its notes found {np.mean([n in ours for ours, theirs in pairs for n in theirs]):.1%}, "
        f"load average {busy:.1f}",
        flush=True,
    )


async def run(url: str, size: int) -> None:
    await migrate(url)
    corpus = Corpus(size)
    async with Database.open(url, "memory") as database:
        searcher = Searcher(database, corpus)
        await load(database, searcher, corpus)
        for shelves in ROLES:
            await measure(database, searcher, corpus, shelves)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notes", type=int, nargs="*", default=[10_000, 100_000])
    for size in parser.parse_args().notes:
        with tempfile.TemporaryDirectory() as home, embedded(Path(home), nats=False) as stack:
            asyncio.run(run(stack.database_url("owner"), size))


if __name__ == "__main__":
    main()
