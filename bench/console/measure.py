"""Times the pages over HTTP, as a signed-in browser asks for them."""

import re
import statistics
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from time import perf_counter

import aiohttp

from bench.console.samples import Sample
from kingclaw.local.servers import Servers
from kingclaw.platform import sign_ins
from kingclaw.platform.console_address import running_console

TARGET, MOST_BYTES = 2.0, 300_000
WARM_UP = 8  # Postgres has settled on its plans by then

# Each with the log that it is compared with. One that is about a flow needs a log with that flow.
PAGES = {
    "/": "empty",
    "/chat": "empty",
    "/notices": "empty",
    "/flows": "empty",
    "/flows?show=open": "empty",
    "/flows?show=turns": "empty",
    "/flows?q=烏龍": "empty",
    "/flows?q=no+such+title": "empty",
    "/flows?before={half_a_year_ago}": "empty",
    "/flows/{flow}": "one",
    "/tasks/{task}": "one",
    "/approvals/{approval}": "one",
    "/schedule": "empty",
    "/schedule/{job}": "empty",
    "/memory": "empty",
    "/memory?role=secretary&kind=note": "empty",
    "/memory?role=secretary&kind=note&at={a_past_day}": "empty",
    "/memory/search?q=提醒": "empty",
    "/memory/diff?since={yesterday}": "empty",
    "/company": "empty",
    "/company/roles/copywriter": "empty",
    "/company/roles/bullish_researcher": "empty",
    "/company/costs?month={last_month}": "empty",
    "/company/budgets": "empty",
    "/company/profile": "empty",
    "/portfolio": "empty",
    "/sign-ins": "empty",
}
_LOADED = re.compile(r'<(?:link [^>]*href|(?:script|img) [^>]*src|\w+ [^>]*data-src)="(/[^"]+)"')


def names_in(shown: Sample, job_run: Sample) -> dict[str, str]:
    flow, job = shown.flow, job_run.flow.unattended
    assert job and job.job
    return {
        "flow": flow.id,
        "task": next(task.id for task in flow.tasks if task.step == "backtest"),
        "approval": flow.pending[0].id,
        "job": job.job,
    }


@asynccontextmanager
async def signed_in(servers: Servers) -> AsyncIterator[aiohttp.ClientSession]:
    token = sign_ins.new_token()
    async with servers.connect("ceo") as link:
        await sign_ins.allow_link(link.log.database, sign_ins.hash_of(token), "chairman")
        address = await running_console(link.log.database)
    assert address is not None
    async with aiohttp.ClientSession(address.url, cookie_jar=aiohttp.CookieJar(unsafe=True)) as session:
        await session.post(sign_ins.link_to("", token), allow_redirects=False)
        yield session


async def _timed(session: aiohttp.ClientSession, path: str) -> tuple[float, bytes]:
    began = perf_counter()
    async with session.get(path, raise_for_status=True) as reply:
        body = await reply.read()
    return (perf_counter() - began) * 1000, body


async def _first_load(session: aiohttp.ClientSession, path: str) -> int:
    """The bytes that are sent for the page and all that it names, with nothing cached."""
    _, html = await _timed(session, path)
    size = 0
    for each in {path, *(found.replace("&amp;", "&") for found in _LOADED.findall(html.decode()))}:
        async with session.get(each, raise_for_status=True, auto_decompress=False) as reply:
            size += len(await reply.read())
    return size


async def report(
    consoles: Mapping[str, aiohttp.ClientSession], names: Mapping[str, str], rounds: int, only: str
) -> None:
    now = datetime.now(UTC)
    earlier = now - timedelta(182)
    moments = {
        "half_a_year_ago": f"{earlier:%Y%m%d%H%M%S%f}-",
        "a_past_day": earlier.date(),
        "last_month": f"{now - timedelta(32):%Y-%m}",
        "yesterday": f"{now - timedelta(1):%Y-%m-%dT%H:%M}Z",
    }
    print("| Page | Short log, ms | Long log, ms | Ratio | Of the fastest | First load, KB |")
    print("|---|---|---|---|---|---|")
    for page, short in PAGES.items():
        if only not in page:
            continue
        path, times = page.format_map({**names, **moments}), {short: list[float](), "long": list[float]()}
        try:
            for number in range(WARM_UP + rounds):
                for side in sorted(times, reverse=bool(number % 2)):  # in turns, and each first in turn
                    times[side].append((await _timed(consoles[side], path))[0])
            size = await _first_load(consoles["long"], path)
        except aiohttp.ClientResponseError as error:
            print(f"| `{page}` | answered {error.status} | | | | |", flush=True)
            continue
        few, many = (each[WARM_UP:] for each in times.values())
        before, after = statistics.median(few), statistics.median(many)
        cells = [
            f"`{page}`",
            f"{before:.1f}",
            f"{after:.1f}",
            _marked(f"{after / before:.2f}", after > TARGET * before),
            f"{min(many) / min(few):.2f}",
            _marked(f"{size / 1000:.0f}", size >= MOST_BYTES),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


def _marked(figure: str, is_missed: bool) -> str:
    return f"**{figure}**" if is_missed else figure
