"""The gate, before an application that only notes what reaches it."""

import asyncio
import io
import socket
import zipfile
from contextlib import AsyncExitStack, asynccontextmanager
from itertools import product
from types import SimpleNamespace

import aiohttp
import psycopg
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from yarl import URL

from kingclaw.errors import BadInput
from kingclaw.lib.web.fetch import fetch
from kingclaw.lib.web.guard import Refused
from kingclaw.platform import sign_ins
from kingclaw.platform.console_address import running_console
from kingclaw.platform.log.backup import write_backup
from kingclaw.platform.log.database import Database
from kingclaw.platform.settings import Settings
from services.console.guards import MAX_BODY_BYTES, gate, serving
from tests.support.company import default_company
from tests.support.sign_in import new_link, sign_in

PHONE = "https://desk.example.ts.net"


@asynccontextmanager
async def console_of(servers, **variables):
    reached, stream_ended = [], asyncio.Event()

    async def page(request):
        reached.append(request.method)
        return web.Response(text="the company")

    async def stream(request):
        await web.StreamResponse().prepare(request)
        try:
            await asyncio.Event().wait()
        finally:
            stream_ended.set()

    app = web.Application(client_max_size=MAX_BODY_BYTES)
    app.add_routes([web.route("*", "/", page), web.get("/stream", stream)])
    settings = Settings({**servers.settings.environ, **variables})
    async with servers.connect("web") as link, serving(app, link, default_company(), settings) as url:
        yield SimpleNamespace(url=url, reached=reached, stream_ended=stream_ended, database=link.log.database)


@pytest.fixture
async def console(servers):
    async with console_of(servers, KINGCLAW_CONSOLE_URL=PHONE) as console:
        yield console


async def ask(method, url, **options):
    async with aiohttp.request(method, url, allow_redirects=False, **options) as reply:
        return SimpleNamespace(
            status=reply.status, headers=reply.headers, cookies=reply.cookies, text=await reply.text()
        )


async def test_a_link_outlives_previews_and_works_once_even_in_a_race(servers, console):
    link = await new_link(servers, console.url)
    for method in ("GET", "HEAD", "GET"):
        preview = await ask(method, link)
        assert (preview.status, dict(preview.cookies)) == (200, {})
    assert link.rpartition("/")[2] not in preview.text
    assert preview.headers["Referrer-Policy"] == "strict-origin"
    assert (await ask("POST", link, headers={"Origin": "https://elsewhere.example"})).status == 403

    tries = await asyncio.gather(*(ask("POST", link) for _ in range(4)))
    assert sorted(each.status for each in tries) == [303, 403, 403, 403]
    [cookie] = [cookie for each in tries for cookie in each.cookies.values()]
    assert (cookie["httponly"], cookie["samesite"], cookie["secure"]) == (True, "Lax", "")
    assert (await ask("GET", console.url, cookies={cookie.key: cookie.value})).text == "the company"
    # Neither token stands in for the other.
    unused = (await new_link(servers, console.url)).rpartition("/")[2]
    assert (await ask("GET", console.url, cookies={cookie.key: unused})).status == 401
    assert (await ask("POST", sign_ins.link_to(console.url, cookie.value))).status == 403


async def test_a_link_expires_and_many_failures_bar_links_but_not_him(servers, console, monkeypatch):
    signed, old = await sign_in(servers, console.url), await new_link(servers, console.url)
    await console.database.query("UPDATE console.sign_ins SET expires_at = now() WHERE seen_at IS NULL")
    assert {(await ask("POST", old)).status for _ in range(gate.MAX_FAILURES)} == {403}
    fresh = await new_link(servers, console.url)
    assert (await ask("POST", fresh)).status == 429
    assert (await ask("POST", console.url, headers=signed.headers)).status == 200
    monkeypatch.setattr(gate, "FAILURE_SECONDS", 0)
    assert (await ask("POST", fresh)).status == 303


