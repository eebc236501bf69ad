"""What each service's credentials allow, on the servers that the tests start."""

import asyncio
import json
from contextlib import AsyncExitStack
from pathlib import Path

import nats
import psycopg
import pytest
import trustme

from kingclaw.errors import BadInput, Unavailable
from kingclaw.local.nats import Nats
from kingclaw.platform.access import PERMISSIONS, users_conf
from kingclaw.platform.bus import Bus
from proto import requests, subjects

pytestmark = pytest.mark.slow

SERVICES = ["agents", "reviewer", "ceo", "memory", "scheduler"]


@pytest.fixture
async def login(stack):
    async with AsyncExitStack() as connections:

        async def login(user):
            refusals = asyncio.Queue()
            client = await nats.connect(stack.nats_url(user), error_cb=refusals.put)
            connections.push_async_callback(client.close)
            client.refusals = refusals
            return client

        yield login


async def refusal(client):
    return str(await asyncio.wait_for(client.refusals.get(), 30))


async def listen(client, subject):
    subscription = await client.subscribe(subject)
    await client.flush()
    await client.flush()
    return subscription


def test_the_deployed_permissions_are_the_embedded_ones():
    deployed = Path(__file__).parents[3] / "deploy/nats/users.conf"
    assert deployed.read_text() == users_conf(), "run: python -m kingclaw.access > deploy/nats/users.conf"


@pytest.mark.parametrize("user", SERVICES)
async def test_no_service_but_the_bridge_may_speak_as_the_chairman(login, user):
    client = await login(user)
    await client.publish(subjects.APPROVE, b"{}")
    assert f'publish to "{subjects.APPROVE}"' in await refusal(client)


def test_whoever_may_speak_as_the_chairman_serves_nothing():
    speakers = {u for u, may in PERMISSIONS.items() if "kingclaw.chairman.*" in may["publish"]["allow"]}
    assert speakers == {"bridge", "web", "chairman"}
    assert not any("_INBOX.>" in PERMISSIONS[user]["publish"]["allow"] for user in speakers)


async def test_no_reply_can_be_sent_to_a_chairman_subject(idle_office, login):
    await idle_office.start("ceo", "memory", "scheduler", "agents")
    agents, heard = await login("agents"), await listen(await login("owner"), "kingclaw.chairman.>")
    asked = [subjects.CEO_CANCEL, subjects.MEMORY_GET, subjects.CRON_LIST]
    for subject in asked:
        await agents.publish(subject, b"{}", reply=subjects.PAUSE)
    for subject in asked:  # each answers in order, so the replies above have been sent by the end
        inbox = await listen(agents, f"_INBOX.agents.{subject}")
        await agents.publish(subject, b"{}", reply=inbox.subject)
        await inbox.next_msg(30)
    await idle_office.client.unpause()
    assert (await heard.next_msg(30)).subject == subjects.UNPAUSE
    assert await idle_office.events("company.paused") == []


@pytest.mark.parametrize(
    "subject",
    [
        *(subjects.APPROVE, subjects.CEO_RUN, subjects.CRON_ADD, subjects.MEMORY_GET, subjects.EVENTS),
        *("kingclaw.>", "kingclaw.*.*", ">", "_INBOX.>", "_INBOX.bridge.>", "$SRV.PING.kingclaw-ceo"),
        "_INBOX.reviewer.>",
    ],
)
async def test_agents_cannot_listen_in_another_services_place(login, subject):
    agents = await login("agents")
    await agents.subscribe(subject, queue="q")
    assert "permissions violation for subscription" in await refusal(agents)


async def test_agents_hear_no_ping_that_is_meant_for_the_ceo_service(login):
    pings, owner = await listen(await login("agents"), "$SRV.PING.*"), await login("owner")
    await owner.publish(f"$SRV.PING.{subjects.CEO_SERVICE}")
    await owner.publish(f"$SRV.PING.{subjects.agent_service('ceo')}")
    assert (await pings.next_msg(30)).subject.endswith("agent-ceo")


