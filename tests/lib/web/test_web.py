import asyncio
import gzip
from contextlib import AsyncExitStack

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from kingclaw.lib.web import guard
from kingclaw.lib.web.fetch import fetch
from kingclaw.lib.web.guard import Refused, is_public, parse_url, vet
from kingclaw.lib.web.throttle import SourceError
from kingclaw.platform.settings import Settings

PUBLIC = "93.184.215.14"


def allowing(*hosts):
    return Settings({"KINGCLAW_PRIVATE_HOSTS": ", ".join(hosts)})


@pytest.fixture
def names(monkeypatch):
    """What each look-up of a name answers, in turn."""
    answers = {}

    async def look_up(host):
        return answers[host].pop(0)

    monkeypatch.setattr(guard, "_look_up", look_up)
    return answers


@pytest.fixture
async def site():
    """Starts a loopback server, which has `url`, `address` and the requests that it has `seen`."""
    async with AsyncExitStack() as stack:

        async def start(answer):
            async def handle(request):
                server.seen.append(request)
                reply = answer(request)
                return await reply if asyncio.iscoroutine(reply) else reply

            server = await stack.enter_async_context(RawTestServer(handle))
            server.seen, server.address = [], f"127.0.0.1:{server.port}"
            server.url = f"http://{server.address}/"
            return server

        yield start


def hello(_):
    return web.Response(text="你好", charset="big5", content_type="text/html")


def moved(to):
    return lambda _: web.Response(status=302, headers={"Location": to})


def test_only_addresses_on_the_open_internet_are_public():
    private = """0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.1.1 172.16.0.1 192.0.0.9 192.168.1.1 198.18.0.1
        224.0.0.1 255.255.255.255 :: ::1 fe80::1 fd00::1 fec0::1 ff0e::1 ::ffff:10.0.0.1 ::10.0.0.1
        64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1:: 2001::1"""
    assert [address for address in private.split() if is_public(address)] == []
    assert all(map(is_public, [PUBLIC, f"::ffff:{PUBLIC}", f"64:ff9b::{PUBLIC}", "2606:4700::1"]))


@pytest.mark.parametrize("host", ["127.1", "2130706433", "0x7f.0.0.1", "[::1]", "①②⑦.0.0.1", "LOCALHOST"])
async def test_no_spelling_of_loopback_passes(host):
    with pytest.raises(Refused, match="not a public address"):
        await vet(parse_url(f"http://{host}/"), allowing())


@pytest.mark.parametrize(
    "text", ["", "example.com", "file:///a", "ftp://a/", "http://", "http://a:99999/", "http://[a/"]
)
def test_what_is_no_web_address_is_refused(text):
    with pytest.raises(Refused, match="not a web address"):
        parse_url(text)


async def test_one_private_address_among_a_names_refuses_it_unless_the_operator_names_it(names):
    names["wiki.test"] = [[PUBLIC, "10.0.0.5"]] * 5
    url = parse_url("https://wiki.test/")
    for hosts in ("", "test", "wiki.test:80"):
        with pytest.raises(Refused):
            await vet(url, allowing(hosts))
    for hosts in ("a.test Wiki.test", "wiki.test:443"):
        assert await vet(url, allowing(hosts)) == [PUBLIC, "10.0.0.5"]
    with pytest.raises(Refused, match="password"):
        await vet(parse_url("https://me:secret@wiki.test/"), allowing("wiki.test"))


async def test_it_connects_to_the_address_that_was_checked_with_no_second_look_up(site, names):
    server = await site(hello)
    names["once.invalid"] = [["127.0.0.1"]]
    reply = await fetch(f"http://once.invalid:{server.port}/", allowing("once.invalid"))
    assert (reply.media_type, reply.body.decode(reply.charset)) == ("text/html", "你好")
    assert server.seen[0].host == f"once.invalid:{server.port}"


@pytest.mark.parametrize("trusted", [False, True])
async def test_a_redirect_is_checked_like_the_first_address(site, trusted):
    inner = await site(hello)
    outer = await site(moved(inner.url))
    with pytest.raises(Refused):
        await fetch(outer.url, allowing() if trusted else allowing(outer.address), trusted=trusted)
    assert (len(outer.seen), inner.seen) == (1, [])


async def test_a_key_does_not_follow_a_redirect_to_another_site(site):
    inner = await site(hello)
    outer = await site(moved(inner.url))
    reply = await fetch(outer.url, allowing("127.0.0.1"), headers={"X-Key": "k"}, json={"q": 1})
    assert reply.url == inner.url
    seen = [(request.method, request.headers.get("X-Key")) for request in outer.seen + inner.seen]
    assert seen == [("POST", "k"), ("GET", None)]


async def drip(request):
    reply = web.StreamResponse()
    await reply.prepare(request)
    await reply.write(b"a")
    await asyncio.Event().wait()


def zipped(body):
    return lambda _: web.Response(body=body, headers={"Content-Encoding": "gzip"})


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (moved("/again"), "redirects more than 5 times"),
        (moved("file:///a"), "not a web address"),
        (zipped(gzip.compress(bytes(2**20 + 1))), "larger than 1 MiB"),
        (zipped(b"not gzip"), "broken reply"),
        (lambda _: web.Response(status=429), r"The site is limiting requests.*HTTP 429"),
        (drip, "did not answer in 0.2 s"),
    ],
)
async def test_each_failure_names_its_cause(site, answer, cause):
    server = await site(answer)
    seconds = 0.2 if answer is drip else 20
    with pytest.raises(SourceError, match=cause):
        (await fetch(server.url, allowing(server.address), max_bytes=2**20, seconds=seconds)).ok("The site")
