import asyncio
import json
from urllib.parse import urlsplit

import pytest

from kingclaw.errors import BadInput, Conflict, KingClawError, NotFound, Unavailable
from kingclaw.platform import bus as bus_module
from kingclaw.platform.bus import Bus, Endpoint
from proto.base import Strict
from tests.chaos.cluster import until
from tests.chaos.proxy import Proxy

SUBJECT = "kingclaw.test.echo"


class Say(Strict, frozen=True):
    text: str
    times: int = 1


async def echo(request):
    return Say(request.text * request.times)


@pytest.fixture
async def bus(stack, monkeypatch):
    monkeypatch.setattr(bus_module, "REQUEST_SECONDS", 10)
    async with Bus.open(stack.nats_url("owner")) as bus:
        yield bus


def serving(bus, handle=echo):
    return bus.serve("kingclaw-test", "Echoes", [Endpoint(SUBJECT, Say, handle)])


def say(bus, text, times=1):
    return bus.request(SUBJECT, Say(text, times), Say)


MALFORMED = {
    "empty": (b"", "truncated"),
    "not JSON": (b"hello", "malformed"),
    "not UTF-8": (b'{"text": "\xff"}', "UTF-8"),
    "lone surrogate": (b'{"text": "\\ud800 and more"}', "surrogate"),
    "not an object": (b"[]", "Expected `object`"),
    "missing key": (b"{}", "missing required field `text`"),
    "wrong type": (b'{"text": 1}', "$.text"),
    "unknown key": ('{"text": "", "台\\r\\n積": 1}'.encode(), "unknown field `台"),
    "huge key": (b'{"%s": 1}' % (b"k" * 900_000), "unknown field"),
    "huge number": (b'{"text": "", "times": 1e999}', "out of range"),
    "nested deeply": (b"[" * 100_000 + b"]" * 100_000, "nested too deeply"),
}


@pytest.mark.parametrize("case", MALFORMED)
async def test_a_malformed_request_gets_an_error_reply_and_the_service_goes_on(bus, case):
    payload, cause = MALFORMED[case]
    async with serving(bus):
        reply = await bus.connection.request(SUBJECT, payload, timeout=10)
        assert reply.headers["Nats-Service-Error-Code"] == "400"
        assert cause in json.loads(reply.data)["error"]
        assert await say(bus, "next") == Say("next")


async def test_nul_and_lone_surrogates_never_reach_a_handler(bus):
    async with serving(bus):
        assert await say(bus, "a\ud800") == Say("a\ufffd")
        reply = await bus.connection.request(SUBJECT, b'{"text": "a\\u0000"}', timeout=10)
        assert json.loads(reply.data)["text"] == "a\ufffd"


@pytest.mark.parametrize(
    ("raised", "kind", "message"),
    [
        (BadInput("壞\n輸入"), BadInput, "壞\n輸入"),
        (NotFound("no file \udcff"), NotFound, "no file \ufffd"),
        (Conflict(""), Conflict, ""),
        (Unavailable("later"), Unavailable, "later"),
        (ValueError("hunter2"), KingClawError, f"{SUBJECT} failed; the service's log has the cause"),
    ],
)
async def test_the_caller_gets_a_handlers_error_but_not_the_details_of_a_bug(bus, raised, kind, message):
    async def fail(_):
        raise raised

    async with serving(bus, fail):
        with pytest.raises(KingClawError) as caught:
            await say(bus, "x")
    assert (type(caught.value), str(caught.value)) == (kind, message)


async def test_requests_to_one_endpoint_are_handled_at_the_same_time(bus):
    together = asyncio.Barrier(5)

    async def meet(request):
        await together.wait()
        return request

    async with serving(bus, meet):
        assert await asyncio.gather(*(say(bus, text) for text in "abcde")) == [*map(Say, "abcde")]


async def test_requests_past_the_limit_are_refused_and_those_in_hand_finish_on_stopping(bus, monkeypatch):
    monkeypatch.setattr(bus_module, "MAX_OPEN_REQUESTS", 1)
    entered, leave = asyncio.Event(), asyncio.Event()

    async def hold(request):
        entered.set()
        await leave.wait()
        return request

    async with serving(bus, hold):
        held = asyncio.create_task(say(bus, "held"))
        await entered.wait()
        with pytest.raises(Unavailable, match="try later"):
            await say(bus, "one too many")
        leave.set()
    assert await held == Say("held")