@pytest.mark.parametrize("user", ["bridge", "reader", "scheduler", "reviewer"])
async def test_agents_cannot_write_to_where_the_ceo_service_answers(servers, login, user):
    agents, requests_made = await login("agents"), await listen(await login("owner"), subjects.CEO_CANCEL)
    async with servers.connect(user) as link:
        asking = asyncio.create_task(
            link.bus.request(subjects.CEO_CANCEL, requests.Cancel(id="f"), requests.Accepted)
        )
        request = await requests_made.next_msg(30)
        await agents.publish(request.reply, b'{"flow": "from agents"}')
        assert "permissions violation for publish" in await refusal(agents)
        await request.respond(b'{"flow": "f"}')
        assert (await asking).flow == "f"


@pytest.mark.parametrize("subject", ["kingclaw.events.approval.decided", "$JS.API.STREAM.CREATE.X"])
async def test_agents_cannot_forge_events_or_have_jetstream_publish_for_them(login, subject):
    agents = await login("agents")
    await agents.publish(subject, b"{}")
    assert "permissions violation for publish" in await refusal(agents)


async def test_the_company_works_with_these_credentials_and_agents_cannot_write_a_decision(
    idle_office, servers
):
    office = idle_office
    await office.start("memory", "ceo", "scheduler", "agents")
    assert await office.bus.is_up(subjects.agent_service("reviewer"))
    assert not await office.bus.is_up(subjects.agent_service("absent"))
    asked = requests.AgentSend(message="Hello.")
    answer = await office.bus.request(subjects.agent_send("secretary"), asked, requests.Answer)
    assert answer.reply == "Answer by secretary."

    flow = await office.quant()
    stream = f"flow-{flow.id}"
    decision = {"id": "0" * 32, "type": "approval.decided", "schema_version": 1, "data": "{}"}
    append = {"stream": stream, "expected": await office.log.version(stream), "flow": flow.id}
    with psycopg.connect(servers.database_url("agents"), autocommit=True) as agents:
        outcome = agents.execute(
            "SELECT outcome FROM append(%s)", [json.dumps([append | {"events": [decision]}])]
        )
        assert outcome.fetchall() == [("forbidden",)]
        for statement in [
            "SET ROLE kingclaw_ceo",
            "INSERT INTO events SELECT * FROM events",
            "UPDATE flow_views SET status = 'completed'",
            "UPDATE writers SET writer = 'kingclaw_agents'",
            "INSERT INTO discord_heard VALUES (1, 'approve')",
        ]:
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                agents.execute(statement)
    async with servers.connect("bridge") as bridge:
        await bridge.bus.request(subjects.APPROVE, requests.Approve(id=flow.pending[0].id), requests.Accepted)
    assert (await office.wait(flow)).status == "completed"


async def test_nats_is_reached_over_tls_with_a_private_authority_and_a_client_certificate(tmp_path):
    authority = trustme.CA()
    ca, other, server, client = (tmp_path / name for name in ("ca", "other", "server", "client"))
    authority.cert_pem.write_to_path(ca)
    trustme.CA().cert_pem.write_to_path(other)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(server)
    authority.issue_cert("client").private_key_and_cert_chain_pem.write_to_path(client)

    class Secure(Nats):
        def command(self, port):
            tls = ["--tlsverify", "--tlscert", server, "--tlskey", server, "--tlscacert", ca]
            return [*super().command(port), *tls]

    secure = Secure(tmp_path / "nats")
    with secure.use():
        url = secure.url("ceo").replace("nats://", "tls://")
        async with Bus.open(f"{url}?ca={ca}&cert={client}") as bus:
            assert await bus.connection.rtt() > 0
        with pytest.raises(Unavailable, match="CERTIFICATE_VERIFY_FAILED"):
            async with Bus.open(f"{url}?ca={other}&cert={client}"):
                pass
        for query, cause in [("ca=/absent", "/absent"), ("cafile=x", "may end in"), ("ca=", "may end in")]:
            with pytest.raises(BadInput, match=cause):
                async with Bus.open(f"{url}?{query}"):
                    pass
