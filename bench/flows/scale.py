"""How the product holds up: many flows at once, a long log, a killed worker, and nothing to do.

`python -m bench.flows.scale [--only PART ...]`. docs/developer/performance.md has the method.
"""

import argparse
import asyncio
import json
import os
import statistics
import tempfile
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from datetime import date
from functools import partial
from pathlib import Path
from time import perf_counter

import aiohttp
import psutil
import uvloop
from aiohttp import web
from aiohttp.typedefs import Handler

from bench.flows import ours
from bench.flows.model import model_server
from bench.flows.servers import plain_environ
from bench.flows.shape import STAGES
from bench.flows.side import one_at_a_time, together, until_quiet
from kingclaw.client import Client
from kingclaw.company.teams import discover
from kingclaw.local.rehearsal.server import rehearsal_model
from kingclaw.teams.quant.market.sample import sample_csv
from services.agents.model.reply import tokens_in

IDLE_SECONDS = 30
REST_SECONDS = 300  # NATS gives memory back over minutes
TURNS = 7
Figures = dict[str, object]


@asynccontextmanager
async def company(model_url: str) -> AsyncIterator[tuple[Client, dict[str, str]]]:
    """A new home with embedded servers of its own, which stay up while the client is connected."""
    with tempfile.TemporaryDirectory() as home:
        ours.furnish(Path(home))
        environ = plain_environ(home, model_url)
        for name in os.environ.keys() - environ.keys():
            del os.environ[name]
        async with Client.connect(home) as client:
            yield client, environ


async def crowd(_: int) -> Figures:
    async with model_server(delay=1) as model, company(model) as (client, environ), ours.serving(environ):
        run = partial(ours.run_flow, client)
        await run()
        seconds = await together(run, 200, 200)
    return {"seconds": round(seconds, 1), "of_ideal": round(seconds / len(STAGES), 2)}


