import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from kingclaw.cli.openclaw.home import Home
from kingclaw.cli.openclaw.jobs import read_jobs
from kingclaw.cli.openclaw.secrets import Redactor
from kingclaw.errors import BadInput
from kingclaw.platform.secrets import REMOVED

TOKEN, KEY = "not-a-real-bot-token", "sk-" + "x1" * 12


def job(name, agent, schedule, **more):
    payload = {"kind": "agentTurn", "message": f"請做{name}"}
    return {"id": name, "name": name, "agentId": agent, "schedule": schedule, "payload": payload} | more


JOBS = [
    job("晨報", "finance-researcher", {"kind": "cron", "expr": "0 0 8 * * *", "tz": "Asia/Tokyo"}),
    job("巡邏", "scout", {"kind": "every", "everyMs": 3_600_000}, delivery={"to": "channel:42"}),
    job("停用", None, {"kind": "every", "everyMs": 3_600_000}, enabled=False),
    job("太快", "scout", {"kind": "every", "everyMs": 1000}),
    job("過期", "scout", {"kind": "at", "at": "2020-01-01T00:00:00Z"}),
    job("串流", "scout", {"kind": "stream"}),
    job("無主", "nobody", {"kind": "every", "everyMs": 3_600_000}),
    {"id": "破損"},
]
FILES = {
    "openclaw.json": f"""{{ // JSON5
        agents: {{ list: [
            {{ id: "main" }},
            {{ id: "finance-researcher", workspace: "/home/someone/.openclaw/finance", model: "x" }},
            {{ id: "scout", name: "斥候" }},
        ] }},
        channels: {{ discord: {{ token: "{TOKEN}" }} }},
    }}""",
    "credentials/discord.json": TOKEN,
    "cron/jobs.json": json.dumps({"version": 1, "jobs": JOBS}),
    "workspace/MEMORY.md": f"# MEMORY.md\n\n## 偏好\n- 董事長不碰槓桿\n- 機器人用 {TOKEN}\n",
    "workspace/AGENTS.md": "Standing orders.",
    "finance/SOUL.md": f"你說話很直接。{KEY}",
    "finance/memory/2026-04-09-earnings.md": "\ufeff# 2026-04-09\r\n\r\n台積電法說會上修資本支出。\r\n",
    "workspace-scout/SOUL.md": "你負責探路。",
}


@pytest.fixture
def old(tmp_path):
    for name, text in FILES.items():
        (tmp_path / "old" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "old" / name).write_bytes(text.encode())
    return tmp_path / "old"


async def test_an_imported_home_answers_in_chinese_and_fires_its_jobs(kingclaw, idle_office, old, model):
    office = idle_office
    dry = await kingclaw.json("import", "openclaw", old, "--dry-run")
    assert await office.events() == [] and not (office.settings.home / "personas").exists()
    first = await kingclaw.json("import", "openclaw", old)
    head = await office.log.head()
    again = await kingclaw.json("import", "openclaw", old)

    assert first["roles"] == {"main": "ceo", "finance-researcher": "finance_researcher", "scout": "scout"}
    for kind, count in {"memory": 2, "notes": 1, "jobs": 3}.items():
        assert (dry[kind]["found"], first[kind]["added"], again[kind]["added"]) == (count, count, 0)
    assert await office.log.head() == head and again["files"] == []
    left = " ".join(each["what"] for each in first["skipped"])
    assert all(
        n in left for n in ["太快", "過期", "串流", "無主", "破損", "AGENTS.md", "credentials", "model"]
    )
    everything = str([await kingclaw.json("events"), office.company.personas, first])
    assert TOKEN not in everything and KEY not in everything and "[偏好] 董事長不碰槓桿" in everything

    [hit, *_] = await kingclaw.json("memory", "search", "--agent", "finance_researcher", "台积电资本支出")
    assert (hit["text"], hit["path"]) == ("台積電法說會上修資本支出。", "memory/2026-04-09.md")

    office.now = datetime.now(UTC) + timedelta(minutes=61)
    await office.start("memory", "ceo", "agents", "scheduler")
    await model.until(lambda: model.by("scout"))
    assert "你負責探路。" in model.by("scout")[0].instructions and "請做巡邏" in model.by("scout")[0].task


async def test_a_later_home_keeps_its_roster_by_id_and_its_jobs_in_sqlite(idle_office, old):
    (old / "openclaw.json").write_text('{agents: {entries: {ceo: {workspace: "workspace"}, scout: {}}}}')
    (old / "cron" / "jobs.json").write_text("{")
    (old / "state").mkdir()
    with closing(sqlite3.connect(old / "state" / "openclaw.sqlite")) as database, database:
        database.execute("CREATE TABLE cron_jobs (job_json TEXT)")
        database.executemany("INSERT INTO cron_jobs VALUES (?)", [[json.dumps(JOBS[1])], ["[]"], [None]])
    home = Home(old, idle_office.company)

    [request] = read_jobs(home, idle_office.company, datetime.now(UTC))
    assert (request.agent, request.every, request.to) == ("scout", "3600s", "channel:42")
    assert {"cron/jobs.json", "job 2", "job 3", "finance"} <= {each.what for each in home.left}


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (None, "has no openclaw.json"),
        ("{agents:", "not valid JSON5"),
        ("[" * 5000, "JSON5"),
        ("[]", "one object"),
    ],
    ids=["missing", "cut short", "nested", "a list"],
)
async def test_a_folder_that_is_no_home_is_refused(idle_office, tmp_path, config, cause):
    if config:
        (tmp_path / "openclaw.json").write_text(config)
    with pytest.raises(BadInput, match=cause):
        Home(tmp_path, idle_office.company)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (f"金鑰{KEY}。", f"金鑰{REMOVED}。"),
        ("密碼：hunter2hunter2 別忘", f"密碼：{REMOVED} 別忘"),
        ("postgres://me:pw@db/x", f"postgres://{REMOVED}@db/x"),
        ("The token is expensive; risk-adjusted-return-of-the-strategy", None),
    ],
)
def test_keys_pasted_into_notes_are_taken_out(text, kept):
    assert Redactor({})(text) == (kept or text)


async def test_an_escaped_emoji_is_read_and_reasons_are_in_his_language(idle_office, old):
    (old / "openclaw.json").write_text(json.dumps({"agents": {"list": [{"id": "scout", "name": "斥候🦞"}]}}))
    home = Home(old, idle_office.company)
    assert home.agents["scout"].title == "斥候🦞"
    assert {each.what: each.why for each in home.left}["credentials"] == "機密一律不匯入"
