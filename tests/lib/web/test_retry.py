import asyncio
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from functools import partial
from types import SimpleNamespace

import pytest
from aiohttp import web

from kingclaw.lib.web import retry
from kingclaw.lib.web.fetch import fetch
from kingclaw.platform.settings import Settings
from tests.support.loopback import loopback


@pytest.fixture
def ask(throttle, monkeypatch):
    async def ask(*retry_after):
        """The last status, and the waits, at a server that refuses once for each header given."""
        refusals, waits = list(retry_after), []

        async def answer(_):
            if not refusals:
                return web.Response()
            header = refusals.pop(0)
            return web.Response(status=429, headers={"Retry-After": header} if header else {})

        async def sleep(seconds):
            waits.append(seconds)

        monkeypatch.setattr(retry, "asyncio", SimpleNamespace(**vars(asyncio) | {"sleep": sleep}))
        app = web.Application()
        app.router.add_get("/", answer)
        async with loopback(app) as url:
            request = partial(fetch, url, Settings({}), trusted=True)
            reply = await retry.ask_in_turn(
                throttle, "host", 1, asyncio.get_running_loop().time() + 60, request
            )
        return reply.status, waits

    return ask


async def test_it_waits_as_long_as_it_is_told_and_takes_a_new_turn(ask, throttle):
    assert (await ask("7", "0"), len(throttle.turns)) == ((200, [7, 0]), 3)


async def test_it_may_be_told_a_date(ask):
    status, [wait] = await ask(format_datetime(datetime.now(UTC) + timedelta(seconds=40), usegmt=True))
    assert status == 200 and 10 < wait <= 40


@pytest.mark.parametrize("header", [None, "soon", "-5", "nan"])
async def test_untold_it_backs_off_twice_and_gives_up(ask, header):
    status, waits = await ask(*[header] * 3)
    assert (status, [*map(int, waits)]) == (429, [1, 2])


async def test_a_wait_past_the_deadline_is_not_begun(ask):
    assert await ask("3600") == (429, [])