async def long_log(flows: int) -> Figures:
    """The log is filled by running flows, so every projection has its true size."""
    async with model_server() as model, company(model) as (client, environ):
        sizes = []
        async with ours.command("up", environ=environ) as up:
            for _ in range(10):
                await together(partial(ours.run_flow, client), flows // 10)
                await until_quiet()
                sizes.append((_mib([psutil.Process(up.pid)]), _mib(_servers(environ))))
            await asyncio.sleep(REST_SECONDS)
            rested = (_mib([psutil.Process(up.pid)]), _mib(_servers(environ)))
        [last] = [event async for event in client.events(flow=(await client.flows(limit=1))[0].id)][-1:]
        # In turns: a shared host drifts by more than the target allows while the log is filled.
        async with company(model) as new:
            turns = [(await _timings(*new), await _timings(client, environ)) for _ in range(TURNS)]
    figures: Figures = {"events": last.position}
    for key in ("start_s", "flow_ms"):
        empty, full = (statistics.median(turn[key] for turn in side) for side in zip(*turns, strict=True))
        figures[key] = [round(empty, 2), round(full, 2), round(full / empty, 2)]
    return figures | {"up_and_servers_mib_after_each_tenth": sizes, "up_and_servers_mib_at_rest": rested}


async def _timings(client: Client, environ: dict[str, str]) -> dict[str, float]:
    run, began = partial(ours.run_flow, client), perf_counter()
    async with ours.command("up", environ=environ):
        start = perf_counter() - began
        await together(run, 20, 10)
        await until_quiet()
        return {"start_s": start, "flow_ms": await one_at_a_time(run, 30)}


async def recovery(_: int) -> Figures:
    arrived: asyncio.Queue[float] = asyncio.Queue()
    aborted: asyncio.Queue[float] = asyncio.Queue()

    async def hang(_: web.Request) -> web.Response:
        arrived.put_nowait(perf_counter())
        try:
            return await asyncio.Future()
        finally:
            aborted.put_nowait(perf_counter())

    async with serving_http(hang) as model, company(model) as (client, environ):
        command = partial(ours.command, "serve", environ=environ)
        async with command("ceo"), command("agents") as first:
            flow = await client.run("bench")
            await arrived.get()
            async with command("agents"):
                first.kill()
                killed = await aborted.get()
                again, stopped = await arrived.get() - killed, perf_counter()
                await client.cancel(flow.id)
                return {"runs_again_s": round(again, 1), "aborted_s": round(await aborted.get() - stopped, 3)}


async def idle(_: int) -> Figures:
    """After one flow, so that it has loaded what it works with."""
    async with model_server() as model, company(model) as (client, environ):
        async with ours.command("up", environ=environ) as up:
            await ours.run_flow(client)
            await asyncio.sleep(10)
            processes = [psutil.Process(up.pid), *_servers(environ)]
            before = _cpu_seconds(processes)
            await asyncio.sleep(IDLE_SECONDS)
            busy, size = (_cpu_seconds(processes) - before) / IDLE_SECONDS, _mib(processes)
        command = partial(ours.command, "serve", environ=environ)
        async with command("ceo"), command("agent:reviewer") as role:
            await client.send("reviewer", "Hello.")
            return {
                "percent_of_a_core": round(busy * 100, 2),
                "mib": size,
                "role_mib": _mib([psutil.Process(role.pid)]),
            }


@asynccontextmanager
async def serving_http(handler: Handler) -> AsyncIterator[str]:
    runner = web.ServerRunner(web.Server(handler, handler_cancellation=True), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    finally:
        await runner.cleanup()


async def quant(_: int) -> Figures:
    """The real order, twice, with the rehearsal model's answers taken as a real model's."""
    prompts: list[str] = []

    async with rehearsal_model(discover()) as rehearsal, aiohttp.ClientSession() as session:

        async def record(request: web.Request) -> web.Response:
            body = await request.json()
            prompts.append(json.dumps([body["tools"], body["messages"]], ensure_ascii=False))
            async with session.post(f"{rehearsal}/chat/completions", json=body) as reply:
                return web.json_response(await reply.json())

        async with serving_http(record) as model, company(model) as (client, environ), ours.serving(environ):
            figures: Figures = {}
            for name, end in [("first", date(2024, 6, 27)), ("second", date(2024, 6, 28))]:
                files, began, earlier = (
                    {"data": await client.upload("prices.csv", sample_csv(end))},
                    perf_counter(),
                    len(prompts),
                )
                flow = await client.wait(
                    (await client.run("quant", params={"symbol": "2330.TW"}, files=files)).id
                )
                assert flow.status == "awaiting_approval", flow.escalation
                sent = sum(map(tokens_in, prompts[earlier:]))
                cached = sum(_cacheable(prompts[n], prompts[:n]) for n in range(earlier, len(prompts)))
                figures[name] = {
                    "seconds": round(perf_counter() - began, 2),
                    "calls": flow.usage.calls,
                    "tokens": sent,
                    "cacheable": round(cached / sent, 2),
                }
            return figures


def _cacheable(prompt: str, earlier: list[str]) -> int:
    """The longest beginning that was sent before, if it is the 1,024 tokens that OpenAI asks for."""
    shared = max((tokens_in(os.path.commonprefix([prompt, other])) for other in earlier), default=0)  # noqa: RUF071
    return shared if shared >= 1024 else 0


def _servers(environ: dict[str, str]) -> list[psutil.Process]:
    data = f"{environ['KINGCLAW_HOME']}/data/"
    return [each for each in psutil.process_iter(["cwd"]) if (each.info["cwd"] or "").startswith(data)]


def _mib(processes: Iterable[psutil.Process]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total >> 20


def _cpu_seconds(processes: Iterable[psutil.Process]) -> float:
    total = 0.0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


PARTS = {"crowd": crowd, "recovery": recovery, "idle": idle, "quant": quant, "long_log": long_log}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=[*PARTS])
    parser.add_argument("--flows", type=int, default=10_000, help="to fill the log with")
    options = parser.parse_args()
    for name in options.only:
        print(name, json.dumps(uvloop.run(PARTS[name](options.flows))), flush=True)
