"""One run: start a company, work it under faults, let it settle, and collect the records."""

import asyncio
import shutil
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
from tests.chaos.long_checks import on_the_true_clock
from tests.chaos.long_faults import LongFaults
from tests.chaos.machine import own_machine
from tests.chaos.model import UnreliableModel
from tests.chaos.trader import Trader
from tests.chaos.workload import Chairman
from tests.support.discord import FakeDiscord
from tests.support.disk import MB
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
    session: float = 15  # of a ticket that is to expire
    # Of the long faults:
    beside: int = 6  # flows at once
    provider_outage: float = 80  # after he has been told
    notice: float = 30  # from its start until then
    probe: float = 2  # the first wait
    longest_probe: float = 20
    wrong_clock: float = 45  # past the 30 s after which jobs follow it
    later_job: int = 70  # from the jump
    full_disk: float = 20
    thorough: bool = True  # every kind of flow; workers and servers die in the middle


LONG = Pace()
# It leaves out what takes long to recover from: a model's time-out, discord.py's back-off, jobs that
# follow a wrong clock, and servers that die of a full disk.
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
    session=4,
    beside=2,
    provider_outage=2,
    notice=1,
    probe=0.25,
    longest_probe=1,
    wrong_clock=0,
    later_job=5,
    full_disk=1,
    thorough=False,
)

_LIMITS = """
[limits]
lease_seconds = {pace.lease}
model_seconds = 20
retry_seconds = 0.2
drain_seconds = 2
probe_seconds = {pace.probe}
probe_max_seconds = {pace.longest_probe}
outage_notice_seconds = {pace.notice}
"""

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


async def run(folder, seed, flows, pace, *, disturb=None, keep_home=False):
    """`disturb(connection, working)` runs beside the work, in place of the faults."""

    def random(purpose):
        return Random(f"{seed} {purpose}")

    async with AsyncExitStack() as exits:
        enter = exits.enter_async_context
        machine = exits.enter_context(own_machine(folder, (500 + 2 * flows) * MB))
        home = machine.home
        if keep_home and machine.disk:
            exits.callback(shutil.copytree, home, folder / "home")
        environ = {"KINGCLAW_HOME": str(home), "KINGCLAW_EMBEDDING_MODEL": "none"}
        company = load_company(Settings(environ), tools)
        model = await enter(UnreliableModel(random("model"), company.roles, pace).serving())
        discord, receiver = await enter(FakeDiscord().serving()), await enter(Receiver().serving())
        sources = await enter(FakeSources().serving())
        environ |= discord.environ | {
            "KINGCLAW_MODEL": "scripted",
            "KINGCLAW_MODEL_API": "chat",
            "KINGCLAW_SOURCES_URL": sources.url,
            "KINGCLAW_PEERS": "0",
            "OPENAI_BASE_URL": model.url,
            "HOOK_SECRET": SECRET,
        }
        servers = await enter(open_servers(Settings(environ)))
        (home / "company.toml").write_text(f"{receiver.connectors()}\n{_LIMITS.format(pace=pace)}")
        (home / "prices.toml").write_text("models.scripted = { input = 0.01, output = 0.01 }")
        (home / "schedule.toml").write_text("[jobs.nightly]\nenabled = false\n")
        shell = Shell(environ, folder)
        await shell.text("discord", "setup")
        link = await enter(servers.connect("reader"))
        client = Client(link)

        def connect():
            return psycopg.connect(servers.database_url("owner"), autocommit=True)

        chairman = Chairman(link, client, discord, random("chairman"), pace)
        trader = Trader(
            await enter(servers.connect("owner")), client, chairman, sources, random("trader"), pace
        )
        async with Cluster(servers.stack, machine, environ, folder).running() as cluster:
            await discord.post("dashboard", timeout=120)
            await chairman.schedule()
            faults = Faults(cluster, discord, model, client, random("faults"), pace)
            long_faults = LongFaults(cluster, machine, discord, model, chairman, connect, pace)
            async with asyncio.TaskGroup() as group:
                answering = group.create_task(_answer_unreliably(receiver, random("webhook"), pace))
                working = group.create_task(chairman.work(flows))
                if disturb:
                    with connect() as connection:
                        await disturb(connection, working)
                else:
                    trading = group.create_task(trader.trade(lambda: chairman.unstarted))
                    await faults.strike(lambda: chairman.unstarted)
                    await trading
                    await chairman.keep_working(group.create_task(long_faults.strike()))
                await chairman.unschedule()
                await working
                answering.cancel()
            with connect() as connection:
                behind = await _settle(connection, len(chairman.diary.messages), pace.patience)

        events = on_the_true_clock([event async for event in client.events()], long_faults.record)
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
                faults=faults.record + long_faults.faults,
                long_faults=long_faults.record,
                left_out=machine.lacks,
                pace=pace,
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
    readers += ["reaction-tickets", "reaction-ticket_outcomes"]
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
