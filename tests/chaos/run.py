"""One run: start a company, work it under faults, let it settle, and collect the records."""

import asyncio
import time
from contextlib import AsyncExitStack
from random import Random
from typing import NamedTuple

import psycopg

from kingclaw.cli.wiring import projections
from kingclaw.client import Client
from kingclaw.company.loader import load_company
from kingclaw.local.servers import open_servers
from kingclaw.platform.settings import Settings
from services.agents import tools
from tests.chaos import record
from tests.chaos.cluster import Cluster
from tests.chaos.faults import Faults
from tests.chaos.model import UnreliableModel
from tests.chaos.workload import Chairman
from tests.support.discord import FakeDiscord
from tests.support.receiver import SECRET, Receiver
from tests.support.shell import Shell
from tests.support.sources import FakeSources


class Pace(NamedTuple):
    """Times are in seconds."""

    at_once: int = 16  # flows
    spread: float = 2  # the longest wait before a flow starts
    thinking: float = 0.4  # the mean length of a model call
    gap: float = 2  # the mean between faults
    outage: float = 12  # the longest
    freeze: float = 45  # past the 30 s after which Postgres takes a frozen process's locks
    postgres_faults: int = 2  # in each round
    hangs: bool = True
    drops_gateway: bool = True
    lease: float = 8
    patience: float = 120  # with a flow that stands still


LONG = Pace()
# It leaves out what takes long to recover from: a model's time-out, and discord.py's back-off.
SHORT = Pace(
    spread=5,
    thinking=0.1,
    gap=0.2,
    outage=1,
    freeze=4,
    postgres_faults=1,
    hangs=False,
    drops_gateway=False,
    lease=4,
)

_BUSY = """
    SELECT (SELECT count(*) FROM leases WHERE NOT waiting)
         + (SELECT count(*) FROM discord_posts WHERE shown < revision)
         + (SELECT count(*) FROM flow_views WHERE status = 'running')
         + (SELECT count(*) FROM consumers WHERE name = ANY(%(readers)s) AND position < head)
         + (SELECT count(*) FILTER (WHERE type = 'job.fired') - count(data #> '{unattended,job}')
            FROM events WHERE type IN ('job.fired', 'flow.started'))
         + %(messages)s - (SELECT count(*) FROM discord_heard WHERE done),
        (head, (SELECT sum(shown) FROM discord_posts))::text
    FROM (SELECT max(position) AS head FROM events) AS log"""


async def run(folder, seed, flows, pace, *, disturb=None):
    """`disturb(connection, working)` runs beside the work, in place of the faults."""

    def random(purpose):
        return Random(f"{seed} {purpose}")

    async with AsyncExitStack() as exits:
        enter = exits.enter_async_context
        environ = {"KINGCLAW_HOME": str(folder / "home"), "KINGCLAW_EMBEDDING_MODEL": "none"}
        company = load_company(Settings(environ), tools)
        model = await enter(UnreliableModel(random("model"), company.roles, pace).serving())
        discord, receiver = await enter(FakeDiscord().serving()), await enter(Receiver().serving())
        environ |= discord.environ | {
            "KINGCLAW_MODEL": "scripted",
            "KINGCLAW_MODEL_API": "chat",
            "KINGCLAW_SOURCES_URL": (await enter(FakeSources().serving())).url,
            "OPENAI_BASE_URL": model.url,
            "HOOK_SECRET": SECRET,
        }
        servers = await enter(open_servers(Settings(environ)))
        limits = f"lease_seconds = {pace.lease}\nmodel_seconds = 20\nretry_seconds = 0.2\ndrain_seconds = 2"
        (folder / "home/company.toml").write_text(f"{receiver.connectors()}\n[limits]\n{limits}\n")
        (folder / "home/prices.toml").write_text("models.scripted = { input = 0.01, output = 0.01 }")
        (folder / "home/schedule.toml").write_text("[jobs.nightly]\nenabled = false\n")
        shell = Shell(environ, folder)
        await shell.text("discord", "setup")
        link = await enter(servers.connect("reader"))
        client = Client(link)

        def connect():
            return psycopg.connect(servers.database_url("owner"), autocommit=True)

        chairman = Chairman(link, client, discord, random("chairman"), pace)
        async with Cluster(servers.stack, environ, folder).running() as cluster:
            await discord.post("dashboard", timeout=120)
            await chairman.schedule()
            faults = Faults(cluster, discord, model, client, random("faults"), pace)
            async with asyncio.TaskGroup() as group:
                answering = group.create_task(_answer_unreliably(receiver, random("webhook"), pace))
                working = group.create_task(chairman.work(flows))
                if disturb:
                    with connect() as connection:
                        await disturb(connection, working)
                else:
                    await faults.strike(lambda: chairman.unstarted)
                await chairman.unschedule()
                await working
                answering.cancel()
            with connect() as connection:
                behind = await _settle(connection, len(chairman.diary.messages), pace.patience)

        events = [event async for event in client.events()]
        with connect() as connection:
            live, tables = record.read_projections(connection), record.read_working_state(connection)
            await shell.text("rebuild")
            return record.Record(
                events=events,
                briefs=record.read_briefs(connection, events),
                tables=tables,
                behind=behind,
                live=live,
                rebuilt=record.read_projections(connection),
                calls=model.calls,
                deliveries=receiver.received,
                posts=[post for post in discord.posts() if not post.interaction],
                diary=chairman.diary,
                faults=faults.record,
                lease_seconds=pace.lease,
                words=company.words,
                crashes=[crash for each in cluster.replicas for crash in each.deaths + each.crashes()],
            )


async def _answer_unreliably(receiver, random, pace):
    """The webhook is slow, so that faults meet actions in flight, and now and then it fails."""
    while True:
        release = asyncio.Event()
        receiver.answers.append(random.choice([release, release, release, 200, 200, 200, 400, 503]))
        receiver.reached.clear()
        await receiver.reached.wait()
        asyncio.get_running_loop().call_later(random.uniform(0, 8 * pace.thinking), release.set)


async def _settle(connection, messages, patience):
    """Until nothing is left to do, or nothing has moved for too long. Returns the readers that lag."""
    readers = ["ceo", "discord", "relay", "scheduler", "memory_recorder", *(p.name for _, p in projections())]
    seen, since = None, time.monotonic()
    while time.monotonic() - since < patience:
        busy, progress = connection.execute(_BUSY, {"readers": readers, "messages": messages}).fetchone()
        if progress != seen:
            seen, since = progress, time.monotonic()
        elif not busy:
            return []
        await asyncio.sleep(0.25)
    level = connection.execute(
        "SELECT name FROM consumers WHERE position = (SELECT max(position) FROM events)"
    )
    return sorted({*readers} - {name for (name,) in level})
