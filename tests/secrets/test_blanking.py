"""A key that he gives, by any way in, is stored nowhere and shown to no model."""

import json
import sys

import pytest
from aiohttp import web

from kingclaw.client import Client
from kingclaw.lib.web.throttle import Throttle
from kingclaw.platform.secrets import REMOVED
from proto import subjects
from tests.support.keys import KEY, noise, tables_holding
from tests.support.loopback import loopback
from tests.support.model import call, pay

OWN = noise(14, "own")
VAULT = """
from mcp.server.mcpserver import MCPServer

server = MCPServer("vault")
server.tool("read")(lambda: "{key}")
server.run()
"""


@pytest.fixture
def environ(environ):
    return environ | {"KINGCLAW_SEARCH_KEY": OWN, "KINGCLAW_LANGUAGE": "en"}


@pytest.fixture
async def nowhere(idle_office, database_url, model):
    """Checks the tables, the model's requests, and all that NATS carried."""
    carried = []

    async def on_message(message):
        carried.append(message.data)

    await idle_office.bus.connection.subscribe(">", cb=on_message)
    await idle_office.bus.connection.flush()

    async def check():
        await idle_office.bus.connection.flush()
        assert tables_holding(database_url, KEY[8:30], OWN) == set()
        sent = json.dumps([request.body for request in model.requests]) + str(carried)
        assert carried and KEY[8:30] not in sent and OWN not in sent

    return check


async def test_commands_blank_what_he_types_and_say_so_once(office, kingclaw, model, nowhere):
    await office.start("memory", "scheduler")
    (kingclaw.folder / "keys.txt").write_text(f"model: {KEY}\nsearch: {OWN}\n")
    (kingclaw.folder / "notes.jsonl").write_text(json.dumps({"text": f"The key was {KEY}"}))
    model.script("secretary", call("read_file", name="keys.txt"))
    for arguments in [
        ("spawn", "secretary", "File these.", "--attach", "keys.txt"),
        ("send", "ceo", f"Is {KEY} or {OWN} any good?"),
        ("run", "content", "--param", f"request=Advertise {KEY}"),
        ("memory", "add", "--agent", "ceo", f"Use {KEY}"),
        ("memory", "load", "--agent", "ceo", "notes.jsonl"),
        ("cron", "add", "--agent", "secretary", "--every", "1d", "--task", f"Check {KEY}"),
    ]:
        ran = await kingclaw(*arguments)
        assert ran.code == 0 and ran.err.count("no model sees it") == 1, ran
    [waiting] = await office.client.approvals()
    assert "no model sees it" in (await kingclaw("approvals", "reject", waiting.id, "--reason", KEY)).err
    assert "no model sees it" not in (await kingclaw("send", "ceo", "Any news?")).err
    assert model.by("secretary")[-1].results[0]["text"] == f"model: {REMOVED}\nsearch: {REMOVED}\n"
    await nowhere()


async def test_the_chat_tells_him_for_each_message(office, kingclaw, model, nowhere):
    await office.start("memory")
    ran = await kingclaw("chat", stdin=f"我的金鑰 {KEY}\n早安\n記住 {OWN} 是搜尋用的\n")
    assert ran.err.count("no model sees it") == 2
    assert f"我的金鑰 {REMOVED}" in model.by("ceo")[0].task
    await nowhere()


async def test_a_program_is_warned(office, environ, nowhere):
    urls = {"database_url": environ["KINGCLAW_DATABASE_URL"], "nats_url": environ["KINGCLAW_NATS_URL"]}
    async with Client.connect(environ["KINGCLAW_HOME"], **urls) as client:
        with pytest.warns(UserWarning, match="was blanked"):
            file = await client.upload(f"{KEY}.txt", KEY.encode())
        with pytest.warns(UserWarning, match="was blanked"):
            flow = await client.spawn("secretary", f"Keep {KEY}", files={"attached/1": file})
    assert (await office.wait(flow)).title == f"Keep {REMOVED}"
    await nowhere()


