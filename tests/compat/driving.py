"""What is done to a company both when a release is recorded and when later code is tested against it."""

import asyncio
import socket
from contextlib import aclosing, asynccontextmanager

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from kingclaw import Client
from tests.support import ads
from tests.support.discord import FakeDiscord
from tests.support.model import HOLD, hang
from tests.support.receiver import SECRET, Receiver

KINDS = ("strategy_execution", "payment", "outward_message", "deployment")  # those with a connector


@asynccontextmanager
async def webhook(environ):
    """The home names variables for its connectors, so that it holds no port and no secret."""
    async with Receiver().serving() as receiver:
        environ["HOOK_SECRET"] = SECRET
        environ.update({f"HOOK_{kind.upper()}": f"{receiver.url}/{kind}" for kind in KINDS})
        yield receiver


def connect(kingclaw):
    environ = kingclaw.environ
    return Client.connect(
        environ["KINGCLAW_HOME"],
        database_url=environ["KINGCLAW_DATABASE_URL"],
        nats_url=environ["KINGCLAW_NATS_URL"],
    )


async def until(client, event_type, flow):
    async with asyncio.timeout(60), aclosing(client.events(flow=flow, follow=True)) as events:
        async for event in events:
            if event.type == event_type:
                return


async def read(kingclaw, lines):
    """The --json of commands that change nothing, by command line."""
    # One at a time: multiprocessing can lose an exit code when several threads wait for forks.
    return {line: await kingclaw.json(*line.split()) for line in lines}


def keys(value, path=""):
    """Each path to a key, such as `[].steps[].id`."""
    if isinstance(value, list):
        return {key for each in value for key in keys(each, f"{path}[]")}
    if isinstance(value, dict):
        return {
            key for name, each in value.items() for key in {f"{path}.{name}", *keys(each, f"{path}.{name}")}
        }
    return set()


async def json_keys(kingclaw, model, pin):
    """Run the commands that `shown` leaves out, on the pinned company, which this changes."""
    flows, approvals, folder, found = pin["flows"], pin["approvals"], kingclaw.folder, {}

    async def run(command, *arguments, label=""):
        value = await kingclaw.json(*command.split(), *arguments)
        found[command + label] = sorted(keys(value))
        return value

    (folder / "hold.py").write_text(HOLD)
    (folder / "ads.csv").write_bytes(ads.meta(*ads.daily(1, 14)))
    (folder / "notes.jsonl").write_text('{"text": "A loaded note."}\n')
    (folder / "openclaw/workspace").mkdir(parents=True)
    (folder / "openclaw/openclaw.json").write_text('{"agents": {"list": [{"id": "main"}]}}')
    (folder / "openclaw/workspace/MEMORY.md").write_text("- No leverage.\n")

    await run("migrate")
    await run("init")
    await run("events", "--flow", flows["content"])
    await run("budget list")
    await run("doctor", "--offline")
    await run("data inspect", "prices.csv", label=" (prices)")
    await run("data inspect", "ads.csv", label=" (ads)")
    await run("backtest", "hold.py", "--data", "prices.csv")
    await run("backup", "backups")
    await run("rebuild")
    await run("tasks flow cancel", flows["half_done"])

    job = (await run("cron add", "--agent", "secretary", "--task", "Tidy up.", "--every", "6h"))["id"]
    await run("cron edit", job, "--every", "12h")
    for verb in ("run", "disable", "enable", "rm"):
        await run(f"cron {verb}", job)

    # No scheduler, which would start whichever jobs are due today.
    await kingclaw.serve("serve", "ceo", "memory", "agents")
    await run("run", "engineering", "--param", "request=Add tax.")
    await run("spawn", "market_researcher", "Look around.")
    await run("send", "reviewer", "Are you there?")
    await run("discuss", "engineer,reviewer", "Tests")
    await run("approvals approve", approvals["quant"])
    await run("approvals reject", approvals["payment"])
    await run("approvals revise", approvals["content"], "--note", "Shorter.")
    await run("approvals retry", pin["unsettled"]["failed"])
    await run("approvals dismiss", pin["unsettled"]["unknown"])
    await run("tasks flow resume", flows["escalated"])

    entry = await run("memory add", "--agent", "ceo", "Never borrow.")
    await run("memory search", "--agent", "ceo", "borrow")
    await run("memory forget", "--agent", "ceo", entry["id"])
    await run("memory load", "--agent", "ceo", "notes.jsonl")
    await run("memory export", "exported")
    await run("memory import", "exported")
    await run("import openclaw", "openclaw", "--dry-run")

    model.always("market_researcher", hang)
    await run("budget set", "market_researcher", "1 tokens")
    async with connect(kingclaw) as client:
        held = await client.spawn("market_researcher", "Look again.")
        await until(client, "task.held", held.id)
        await run("budget raise")
        await run("tasks cancel", (await client.flow(held.id)).tasks[0].id)
    await run("pause")
    await run("unpause")
    return found


async def operation(kingclaw):
    """On a new company with every service: each metric with its labels, and the keys of `discord setup`."""
    async with FakeDiscord().serving() as discord:
        kingclaw.environ.update(discord.environ)
        setup = await kingclaw.json("discord", "setup")
        metrics = await _metrics(kingclaw, "backup", "backups", "--nightly") | await _metrics(kingclaw, "up")
    return {"metrics": metrics, "discord setup": sorted(keys(setup))}


async def _metrics(kingclaw, *command):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = kingclaw.environ["KINGCLAW_LISTEN"] = f"127.0.0.1:{free.getsockname()[1]}"
    await kingclaw.serve(*command)
    async with aiohttp.request("GET", f"http://{address}/metrics") as response:
        families = [*text_string_to_metric_families(await response.text())]
    await kingclaw.close()
    return {
        family.name: {"type": family.type, "labels": sorted({k for s in family.samples for k in s.labels})}
        for family in families
        if family.name.startswith("kingclaw_")
    }