async def test_a_request_or_reply_too_large_for_nats_is_an_error_that_keeps_the_connection(bus):
    limit = bus.connection.max_payload
    async with serving(bus):
        with pytest.raises(BadInput, match="request is larger than a NATS message"):
            await say(bus, "台" * (limit // 3))
        with pytest.raises(KingClawError, match=r"reply .* is larger than a NATS message"):
            await say(bus, "x", times=limit)
        assert len((await say(bus, "x" * (bus.max_payload - 100))).text) == bus.max_payload - 100


async def test_a_request_that_nobody_serves_says_how_to_start_the_company(bus):
    with pytest.raises(Unavailable, match=r"no service answers kingclaw\.test\.echo.*kingclaw up"):
        await say(bus, "x")


@pytest.mark.parametrize("headers", [None, {"Nats-Service-Error": "boom"}])
async def test_a_reply_that_is_not_ours_is_an_error_that_names_the_subject(bus, headers):
    async def stranger(message):
        await bus.connection.publish(message.reply, b"", headers=headers)

    await bus.connection.subscribe(SUBJECT, cb=stranger)
    with pytest.raises(KingClawError, match=SUBJECT):
        await say(bus, "x")


async def test_a_service_can_be_discovered_while_it_serves(bus, stack):
    async with Bus.open(stack.nats_url("owner")) as other, serving(other):
        assert await bus.is_up("kingclaw-test")
        ping, info = [
            json.loads((await bus.connection.request(f"$SRV.{verb}", b"", timeout=10)).data)
            for verb in ("PING", "INFO")
        ]
    assert ping["name"] == info["name"] == "kingclaw-test"
    assert [endpoint["subject"] for endpoint in info["endpoints"]] == [SUBJECT]
    assert not await bus.is_up("kingclaw-absent")


async def test_a_private_service_answers_its_own_connection_only(bus, stack):
    async with (
        Bus.open(stack.nats_url("owner")) as other,
        bus.serve_privately([Endpoint(SUBJECT, Say, echo)]),
    ):
        assert await say(bus, "a", 2) == Say("aa")
        with pytest.raises(BadInput, match=r"\$\.times"):
            await say(bus, "a", "twice")
        with pytest.raises(Unavailable):
            await say(other, "a")


@pytest.mark.parametrize(
    ("url", "kind", "cause"),
    [
        ("http://user:hunter2@{server}", BadInput, "must look like"),
        ("user:hunter2@{server}", BadInput, "must look like"),
        ("nats://user:hunter2@", BadInput, "must look like"),
        ("nats://user:hunter2/x@{server}", BadInput, "must look like"),
        ("nats://user:hunter2@[{server}", BadInput, "must look like"),
        # An unescaped / or # makes the start of the password look like a port.
        ("nats://{server}/hunter2@{server}", BadInput, "must look like"),
        ("nats://{server}#hunter2@{server}", BadInput, "must look like"),
        ("nats://owner:hunter2@{server}", Unavailable, "NATS at 127.*check the user and password"),
    ],
)
async def test_a_bad_url_gives_its_cause_and_no_password(stack, url, kind, cause):
    server = urlsplit(stack.nats_url("owner")).netloc.rpartition("@")[2]
    with pytest.raises(kind, match=cause) as raised:
        async with Bus.open(url.format(server=server)):
            pass
    assert "hunter2" not in str(raised.value)


async def test_a_password_may_be_percent_encoded(stack):
    url = urlsplit(stack.nats_url("owner"))
    encoded = "".join(f"%{byte:02X}" for byte in url.password.encode())
    async with Bus.open(f"nats://{url.username}:{encoded}@{url.hostname}:{url.port}") as bus:
        assert bus.connection.is_connected


@pytest.mark.parametrize("answering", [0, 1], ids=["slow", "lost"])
async def test_a_request_that_is_resent_takes_the_first_answer_to_any_try(bus, monkeypatch, answering):
    monkeypatch.setattr(bus_module, "RESEND_AFTER_SECONDS", 0.05)
    monkeypatch.setattr(bus_module, "RESEND_EVERY_SECONDS", 0.05)
    tries, resent = [], asyncio.Event()

    async def handle(request):
        tries.append(request)
        if (number := len(tries) - 1) == 1:
            resent.set()
        await (resent if number == answering else over).wait()
        return Say(str(number))

    over = asyncio.Event()
    async with serving(bus, handle), serving(bus, handle):
        assert await bus.request(SUBJECT, Say("a"), Say, resend=True) == Say(str(answering))
        over.set()


async def test_tries_add_no_work_to_a_service_that_is_only_slow(bus, monkeypatch):
    monkeypatch.setattr(bus_module, "RESEND_AFTER_SECONDS", 0.01)
    monkeypatch.setattr(bus_module, "RESEND_EVERY_SECONDS", 0.01)
    handled, tries = [], await bus.connection.subscribe(SUBJECT)

    async def handle(request):
        handled.append(request)
        for _ in range(10):
            await tries.next_msg(10)
        return Say(str(len(handled)))

    async with serving(bus, handle):
        assert await bus.request(SUBJECT, Say("a"), Say, resend=True) == Say("1")


async def test_a_resent_request_gives_up_in_time(bus, monkeypatch):
    monkeypatch.setattr(bus_module, "RESEND_AFTER_SECONDS", 0.05)
    await bus.connection.subscribe(SUBJECT)
    with pytest.raises(Unavailable, match="no reply"):
        await bus.request(SUBJECT, Say("a"), Say, 0.3, resend=True)


async def test_just_after_an_outage_a_request_waits_for_its_service_to_come_back(bus, stack):
    url = stack.nats_url("owner")
    port = urlsplit(url).port
    async with Proxy(port).serving() as proxy, Bus.open(url.replace(f":{port}", f":{proxy.port}")) as cut_off:
        await proxy.cut(0)
        await until(lambda: cut_off.connection.stats["reconnects"] and cut_off.connection.is_connected)
        asking = asyncio.create_task(say(cut_off, "a"))
        await until(lambda: cut_off.connection.stats["in_msgs"])  # that nobody answers
        async with serving(bus):
            assert await asking == Say("a")


async def test_a_service_that_loses_nats_as_it_starts_says_so(stack):
    async with Bus.open(stack.nats_url("owner")) as bus:
        await bus.connection.close()
        with pytest.raises(Unavailable, match="cannot serve kingclaw-test"):
            async with serving(bus):
                pass