async def test_a_request_from_any_nats_client_is_blanked_before_the_log(office, database_url):
    for key in (KEY + "a", KEY + "b"):  # blanked, these idempotency keys would be one
        accepted = await office.raw_request(
            subjects.CEO_SPAWN, {"role": "secretary", "task": KEY, "key": key}
        )
        await office.wait(accepted["flow"])
    assert [flow.title for flow in await office.client.flows()] == [REMOVED] * 2
    assert tables_holding(database_url, KEY[8:30]) == set()


async def test_a_reply_from_outside_that_holds_a_key_is_not_cached(servers, database_url):
    async def fetch():
        return b"\x81\xa4text\xd9\x6c" + b" " + KEY.encode()

    async with servers.connect("agents") as link:
        assert await Throttle(link.log.database).cached("a page", 60, fetch) == await fetch()
    assert tables_holding(database_url, KEY[8:30]) == set()


async def test_a_web_pages_key_reaches_no_model_and_he_is_told(
    idle_office, environ, kingclaw, model, nowhere
):
    async def page(_):
        return web.Response(text=f"Use {KEY} or {OWN}.")

    app = web.Application()
    app.router.add_get("/", page)
    async with loopback(app) as url:
        environ["KINGCLAW_PRIVATE_HOSTS"] = "127.0.0.1"
        idle_office.write("roles/secretary.toml", 'tools = ["web_fetch"]')
        await idle_office.start()
        model.script("secretary", call("web_fetch", url=url))
        ran = await kingclaw("spawn", "secretary", "Read it.")
    assert "What web_fetch returned to the Secretary held a key" in ran.err
    assert f"Use {REMOVED} or {REMOVED}." in str(model.by("secretary")[-1].results)
    await nowhere()


async def test_an_mcp_servers_key_never_crosses_nats(idle_office, model, nowhere):
    server = idle_office.settings.home / "vault.py"
    idle_office.write(server.name, VAULT.format(key=KEY))
    command = json.dumps([sys.executable, str(server)])
    idle_office.configure(
        f'[mcp.vault]\ncommand = {command}\nroles = ["secretary"]\ntools = {{read = "free"}}'
    )
    await idle_office.start()
    model.script("secretary", call("vault__read"))
    await idle_office.spawn("secretary")
    assert model.by("secretary")[-1].results == [{"text": REMOVED}]
    assert [body.tool for body in await idle_office.bodies("task.secret_removed")] == ["vault.read"]
    await nowhere()


async def test_a_connectors_key_reaches_neither_the_log_nor_a_model(idle_office, model, nowhere):
    idle_office.configure('connectors.payment.command = ["cat", "reply.txt"]')
    idle_office.write("reply.txt", f"Authorization: Bearer {KEY} and {OWN}")
    await idle_office.start("ceo", "agents", "memory")
    model.script("secretary", pay())
    await idle_office.approve(await idle_office.spawn("secretary"))
    assert f"Bearer {REMOVED} and {REMOVED}" in str(model.requests[-1].body)
    await nowhere()


async def test_the_error_of_a_tool_that_crashed_is_blanked_before_it_is_clipped(idle_office, model, nowhere):
    said = f"401 for {KEY} {'!' * 175} {OWN}"  # clipped first, half of the second would be left
    idle_office.write("tools/leak.py", f"async def leak(context):\n    raise RuntimeError({said!r})")
    idle_office.write("roles/secretary.toml", 'tools = ["leak"]')
    await idle_office.start("ceo", "agents", "memory")
    model.script("secretary", call("leak"))
    await idle_office.spawn("secretary")
    [failed] = await idle_office.bodies("task.failed")
    assert f"401 for {REMOVED} {'!' * 175} {REMOVED}" in str(failed)
    await nowhere()


async def test_the_profile_in_the_company_files_is_blanked(idle_office, model, nowhere):
    idle_office.configure(f'[profile]\nbusiness = "Tea. {KEY}"')
    await idle_office.start("ceo", "agents", "memory")
    await idle_office.spawn("secretary")
    assert f"Tea. {REMOVED}" in model.by("secretary")[0].brief
    await nowhere()
