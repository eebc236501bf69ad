"""Pins the release that is checked out, in a new folder named after its commit.

    ./run test tests/compat/record.py

It is run by pytest for the sake of the fixtures: real servers, a scripted model and generated prices.
Its name keeps it out of an ordinary run.
"""

import asyncio
import getpass
import gzip
import hashlib
import json
import lzma
import re
import shutil
import subprocess
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from psycopg.conninfo import make_conninfo

from tests.compat import driving, surface
from tests.compat.release import Release, head, log_digest, query
from tests.support import ads
from tests.support.markets import daily_csv
from tests.support.model import HOLD, Held, call, pay, say, submit, usual, verdict
from tests.support.receiver import SECRET
from tests.support.shell import Shell

CONNECTORS = "".join(
    f'\n[connectors.{kind}]\nwebhook = "HOOK_{kind.upper()}"\nsecret_env = "HOOK_SECRET"\n'
    for kind in driving.KINDS
)
PRICES = '[models]\n"scripted" = { input = 2, output = 10, as_of = 2026-01-01 }\n'
REMEMBERING = ("ceo", "secretary", "market_researcher", "quant_strategist")
NOTES = [
    {"id": "spring", "date": "2024-04-09", "text": "春茶的毛利最高。"},
    {"date": "2024-04-10", "text": "A rival has cut the price of oolong."},
]


def git(*arguments):
    return subprocess.run(["git", *arguments], cwd=surface.ROOT, capture_output=True, check=True).stdout


@pytest.mark.timeout(900)
async def test_record(kingclaw, environ, model, sources, stack, tmp_path):
    assert not git("status", "--porcelain", "kingclaw", "proto", "services", "docs"), "commit these first"
    target = Path(__file__).with_name(git("rev-parse", "--short=7", "HEAD").decode().strip())
    assert not target.exists(), "a release is pinned once"
    release, url = Release(tmp_path / "release"), environ["KINGCLAW_DATABASE_URL"]
    (release.folder / "sent").mkdir(parents=True)

    def copy(name, *, empty=False):
        """The command, on a company of its own."""
        owner, folder = stack.database_url("owner"), tmp_path / name
        query(owner, f"CREATE DATABASE {name} TEMPLATE template0")
        folder.mkdir()
        shutil.copy(tmp_path / "prices.csv", folder)
        own = {
            "KINGCLAW_HOME": str(folder / "home"),
            "KINGCLAW_DATABASE_URL": make_conninfo(owner, dbname=name),
        }
        if not empty:
            release.load(own["KINGCLAW_DATABASE_URL"])
            release.unpack("home", folder / "home")
        return Shell(environ | own, folder)

    async with driving.webhook(environ) as hook:
        pin = {"edited": await write_home(kingclaw, release)}
        pin |= await Story(kingclaw, model, sources, hook).tell()
        shown = await driving.read(kingclaw, await lines_to_show(kingclaw, pin))
        shown["status"]["home"] = ""
        (release.folder / "shown.json.gz").write_bytes(gzip.compress(json.dumps(shown).encode(), mtime=0))

        await kingclaw.text("memory", "export", "memory")
        pack(tmp_path / "memory", release.folder / "memory.zip")
        shutil.copyfile((await kingclaw.json("backup", tmp_path / "backups"))["file"], release.backup)
        (release.folder / "database.sql.xz").write_bytes(lzma.compress(dump(url)))
        pin |= {"events": head(url), "log_digest": log_digest(url, head(url))}

        approving = copy("approving")
        for name, approval in pin["approvals"].items():
            hook.received.clear()
            done = await approving.json("approvals", "approve", approval)
            [delivery] = hook.received
            assert hashlib.sha256(delivery.body).hexdigest() == done["hash"]
            (release.folder / "sent" / f"{name}.json").write_bytes(delivery.body)
        pin["restored"] = await copy("restoring", empty=True).json("restore", release.backup)

        found = {name: part() for name, part in surface.PARTS.items()}
        found["python"] = surface.python(surface.public_names())
        touring, operating = copy("touring"), copy("operating", empty=True)
        try:
            found["json"] = await driving.json_keys(touring, model, pin)
            await touring.close()
            found["operation"] = await driving.operation(operating)
        finally:
            await touring.close()
            await operating.close()

    (release.folder / "surface.json").write_text(one_entry_a_line(found) + "\n")
    (release.folder / "pin.json").write_text(json.dumps(pin, ensure_ascii=False, indent=2) + "\n")
    private = [str(tmp_path.parent), str(surface.ROOT), f"/{getpass.getuser()}/", SECRET, "postgresql://"]
    for name, content in contents(release.folder):
        assert [each for each in private if each.encode() in content] == [], name
    shutil.copytree(release.folder, target)


