"""Each page of the console on a long log, against an empty one: `python -m bench.console`.

docs/developer/performance.md has the method.
"""

import argparse
import asyncio
import json
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import psycopg
import uvloop
from aiohttp import web

from bench.console import measure
from bench.console.fill import Copy, a_year_of, fill
from bench.console.samples import run_samples
from bench.flows import ours
from bench.flows.scale import serving_http
from bench.flows.servers import plain_environ
from kingclaw.cli.command_scope import read_company
from kingclaw.client import Client
from kingclaw.company.teams import discover
from kingclaw.local.rehearsal.server import rehearsal_model
from kingclaw.local.servers import Servers, open_servers
from kingclaw.platform.settings import Settings

SIDES = ("empty", "one", "long")


@asynccontextmanager
async def home(folder: Path, outside: dict[str, str]) -> AsyncIterator[tuple[Servers, dict[str, str]]]:
    """With embedded servers of its own."""
    environ = plain_environ(str(folder), "") | outside
    async with open_servers(Settings(environ)) as servers:
        yield servers, environ


async def build(folder: Path, flows: int, outside: dict[str, str]) -> dict[str, str]:
    """Fills the three homes. Returns the ids that the pages' addresses need."""
    async with (
        home(folder / "samples", outside) as (servers, environ),
        servers.connect("web") as link,
        ours.command("up", environ=environ),
    ):
        company = read_company(servers.settings)
        opening, samples = await run_samples(Client(link, company), link.log)
        with psycopg.connect(servers.database_url("owner")) as owner:
            blobs = [content for (content,) in owner.execute("SELECT content FROM blobs")]
            consumers = [name for (name,) in owner.execute("SELECT name FROM consumers")]
    shown = samples["open quant"]
    for side, copies in zip(SIDES, [[], [Copy(shown)], a_year_of(samples, flows)], strict=True):
        async with home(folder / side, outside) as (servers, _):
            await fill(servers, opening, copies, blobs, company.zone)
            with psycopg.connect(servers.database_url("owner")) as owner:  # they have handled it all
                owner.execute(
                    "INSERT INTO consumers SELECT unnest(%s::text[]), (SELECT max(position) FROM events) "
                    "ON CONFLICT DO NOTHING",
                    [consumers],
                )
    return measure.names_in(shown, samples["job"])


async def not_found(_: web.Request) -> web.Response:
    return web.Response(status=404)


async def main(folder: Path, flows: int, rounds: int, only: str) -> None:
    async with AsyncExitStack() as stack:
        outside = {
            # The rehearsal model's answers are taken as a real model's, so they are booked and scored.
            "OPENAI_BASE_URL": await stack.enter_async_context(rehearsal_model(discover())),
            "KINGCLAW_SOURCES_URL": await stack.enter_async_context(serving_http(not_found)),
        }
        if not (kept := folder / "names.json").exists():
            kept.write_text(json.dumps(await build(folder, flows, outside)))
        consoles = {}
        for side in SIDES:
            servers, environ = await stack.enter_async_context(home(folder / side, outside))
            await stack.enter_async_context(ours.command("up", environ=environ))
            consoles[side] = await stack.enter_async_context(measure.signed_in(servers))
        await asyncio.sleep(3)  # what starts with `up` is done
        await measure.report(consoles, json.loads(kept.read_text()), rounds, only)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flows", type=int, default=10_000, help="to fill the log with")
    parser.add_argument("--rounds", type=int, default=41)
    parser.add_argument("--only", default="", help="the pages whose address holds this")
    parser.add_argument("--keep", type=Path, help="a folder in which the logs are kept for the next run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as passing:
        where = Path(options.keep or passing).resolve()
        where.mkdir(parents=True, exist_ok=True)
        uvloop.run(main(where, options.flows, options.rounds, options.only))
