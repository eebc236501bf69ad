"""This product, as its own commands start it, with the benchmark's order in its home."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

from bench.flows.peers import RunFlow
from bench.flows.shape import CALLS, order_file
from kingclaw.client import Client
from kingclaw.platform.log.database import connect, rows_of

PROCESSES = [["ceo", "scheduler"], ["agents"], ["memory"]]
# The defaults would stop a load like this, as they should. Every check still runs.
COMPANY = """
[budgets]
role = { tokens = 100_000_000_000 }
day = { tokens = 100_000_000_000 }
month = { tokens = 100_000_000_000 }

[models.default]
concurrent_calls = 500

[limits]
concurrent_tasks = 500
"""
_BEHIND = "SELECT name FROM consumers WHERE position < (SELECT max(position) FROM events)"


def furnish(home: Path) -> None:
    (home / "orders").mkdir(parents=True, exist_ok=True)
    (home / "orders" / "bench.toml").write_text(order_file())
    (home / "company.toml").write_text(COMPANY)
    (home / "prices.toml").write_text("models.bench = { input = 0, output = 0 }")


@asynccontextmanager
async def command(
    *arguments: str, environ: Mapping[str, str] = os.environ
) -> AsyncIterator[asyncio.subprocess.Process]:
    """A command that serves, once it is ready."""
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "kingclaw", *arguments, stdout=asyncio.subprocess.PIPE, env=dict(environ)
    )
    try:
        assert process.stdout is not None
        if b"ready" not in await process.stdout.readline():
            raise RuntimeError(f"kingclaw {' '.join(arguments)} did not start")
        yield process
    finally:
        if process.returncode is None:
            process.terminate()
        await process.communicate()


async def run_flow(client: Client) -> None:
    flow = await client.wait((await client.run("bench")).id)
    if (flow.status, flow.usage.calls) != ("completed", CALLS):
        raise RuntimeError(
            f"flow {flow.id} is {flow.status} after {flow.usage.calls} calls: {flow.escalation}"
        )


@asynccontextmanager
async def serving(
    environ: Mapping[str, str], processes: Sequence[Sequence[str]] = PROCESSES
) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        for names in processes:
            await stack.enter_async_context(command("serve", *names, environ=environ))
        yield


@asynccontextmanager
async def kingclaw(processes: Sequence[Sequence[str]] = PROCESSES) -> AsyncIterator[RunFlow]:
    furnish(Path(os.environ["KINGCLAW_HOME"]))
    async with Client.connect() as client, serving(os.environ, processes):
        yield partial(run_flow, client)
        await _caught_up()


async def _caught_up() -> None:
    """So that the notes and their index are all stored before the database is weighed."""
    async with await connect(os.environ["KINGCLAW_DATABASE_URL"]) as connection:
        for _ in range(300):
            if not (behind := await rows_of(connection, _BEHIND)):
                return
            await asyncio.sleep(0.2)
    raise RuntimeError(f"a minute after the last flow, these were still behind: {behind}")
