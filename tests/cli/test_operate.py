import json
from datetime import datetime
from pathlib import Path

from aiohttp import web
from aiohttp.test_utils import RawTestServer

from tests.support.shell import QUANT


async def test_init_writes_files_that_load_and_never_overwrites(kingclaw):
    created = (await kingclaw.json("init", "--defaults"))["created"]
    persona = Path(kingclaw.environ["KINGCLAW_HOME"]) / "personas/reviewer.md"
    assert str(persona) in created
    persona.write_text("Mine.")
    assert (await kingclaw.json("init", "--defaults"))["created"] == []
    assert persona.read_text() == "Mine."


async def test_doctor_calls_the_model_and_notices_a_misspelt_variable(kingclaw, rehearsal):
    server = await kingclaw.serve("rehearsal-model")
    url = server.ready.split()[-1]
    kingclaw.environ |= {"OPENAI_BASE_URL": url, "KINGCLAW_MODEL": "any", "KINGCLAW_MODLE_API": "chat"}
    checks = {check["name"]: check for check in (await kingclaw.json("doctor"))["checks"]}
    assert "did you mean 'KINGCLAW_MODEL_API'" in checks["settings"]["detail"]
    assert "it answered" in checks["model"]["detail"]
    assert {checks[name]["status"] for name in ("company", "postgres", "pgvector", "nats", "sandbox")} == {
        "ok"
    }


async def test_doctor_fails_on_a_refused_key_and_checks_the_rest(kingclaw):
    async def refuse(_):
        return web.json_response({"error": {"message": "Incorrect key"}}, status=401)

    async with RawTestServer(refuse) as server:
        kingclaw.environ["OPENAI_BASE_URL"] = str(server.make_url("/v1"))
        ran = await kingclaw("doctor", "--json")
    checks = {check["name"]: check["status"] for check in json.loads(ran.out)["checks"]}
    assert (ran.code, checks["model"], checks["sandbox"]) == (1, "failed", "ok")
    assert "refused the API key" in ran.err


async def test_doctor_warns_of_what_a_connector_lacks(kingclaw, idle_office):
    idle_office.configure("""
        connectors.payment = { webhook = "https://books.example/pay", secret_env = "PAY_SECRET" }
        connectors.deployment.command = ["./deploy.py"]
        connectors.ad_release.command = ["true"]
        mcp.chat = { url = "https://chat.example/mcp", token_env = "CHAT_TOKEN" }
    """)
    checks = (await kingclaw.json("doctor", "--offline"))["checks"]
    assert [(c["status"], c["detail"]) for c in checks if c["name"] == "outside"] == [
        ("warning", "connectors.payment: the variable PAY_SECRET is not set"),
        ("warning", "connectors.deployment: ./deploy.py is missing, or is not executable"),
        ("ok", "connectors.ad_release has what it needs; it was not called"),
        ("warning", "mcp.chat: the variable CHAT_TOKEN is not set"),
    ]


async def test_rebuild_changes_neither_the_flows_nor_the_log(kingclaw, model):
    assert await kingclaw.json("events") == []
    await kingclaw.json(*QUANT)

    async def everything():
        return (
            await kingclaw.json("tasks", "flow", "list"),
            await kingclaw.json("events"),
            len(model.requests),
        )

    before = _, events, _ = await everything()
    assert (await kingclaw.json("rebuild"))["events"] == events[-1]["position"]
    assert await everything() == before
    assert events[0]["type"] == "flow.started" and datetime.fromisoformat(events[0]["at"]).tzinfo


async def test_a_command_leaves_all_its_events_on_jetstream(kingclaw, idle_office):
    await kingclaw.json("send", "secretary", "Hello.")
    stream = await idle_office.bus.connection.jetstream().stream_info("KINGCLAW_EVENTS")
    last = await idle_office.bus.connection.jetstream().get_msg("KINGCLAW_EVENTS", stream.state.last_seq)
    note = (await idle_office.events())[-1]
    assert (note.body.kind, json.loads(last.data)["id"]) == ("note", str(note.id))
