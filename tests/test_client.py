"""`kingclaw.Client`, as a program outside the company uses it."""

import asyncio
import socket
from contextlib import aclosing
from pathlib import Path

import pytest

import kingclaw
from kingclaw.errors import BadInput, KingClawError, NotFound, Unavailable
from tests.support.model import Held
from tests.support.office import PRICES


@pytest.fixture
def place(environ):
    """The arguments of `connect` that reach the test's company."""
    names = ("home", "database_url", "nats_url")
    return {name: environ[f"KINGCLAW_{name.upper()}"] for name in names}


@pytest.fixture
def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield unused.getsockname()[1]


async def test_a_program_can_run_an_order_on_a_file_and_approve_it(office, place, tmp_path):
    (path := tmp_path / "台積電.csv").write_bytes(PRICES)
    async with kingclaw.Client.connect(**place) as client:
        started = await client.run("quant", params={"symbol": "2330.tw"}, files={"data": path})
        flow = await client.wait(started.id)
        [pending] = await client.approvals()

        assert (flow.params, flow.files["data"].name) == ({"symbol": "2330.TW"}, "台積電.csv")
        assert await client.approval(pending.id) == pending == flow.approvals[0]
        assert await client.tasks() == await client.tasks(flow=flow.id) == flow.tasks[::-1]
        assert (await client.approve(pending.id, by="alice")).by == "alice"
        assert [listed.id for listed in await client.flows(status="completed")] == [flow.id]
        assert await client.flows(status="running") == []


async def test_connect_reads_the_environment_and_arguments_override_it(office, environ, monkeypatch):
    for name, value in (environ | {"KINGCLAW_NATS_URL": "nonsense"}).items():
        monkeypatch.setenv(name, value)

    async with kingclaw.Client.connect(nats_url=environ["KINGCLAW_NATS_URL"]) as client:
        assert await client.send("ceo", "Hello?") == "Answer by ceo."


@pytest.mark.parametrize(
    ("name", "url", "error", "cause"),
    [
        ("database_url", "nonsense hunter2", BadInput, "KINGCLAW_DATABASE_URL"),
        ("database_url", "postgresql://me:hunter2@127.0.0.1:{port}/x", Unavailable, "Postgres"),
        ("nats_url", "http://me:hunter2@127.0.0.1:{port}", BadInput, "KINGCLAW_NATS_URL"),
        ("nats_url", "nats://me:hunter2@127.0.0.1:{port}", Unavailable, "NATS"),
    ],
)
async def test_connect_names_what_it_cannot_reach_and_no_password(
    place, closed_port, name, url, error, cause
):
    with pytest.raises(error, match=cause) as raised:
        async with kingclaw.Client.connect(**place | {name: url.format(port=closed_port)}):
            pass
    assert "hunter2" not in str(raised.value)


async def test_with_no_service_up_reads_work_and_changes_say_how_to_start_one(place):
    async with kingclaw.Client.connect(**place) as client:
        assert await client.flows() == []
        with pytest.raises(Unavailable, match="kingclaw up"):
            await client.spawn("ceo", "Plan.")


async def test_a_client_that_was_closed_says_so(place):
    async with kingclaw.Client.connect(**place) as client:
        pass

    for late in (client.flows, lambda: client.wait("any"), lambda: client.spawn("ceo", "Plan.")):
        with pytest.raises(Unavailable):
            await late()


async def test_bad_input_raises_an_error_that_names_the_cause_and_starts_nothing(office, tmp_path):
    client, data = office.client, await office.prices()
    cases = [
        (lambda: client.spawn("reviwer", "x"), NotFound, "did you mean 'reviewer'"),
        (lambda: client.spawn("ceo", " "), BadInput, "not blank"),
        (lambda: client.spawn("ceo", "x" * 2**21), BadInput, "larger than"),
        (lambda: client.spawn("ceo", "x", params={"n": 1}), BadInput, "params"),
        (lambda: client.spawn("ceo", "x", params={"n": Path()}), BadInput, "params"),
        (lambda: client.spawn("ceo", "x", files={"data": tmp_path / "no.csv"}), BadInput, "no.csv"),
        (lambda: client.spawn("ceo", "x", files={"data": tmp_path}), BadInput, "cannot read"),
        (lambda: client.spawn("ceo", "x", files={"data": PRICES}), BadInput, "upload"),
        (lambda: client.spawn("ceo", "x", key=""), BadInput, "key"),
        (lambda: client.run("qaunt"), NotFound, "did you mean 'quant'"),
        (lambda: client.run("quant", files=data), BadInput, "'symbol'"),
        (lambda: client.discuss("nobody", "x"), NotFound, "team or role"),
        (lambda: client.discuss([], "x"), BadInput, "members"),
        (lambda: client.flows(status="done"), BadInput, "unknown status"),
        (lambda: client.flows(limit=-1), BadInput, "limit"),
        (lambda: client.tasks(flow=""), NotFound, "no flow"),
        (lambda: client.flow("a\x00\ud800"), NotFound, "no flow"),
        (lambda: client.wait("nothing"), NotFound, "no flow"),
        (lambda: anext(client.events(flow="nothing")), NotFound, "no flow"),
        (lambda: client.cancel("nothing"), NotFound, "no flow"),
        (lambda: client.resume("nothing"), NotFound, "no flow"),
        (lambda: client.task("nothing-1"), NotFound, "no task"),
        (lambda: client.cancel_task("nothing-1"), NotFound, "no task"),
        (lambda: client.approval("nothing-a1"), NotFound, "no approval"),
        (lambda: client.approve("nothing-a1"), NotFound, "no approval"),
    ]
    for attempt, error, cause in cases:
        with pytest.raises(error, match=cause):
            await attempt()
    assert await office.events() == []


async def test_giving_up_a_wait_does_not_stop_the_work(office, model):
    model.script("ceo", held := Held())
    flow = await office.client.ask("ceo", "Well?")
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(0.05):
            await office.client.answer(flow.id)
    held.release()

    assert await office.client.answer(flow.id) == "Answer by ceo."


async def test_only_a_send_has_an_answer(office):
    with pytest.raises(KingClawError, match="has no answer"):
        await office.client.answer((await office.spawn("ceo")).id)


async def test_following_events_gives_each_of_a_flow_once_in_order(office):
    await office.spawn("secretary")
    flow, followed = await office.client.spawn("copywriter", "Write it."), []
    async with aclosing(office.client.events(flow=flow.id, follow=True)) as events:
        async for event in events:
            followed.append(event.position)
            if event.type == "flow.ended":
                break

    assert followed == [event.position for event in await office.events() if event.flow == flow.id]
    assert [event.position async for event in office.client.events(after=followed[-3])] == followed[-2:]