async def test_a_change_needs_our_host_our_origin_and_this_sign_ins_token(servers, console):
    signed, other = await sign_in(servers, console.url), await sign_in(servers, console.url)
    good, cookie = signed.headers, signed.cookie_header
    refused = [
        (403, {"headers": cookie}),
        (403, {"headers": cookie, "data": {"csrf": other.csrf}}),
        (403, {"headers": cookie, "data": {"csrf": "偽造"}}),
        (403, {"headers": cookie, "data": {"csrf": io.BytesIO(signed.csrf.encode())}}),
        (403, {"headers": cookie, "params": {"csrf": signed.csrf}}),
        (403, {"headers": good | {"Origin": "null"}}),
        (403, {"headers": good | {"Origin": "http://127.0.0.1:1"}}),  # another program on this machine
        (403, {"headers": good | {"Sec-Fetch-Site": "same-site"}}),
        (403, {"headers": good | {"Host": "rebound.example", "Origin": "http://rebound.example"}}),
        (400, {"headers": cookie | {"Content-Type": "multipart/form-data"}, "data": b"x"}),
        (413, {"headers": good, "data": {"note": "x" * gate.MAX_FORM_BYTES}}),
    ]
    for status, options in refused:
        assert (await ask("POST", console.url, **options)).status == status, options
    assert (await ask("GET", console.url, headers=cookie | {"Host": "rebound.example"})).status == 403
    assert console.reached == []

    with_file = {"csrf": signed.csrf, "file": io.BytesIO(bytes(2 * gate.MAX_FORM_BYTES // 3))}
    for data in ({"csrf": signed.csrf}, with_file):
        assert (await ask("POST", console.url, headers=cookie, data=data)).status == 200
    for headers in ({}, cookie):
        missing = await ask("GET", f"{console.url}/nowhere", headers=headers)
        assert missing.status == (404 if headers else 401)
        assert "default-src 'none'" in missing.headers["Content-Security-Policy"]
        assert missing.headers["Cache-Control"] == "no-store"


async def test_behind_tailscale_serve_the_cookie_is_secure_and_its_headers_sign_nobody_in(servers, console):
    host = URL(PHONE).host
    proxied = {"Host": host, "X-Forwarded-Host": host, "X-Forwarded-Proto": "https", "Origin": PHONE}
    proxied |= {"Tailscale-User-Login": "him@example.com", "User-Agent": "(iPhone) Version/18 Safari/604"}
    assert (await ask("GET", console.url, headers=proxied)).status == 401
    [cookie] = (await ask("POST", await new_link(servers, console.url), headers=proxied)).cookies.values()
    assert cookie["secure"]
    assert [each.device for each in await sign_ins.list_sign_ins(console.database)] == ["iPhone · Safari"]


@pytest.mark.parametrize("end", ["revoked", "left", "stopped"])
async def test_a_stream_ends_with_its_sign_in_its_reader_or_the_server(servers, monkeypatch, end):
    monkeypatch.setattr(gate, "RECHECK_SECONDS", 0.02)
    async with AsyncExitStack() as running, asyncio.timeout(30):
        console = await running.enter_async_context(console_of(servers))
        signed = await sign_in(servers, console.url)
        async with aiohttp.request("GET", f"{console.url}/stream", headers=signed.headers) as reply:
            if end != "left":
                await (running.aclose() if end == "stopped" else sign_ins.revoke(console.database, None))
                with pytest.raises(aiohttp.ClientPayloadError):
                    await reply.read()
        await console.stream_ended.wait()


async def test_no_token_is_stored_no_backup_has_a_sign_in_and_no_role_can_read_or_make_one(servers, console):
    signed, link = await sign_in(servers, console.url), await new_link(servers, console.url)
    stored = await console.database.query("SELECT link_hash, cookie_hash, s::text FROM console.sign_ins s")
    assert len(stored) == 2 and sign_ins.TOKEN_MARK not in str(stored)
    await write_backup(servers.database_url("backup"), saved := io.BytesIO(), {})
    with zipfile.ZipFile(saved) as archive:
        everything = b"".join(map(archive.read, archive.namelist())).decode()
    secrets = [link[-48:], *signed.cookies.values(), *(row[0] or row[1] for row in stored)]
    assert [secret for secret in secrets if secret in everything] == []

    make = "INSERT INTO console.sign_ins (link_hash, asked_by, expires_at) VALUES ('h', 'me', 'infinity')"
    changes = [make, "UPDATE console.sign_ins SET cookie_hash = 'h'", "DELETE FROM console.addresses"]
    hashes = "SELECT cookie_hash FROM console.sign_ins"
    denied = {
        **dict.fromkeys(["agents", "reviewer"], (*changes, "SELECT id FROM console.sign_ins")),
        **dict.fromkeys(["memory", "scheduler", "bridge", "reader", "backup"], (*changes, hashes)),
        "web": (make, "UPDATE leases SET fence = 0", "DELETE FROM flow_views", "SELECT FROM discord_posts"),
    }
    for user, statements in denied.items():
        async with Database.open(servers.database_url(user), user) as database:
            for statement in statements:
                with pytest.raises(psycopg.errors.InsufficientPrivilege):
                    await database.query(statement)


async def test_it_keeps_its_port_until_that_is_taken_and_says_where_it_is(servers):
    async with console_of(servers) as first:
        assert (await running_console(first.database)).url == first.url
    async with console_of(servers) as again:
        assert again.url == first.url
    with socket.create_server(("127.0.0.1", URL(first.url).port)):
        async with console_of(servers) as moved:
            assert (await running_console(moved.database)).url == moved.url != first.url
        with pytest.raises(BadInput, match="change KINGCLAW_CONSOLE_LISTEN"):
            async with console_of(servers, KINGCLAW_CONSOLE_LISTEN=first.url.removeprefix("http://")):
                pass
    async with servers.connect("reader") as link:
        assert await running_console(link.log.database) is None


async def test_no_fetch_reaches_it_even_where_loopback_is_allowed(servers, console):
    settings = Settings({**servers.settings.environ, "KINGCLAW_PRIVATE_HOSTS": "127.0.0.1 localhost"})
    for host, trusted in product(["127.0.0.1", "localhost"], [False, True]):  # a feed is trusted
        with pytest.raises(Refused, match="the chairman's console"):
            await fetch(console.url.replace("127.0.0.1", host), settings, trusted=trusted)

    async def redirect(_):
        raise web.HTTPFound(console.url)

    async with RawTestServer(redirect) as neighbour:
        with pytest.raises(Refused, match="the chairman's console"):
            await fetch(str(neighbour.make_url("/")), settings)