async def write_home(kingclaw, release):
    """Returns the files that differ from the packaged ones."""
    home = Path(kingclaw.environ["KINGCLAW_HOME"])
    await kingclaw.text("init", "--defaults")
    manual = {
        text.split()[1]: text
        for text in surface.examples("developer/extending.md", "(?:toml|markdown|python)")
    }
    with zipfile.ZipFile(release.folder / "extending.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in manual.items():
            archive.writestr(name, text)

    edits = {name: text for name, text in manual.items() if not name.endswith(".py")}
    # That tool belongs in the checkout, and a home that names a missing tool does not load.
    edits["roles/buyer.toml"] = edits["roles/buyer.toml"].replace('"landed_cost", ', "")
    edits["roles/copywriter.toml"] = (home / "roles/copywriter.toml").read_text().replace("文案", "首席文案")
    edits["personas/copywriter.md"] = (home / "personas/copywriter.md").read_text() + "\nNever shout.\n"
    edits["company.toml"] = (
        (home / "company.toml").read_text() + "\n[limits]\ndrain_seconds = 0.01\n" + CONNECTORS
    )
    edits["prices.toml"] = PRICES
    for name, text in edits.items():
        (home / name).write_text(text)
    pack(home, release.folder / "home.zip")
    return sorted(edits)


class Story:
    """A short life of a company, which leaves work in every state."""

    def __init__(self, kingclaw, model, sources, hook):
        self.kingclaw, self.model, self.sources, self.hook = kingclaw, model, sources, hook
        self.flows, self.approvals, self.unsettled, self.keyed = {}, {}, {}, []
        self.today = datetime.now(UTC).date()

    async def tell(self):
        real = {name: self.kingclaw.environ.pop(name) for name in ("KINGCLAW_MODEL", "OPENAI_BASE_URL")}
        self.flows["rehearsal"] = (await self.kingclaw.json("run", "quant", "--sample"))["id"]
        self.kingclaw.environ.update(real)

        await self.kingclaw.serve("up")
        async with driving.connect(self.kingclaw) as self.client:
            await self.memory()
            await self.quant()
            await self.other_orders()
            await self.troubles()
            await self.jobs()
            await self.half_done()
        return {name: getattr(self, name) for name in ("flows", "approvals", "unsettled", "keyed")}

    async def with_key(self, method, *arguments, **options):
        options["key"] = f"pinned-{len(self.keyed) + 1}"
        result = await getattr(self.client, method)(*arguments, **options)
        request = {"method": method, "arguments": arguments, "options": options}
        self.keyed.append(request | {"id": getattr(result, "id", None)})
        return result

    async def reaches(self, name, status, flow):
        async with asyncio.timeout(60):
            flow = await self.client.wait(flow if isinstance(flow, str) else flow.id)
        assert (name, flow.status) == (name, status), flow.escalation
        self.flows[name] = flow.id
        return flow

    async def pending(self, name, flow):
        self.approvals[name] = (await self.reaches(name, "awaiting_approval", flow)).pending[0].id

    async def decided(self, flow, method, *arguments):
        flow = await self.client.wait(flow.id)
        approval = await self.with_key(method, flow.pending[0].id, *arguments, hash=flow.pending[0].hash)
        return await self.client.outcome(approval.id)

    def start_quant(self, symbol, **params):
        files = {"data": self.kingclaw.folder / "prices.csv"}
        return self.client.run("quant", params={"symbol": symbol, **params}, files=files)

    async def memory(self):
        kingclaw = self.kingclaw
        profile = call("propose_profile", business="台灣茶葉的網路商店", watchlist=["BTC-USDT"])
        self.model.script("ceo", profile, say("請確認。"))
        await kingclaw.text("chat", stdin="我們在網路上賣台灣茶。\nconfirm\n")
        await kingclaw.text("memory", "add", "--agent", "quant_strategist", "不使用槓桿。")
        await kingclaw.text("memory", "add", "--agent", "ceo", "Ask before any payment.")
        dropped = await kingclaw.json("memory", "add", "--agent", "ceo", "Report every hour.")
        await kingclaw.text("memory", "forget", "--agent", "ceo", dropped["id"])
        (kingclaw.folder / "notes.jsonl").write_text("\n".join(map(json.dumps, NOTES)))
        await kingclaw.text("memory", "load", "--agent", "market_researcher", "notes.jsonl")
        self.model.script(
            "market_researcher", call("memory_write", text="Oolong sells in winter.", kind="memory")
        )
        await self.reaches(
            "spawn", "completed", await self.with_key("spawn", "market_researcher", "看看市場。")
        )

    async def quant(self):
        self.sources.set_bars("BTC-USDT", daily_csv(self.today - timedelta(2), weekends=True))
        flow = await self.with_key("run", "quant", params={"symbol": "BTC-USDT"})
        await self.decided(flow, "approve")
        await self.reaches("on_paper", "completed", flow)
        await self.pending("quant", await self.start_quant("2330.TW"))
        await self.reaches(
            "as_of", "awaiting_approval", await self.start_quant("2317.TW", as_of=self.as_of())
        )

    def as_of(self):
        return (self.kingclaw.folder / "prices.csv").read_text().splitlines()[-20].split(",")[0]

    async def other_orders(self):
        client, model = self.client, self.model
        model.script("reviewer", verdict("revise", "copywriter"))
        flow = await self.with_key("run", "content", params={"request": "會員的中秋問候"})
        model.script("copywriter", submit(), submit(), submit(text="中秋快樂 🥮\n「好茶」等你。"))
        await self.decided(flow, "revise", "溫暖一點。")
        await self.pending("content", flow)

        flow = await client.run("engineering", params={"request": "結帳加上稅"})
        await self.decided(flow, "approve")
        await self.reaches("engineering", "completed", flow)

        model.script("buyer", pay(payee="林記茶行"))
        await self.pending("payment", await client.run("restock", params={"item": "tea"}))

        (self.kingclaw.folder / "ads.csv").write_bytes(
            ads.meta(*ads.daily(self.today - timedelta(14), self.today))
        )
        await self.reaches(
            "ads", "completed", (await self.kingclaw.json("run", "ads", "--attach", "ads.csv"))["id"]
        )
        await self.reaches("discussion", "completed", await self.with_key("discuss", ["content"], "新年禮盒"))
        asked = await self.with_key("ask", "bullish_researcher", "Which support?", flow=self.flows["quant"])
        await self.reaches("question", "completed", asked)

    async def troubles(self):
        client, model = self.client, self.model
        for outcome, status in [("failed", 400), ("unknown", 500)]:
            self.hook.answers.append(status)
            flow = await client.run("engineering", params={"request": f"A change that gets HTTP {status}."})
            approval = await self.decided(flow, "approve")
            assert approval.action == outcome
            self.flows[outcome], self.unsettled[outcome] = flow.id, approval.id

        flow = await client.run("engineering", params={"request": "Rewrite it all."})
        await self.decided(flow, "reject")
        await self.reaches("rejected", "rejected", flow)

        model.script("reviewer", verdict("block", "engineer"))
        await self.reaches(
            "escalated", "escalated", await client.run("engineering", params={"request": "刪除訂單"})
        )

        model.script("copywriter", held := Held())
        flow = await client.run("content", params={"request": "雙十一的通知"})
        await asyncio.wait_for(held.reached.wait(), 60)
        await self.with_key("cancel", flow.id, reason="不做了。")
        assert (await self.reaches("cancelled", "cancelled", flow)).usage.calls

        await self.with_key("set_budget", "month", usd=200)
        await client.set_budget("month", usd=300)
        await self.with_key("pause")
        await client.unpause()

    async def jobs(self):
        async def cron(*arguments):
            return await self.kingclaw.json("cron", *arguments)

        weekly = ("--cron", "0 15 * * 5", "--name", "廣告週報", "--to", "channel:42")
        added = await cron("add", "--agent", "ads_analyst", "--task", "整理本週廣告成效", *weekly)
        paused = await cron("add", "--agent", "secretary", "--task", "Check the post.", "--every", "6h")
        await cron("disable", paused["id"])
        await cron("edit", "pre_market", "--cron", "0 7 * * 1-5")
        await cron("rm", "data_weekly")
        await cron("run", added["id"])
        await cron("run", "ads_daily")
        [paper] = (job for job in await cron("list") if self.flows["on_paper"] in job["id"])
        await self.reaches("paper", "completed", (await cron("run", paper["id"]))["flow"])

        def consolidate(request):
            entry = f"The first {request.deliverable} of these notes."
            return submit(add=[entry]) if request.deliverable in ("compaction", "dream") else usual

        self.model.always("secretary", consolidate)
        await self.reaches("dream", "completed", await self.client.run("dream"))
        await self.reaches("nightly", "completed", (await cron("run", "nightly"))["flow"])

    async def half_done(self):
        """The company stops in the middle of a task, between a tool's result and the model's next reply."""
        self.model.script("quant_engineer", call("backtest", code=HOLD), held := Held())
        self.flows["half_done"] = (await self.start_quant("2454.TW")).id
        await asyncio.wait_for(held.reached.wait(), 60)
        await self.kingclaw.close()
        await self.kingclaw.text(
            "memory", "search", "--agent", "ceo", "payment"
        )  # the last notes are written


async def lines_to_show(kingclaw, pin):
    """Commands whose output does not depend on the day on which they run."""
    flows = await kingclaw.json("tasks", "flow", "list")
    by_id = {flow["id"]: flow for flow in flows}
    jobs = [job["id"] for job in await kingclaw.json("cron", "list") if job["last_run"]]
    [backtest] = (t["id"] for t in by_id[pin["flows"]["quant"]]["tasks"] if t["step"] == "backtest")
    today = datetime.now(UTC).date()
    return [
        "status",
        "tasks flow list",
        f"tasks flow show {pin['flows']['quant']}",
        "tasks list",
        f"tasks show {backtest}",
        "approvals list",
        *(f"approvals show {approval}" for approval in pin["approvals"].values()),
        "cron list",
        *(f"cron runs --id {job}" for job in jobs),
        *(f"memory show --all --agent {role}" for role in REMEMBERING),
        f"memory diff --from {today - timedelta(1)} --to {flows[0]['created_at']}",
        f"costs --month {(await kingclaw.json('costs'))['month']}",
    ]


def dump(url):
    """Plain SQL that any driver can run: no COPY, and none of psql's own commands."""
    [(folder,)] = query(url, "SELECT setting FROM pg_config WHERE name = 'BINDIR'")
    command = [Path(folder) / "pg_dump", "--rows-per-insert=500", url]
    return re.sub(
        rb"(?m)^\\(un)?restrict \w+\n", b"", subprocess.run(command, capture_output=True, check=True).stdout
    )


def pack(folder, target):
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            archive.write(path, path.relative_to(folder))


def contents(folder):
    for path in (path for path in folder.rglob("*") if path.is_file()):
        if path.suffix == ".zip":
            with zipfile.ZipFile(path) as archive:
                yield from ((f"{path.name}/{name}", archive.read(name)) for name in archive.namelist())
        else:
            unpack = {".gz": gzip.decompress, ".xz": lzma.decompress}.get(path.suffix, bytes)
            yield path.name, unpack(path.read_bytes())


def one_entry_a_line(value, depth=2):
    """JSON in which a search for a command or a subject finds all of it."""
    if not (depth and isinstance(value, dict)):
        return json.dumps(value, ensure_ascii=False, sort_keys=True)
    entries = (f"{json.dumps(key)}: {one_entry_a_line(value[key], depth - 1)}" for key in sorted(value))
    return "{\n" + ",\n".join(entries) + "\n}"
