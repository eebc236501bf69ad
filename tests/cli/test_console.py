"""`kingclaw console`, and the console under `up`."""

import asyncio
import json
import re

import aiohttp
import psycopg
from psycopg.conninfo import make_conninfo


async def test_up_serves_it_and_he_signs_in_lists_and_revokes(own_servers, kingclaw):
    up = await kingclaw.serve("up")
    url = (await kingclaw.json("console", "link"))["url"]
    home = (await kingclaw.json("status"))["console"]
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+", home) and url.startswith(home)
    checks = json.loads((await kingclaw("doctor", "--offline", "--json")).out)["checks"]
    assert [each["status"] for each in checks if home in each["detail"]] == ["ok"]
    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as browser:
        assert (await browser.get(home)).status == 401
        entered = await browser.post(url)
        assert (entered.status, entered.url.path) == (200, "/")
        [signed] = await kingclaw.json("console", "sign-ins")
        assert await kingclaw.json("console", "revoke", signed["id"]) == {"ids": [signed["id"]]}
        assert (await browser.get(home)).status == 401
    up.terminate()
    assert url[-48:].encode() not in b"".join(await up.communicate()) and up.returncode == 0


async def test_with_nothing_running_link_says_so_and_open_runs_the_company(kingclaw):
    ran = await kingclaw("console", "link")
    assert ran.code and "kingclaw console open" in ran.err and not ran.out
    assert (await kingclaw("console", "revoke", "nobody")).code
    opened = await kingclaw.serve("console", "open")
    url = (await asyncio.wait_for(opened.stdout.readline(), 30)).decode().strip()
    async with aiohttp.request("POST", url, allow_redirects=False) as reply:
        assert reply.status == 303


async def test_a_login_from_before_the_console_still_runs_the_company(kingclaw, environ, database_url):
    users = ", ".join(f"kingclaw_{name}" for name in ("ceo", "reviewer", "memory", "scheduler"))
    with psycopg.connect(database_url, autocommit=True) as owner:
        owner.execute(f"CREATE ROLE before_console LOGIN PASSWORD 'earlier' IN ROLE {users}")
    environ["KINGCLAW_DATABASE_URL"] = make_conninfo(database_url, user="before_console", password="earlier")
    up = await kingclaw.serve("up")
    up.terminate()
    assert "web" not in up.ready and b"cannot act as kingclaw_web" in (await up.communicate())[1]
