"""How much a week of default use stores. It is run only by name: `./run test tests/health/growth.py -s`.

The text is random Chinese, which compresses no better than the real thing.
"""

import io
import random
from datetime import datetime, timedelta

import psycopg
import pytest

from kingclaw.platform.log.backup import write_backup
from kingclaw.platform.log.projection import project
from kingclaw.views.flows import FLOW_VIEWS
from proto import requests, subjects
from proto.plan import Origin
from tests.services.scheduler.conftest import Timekeeper
from tests.support.markets import daily_csv
from tests.support.model import call, say, submit, usual
from tests.support.sources import article

PAGES, PAGE, DELIVERABLE, ANSWER, MESSAGES = 3, 8000, 1500, 300, 10  # characters; messages a day
CHARACTERS = [chr(code) for code in range(0x4E00, 0x4E00 + 3000)]
RANDOM = random.Random(0)


def text(length):
    return "".join(RANDOM.choices(CHARACTERS, k=length))


@pytest.mark.timeout(1200)
async def test_growth(environ, idle_office, model, sources, database_url):
    def wordy(request):
        if "web_fetch" in request.tools and len(request.results) < PAGES:
            page = article("\n".join(text(PAGE // 20) for _ in range(20)))
            return call("web_fetch", url=sources.set_page(f"press/{len(model.requests)}", page))
        if request.deliverable is None:
            return say(text(ANSWER))
        reply = usual(request)
        reply = reply(request) if callable(reply) else reply
        [(tool, _)] = reply.calls
        if tool == "submit":
            reply = submit(summary=text(100))(request)
            reply.text = text(DELIVERABLE // 2)
            for _, fields in reply.calls:
                fields |= {
                    name: text(DELIVERABLE) for name in ("body", "weakest_point", "entry") if name in fields
                }
        return reply

    async def stored():
        async with office.servers.connect("ceo") as link:
            await project(link.log, FLOW_VIEWS)
        with psycopg.connect(database_url, autocommit=True) as owner:
            owner.execute("TRUNCATE outside_cache")  # it does not grow
            [(database,)] = owner.execute("SELECT pg_database_size(current_database())")
        await write_backup(database_url, backup := io.BytesIO(), {})
        return database, backup.tell()

    office, clock, monday = idle_office, Timekeeper(idle_office), datetime.fromisoformat("2026-03-02")
    environ["KINGCLAW_PRIVATE_HOSTS"] = sources.address
    office.configure('[profile]\nbusiness = "Tea"\nwatchlist = ["2330.TW"]')
    sources.set_bars("2330.TW", daily_csv(office.company.today, 1250))
    for role in office.company.roles:
        model.always(role, wordy)
    clock.set(monday)
    await office.start("memory", "ceo", "agents", "scheduler")
    before = await stored()
    for hour in range(1, 7 * 24 + 1):
        await clock.at(monday + timedelta(hours=hour))
        await clock.settle()
        if hour % 12 == 0:
            assert await office.bodies("task.failed") == []
        if hour % 24 == 0:
            for _ in range(MESSAGES):
                said = requests.Chat(message=text(50), origin=Origin("terminal"))
                await office.wait((await office.bus.request(subjects.CEO_CHAT, said, requests.Accepted)).flow)
            if hour <= 5 * 24:
                assert (await office.approve(await office.quant())).status == "completed"
    database, backup = (now - then for now, then in zip(await stored(), before, strict=True))
    fetched = [
        result for request in model.requests for result in request.results if len(str(result)) > PAGE / 2
    ]
    assert fetched
    print(f"\n{await office.log.head():,} events and {len(model.requests)} model calls in a week")
    print(
        f"A year: the database grows by {database * 52 / 1e6:.0f} MB, a backup by {backup * 52 / 1e6:.0f} MB"
    )
