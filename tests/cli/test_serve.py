import asyncio
import json
import signal
from collections import Counter
from pathlib import Path

from tests.support.model import Held
from tests.support.shell import QUANT

QUANT_ROLES = [
    "finance_researcher",
    "market_structure_researcher",
    "bullish_researcher",
    "bearish_researcher",
    "quant_strategist",
    "quant_engineer",
    "data_analyst",
    "secretary",
    "reviewer",
]


def configure(kingclaw, text):
    home = Path(kingclaw.environ["KINGCLAW_HOME"])
    home.mkdir(exist_ok=True)
    (home / "company.toml").write_text(text)


async def until_halted(kingclaw):
    process = await kingclaw.start("events", "--follow", "--json")
    async for line in process.stdout:
        if json.loads(line)["type"] in ("approval.requested", "flow.escalated", "flow.ended"):
            break
    process.terminate()
    await process.communicate()
    return (await kingclaw.json("tasks", "flow", "list"))[0]


async def test_the_flow_runs_with_each_service_in_a_process_of_its_own(kingclaw, rehearsal):
    names = ["ceo", *(f"agent:{role}" for role in QUANT_ROLES)]
    await asyncio.gather(*(kingclaw.serve("serve", name) for name in names))
    status = await kingclaw.json("status")
    assert status["up"] and sorted(status["roles"]) == sorted(QUANT_ROLES)
    flow = await kingclaw.json(*QUANT)
    await kingclaw.json("approvals", "approve", flow["approvals"][0]["id"])
    assert (await kingclaw.json("tasks", "flow", "show", flow["id"]))["status"] == "completed"


async def test_kill_9_in_mid_flow_repeats_only_the_calls_in_flight(kingclaw, model, own_servers):
    configure(kingclaw, "[limits]\nlease_seconds = 2")
    bull, bear = Held(), Held()
    model.script("bullish_researcher", bull)
    model.script("bearish_researcher", bear)
    up = await kingclaw.serve("up")
    await kingclaw.json(*QUANT, "--detach")
    await asyncio.gather(bull.reached.wait(), bear.reached.wait())
    up.kill()
    await up.wait()

    await kingclaw.serve("up")
    assert (await until_halted(kingclaw))["status"] == "awaiting_approval"
    made = Counter((request.role, json.dumps(request.body)) for request in model.requests)
    repeated = sorted((role, times) for (role, _), times in made.items() if times > 1)
    assert repeated == [("bearish_researcher", 2), ("bullish_researcher", 2)]


async def test_sigterm_lets_the_call_in_flight_finish_and_begins_no_other(kingclaw, model, idle_office):
    idle_office.configure(drain_seconds=60)
    model.script("market_structure_researcher", held := Held())
    up = await kingclaw.serve("up")
    await kingclaw.json(*QUANT, "--detach")
    await held.reached.wait()
    up.send_signal(signal.SIGTERM)
    assert b"stopping" in await up.stdout.readline()
    held.release()
    assert await up.wait() == 0
    statuses = {task.role: task.status for task in reversed(await idle_office.client.tasks())}
    assert statuses["market_structure_researcher"] == "completed" and len(model.requests) == 2


async def test_up_brings_back_an_embedded_server_that_dies(kingclaw, own_servers):
    await kingclaw.serve("up")

    def nats_servers():
        return [server for server in kingclaw.servers() if server.info["name"] == "nats-server"]

    [old] = nats_servers()
    old.kill()
    async with asyncio.timeout(30):
        while nats_servers() in ([], [old]):
            await asyncio.sleep(0.1)
        while not (await kingclaw.json("status"))["up"]:
            pass
    assert (await kingclaw.json("send", "secretary", "Hello."))["reply"] == "Answer by secretary."


async def test_run_says_when_no_process_serves_a_role(kingclaw):
    await kingclaw.serve("serve", "ceo")
    process = await kingclaw.start("spawn", "engineer", "Build it.")
    assert "engineer" in (await process.stderr.readline()).decode()


async def test_the_ceo_service_loads_no_model_code(kingclaw):
    kingclaw.program[1:1] = ["-X", "importtime"]
    with (kingclaw.folder / "imports").open("w") as imports:
        process = await kingclaw.start("serve", "ceo", stderr=imports)
    assert b"ready" in await process.stdout.readline()
    loaded = {
        line.rpartition("|")[2].strip() for line in (kingclaw.folder / "imports").read_text().splitlines()
    }
    assert "services.ceo.service" in loaded
    assert not loaded & {"openai", "rattler", "pandas", "duckdb", "matplotlib"}
