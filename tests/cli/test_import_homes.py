"""What the import makes of the many shapes of an OpenClaw home. These need no server."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from kingclaw.cli.openclaw.home import Home
from kingclaw.cli.openclaw.jobs import read_jobs
from kingclaw.errors import BadInput
from tests.support.company import default_company

COMPANY = default_company()
NOW = datetime(2027, 3, 1, tzinfo=UTC)
DAILY = {"kind": "cron", "expr": "0 9 * * *", "tz": "Asia/Taipei"}
CHANNEL = "112233445566778899"


def ms(text):
    return datetime.fromisoformat(text).timestamp() * 1000


def why(reason, **details):
    return COMPANY.words(f"not_imported.{reason}", **details)


def job(message="Count the stock.", schedule=DAILY, **more):
    return {"id": "j", "name": "Stock", "schedule": schedule} | {
        "payload": {"kind": "agentTurn", "message": message, **more.pop("payload", {})},
        **more,
    }


@pytest.fixture
def home(tmp_path):
    def home(files):
        for name, content in files.items():
            (path := tmp_path / "old" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content if isinstance(content, str) else json.dumps(content))
        return Home(tmp_path / "old", COMPANY)

    return home


@pytest.fixture
def imported(home):
    """The request for one job, if there is one, and what is said of it."""

    def imported(stored, **files):
        source = home({"workspace/MEMORY.md": "", "cron/jobs.json": {"jobs": [stored]}, **files})
        return next(iter(read_jobs(source, COMPANY, NOW)), None), [each.why for each in source.left]

    return imported


def memories(source):
    return {a.role: [change.text for change in a.changes] for a in source.agents.values() if a.changes}


@pytest.mark.parametrize("folder", ["workspace/scout", "workspace-scout", "agents/scout/workspace"])
@pytest.mark.parametrize(
    "config",
    [
        None,
        {},
        {"agents": {"list": [{"id": "main"}, {"id": "scout"}]}},
        {
            "agents": {
                "defaults": {"workspace": "/home/x/.openclaw/workspace"},
                "entries": {"main": {}, "scout": {}},
            }
        },
    ],
    ids=["no settings", "no roster", "a roster", "a named workspace"],
)
def test_an_agents_memory_is_found_in_each_usual_place(home, folder, config):
    files = {"workspace/MEMORY.md": "- His.", f"{folder}/memory/2026/2026-05-04.md": "- Scouted."}
    source = home(files | ({} if config is None else {"openclaw.json": config}))
    assert memories(source) == {"ceo": ["His."], "scout": ["Scouted."]}
    assert str(source.agents["scout"].changes[0].day) == "2026-05-04"
    assert {each.what for each in source.left} <= {"agents"}


def test_an_agent_that_has_moved_keeps_the_memory_of_both_places_and_one_persona(home):
    source = home(
        {
            "openclaw.json": {
                "agents": {"defaults": {"workspace": "workspace"}, "entries": {"main": {}, "scout": {}}}
            },
            "workspace-scout/MEMORY.md": "- Old.\n- Both.",
            "workspace-scout/SOUL.md": "Before.",
            "workspace/scout/MEMORY.md": "- Both.\n- New.",
            "workspace/scout/SOUL.md": "Now.",
        }
    )
    assert (memories(source), source.agents["scout"].persona) == (
        {"scout": ["Both.", "New.", "Old."]},
        "Now.",
    )
    assert [(each.what, each.why) for each in source.left] == [
        ("workspace-scout/SOUL.md", why("second_persona"))
    ]


def test_a_workspace_outside_the_roster_goes_to_the_role_of_its_name_or_is_listed(home):
    files = {f"workspace/{name}/MEMORY.md": f"- Of {name}." for name in ("ceo", "data-analyst", "gone")}
    source = home(files | {"openclaw.json": {"agents": {"list": [{"id": "main"}]}}})
    assert memories(source) == {"ceo": ["Of ceo."], "data_analyst": ["Of data-analyst."]}
    assert [(each.what, each.why) for each in source.left] == [("workspace/gone", why("orphan"))]


@pytest.mark.parametrize(
    ("written", "found"),
    [
        ("C:\\Users\\Lin\\.openclaw\\teams\\scout", "teams/scout"),
        ("~/claw-scout", "../claw-scout"),
        ("/Users/lin/claw-scout/", "../claw-scout"),
        ("/nowhere/data/teams/scout", "teams/scout"),
        ("/nowhere/scout/workspace", None),
    ],
)
def test_a_path_of_another_machine_is_followed_but_never_to_anothers_workspace(home, written, found):
    roster = [{"id": "main"}, {"id": "scout", "workspace": written}]
    files = {"openclaw.json": {"agents": {"list": roster}}, "workspace/MEMORY.md": "- His."}
    source = home(files | ({f"{found}/MEMORY.md": "- Scouted."} if found else {}))
    assert memories(source).get("scout") == (["Scouted."] if found else None)
    assert [each.why for each in source.left] == ([] if found else [why("no_workspace")])


def test_a_workspace_alone_is_a_home(home):
    assert memories(home({"MEMORY.md": "- His.", "SOUL.md": "Be brief."})) == {"ceo": ["His."]}


def test_included_settings_give_the_roster_the_jobs_file_and_the_secrets_to_take_out(home):
    source = home(
        {
            "clawdbot.json": '{agents: {$include: ["./a.json5", "./b.json5"]}, $include: "c.json5"}',
            "a.json5": '{list: [{id: "main"}]}',
            "b.json5": '{list: [{id: "scout"}]}',
            "c.json5": '{cron: {store: "~/.clawdbot/mine.json", enabled: false}, env: {PW: "open-sesame"}}',
            "mine.json": f"// by hand\n{{jobs: [{json.dumps(job('Say open-sesame.', agentId='Scout'))},]}}",
        }
    )
    [request] = read_jobs(source, COMPANY, NOW)
    assert (request.agent, request.enabled) == ("scout", False) and "sesame" not in request.task
    assert why("all_off") in [each.why for each in source.left]
    assert not {each.what for each in source.left} & {"mine.json", "a.json5"}


@pytest.mark.parametrize(
    ("name", "cause"), [("openclaw.json", "includes itself"), ("gone.json", "not there")]
)
def test_an_include_that_leads_nowhere_is_named(home, name, cause):
    with pytest.raises(BadInput, match=cause):
        home({"openclaw.json": {"$include": name}})


@pytest.mark.parametrize(
    ("stored", "reason"),
    [
        (job("__openclaw_memory_core_light_sleep__"), "internal"),
        (job(description="[managed-by=memory-core.dreaming]"), "internal"),
        (job("~/bin/rotate-logs.sh --all"), "script"),
        (job("/usr/local/bin/restic backup"), "script"),
        (job("`python3 fetch.py`"), "script"),
        (job("bash -c 'df -h'"), "script"),
        *(
            (job(command), "script")
            for command in [
                *("git pull && make", "curl -s localhost/health", "docker compose up -d", "df -h"),
                *("cat prices.json | jq .close", "npm run build", "C:\\jobs\\backup.exe"),
            ]
        ),
        (job(payload={"kind": "command"}), "script"),
        (job(trigger={"script": "return false"}), "not_by_clock"),
        (job(schedule={"kind": "on-exit"}), "not_by_clock"),
        (job(schedule={"kind": "at", "at": "2027-02-28T23:59:00Z"}), "past"),
    ],
)
def test_a_job_that_no_role_can_do_is_listed_and_left_off(imported, stored, reason):
    assert imported(stored) == (None, [why(reason)])


@pytest.mark.parametrize(
    ("message", "enabled"),
    [
        ("請執行scripts/prices.py，再整理結果", False),
        ("Run backup.sh and tell me how it went.", False),
        ("First do: node sync.js", False),
        ("Summarise this week's Node.js and Next.js/Vue.js news.", True),
        ("Read https://example.com/app/main.js and https://bun.sh/blog", True),
        ("執行 backup.py", False),
        ("每天早上跑sync.js再回報", False),
        ("先 `git pull`，再整理改了什麼", False),
        ("用 ~/jobs/2330.sh 抓價格", False),
        ("整理 React/Next.js 本週新聞", True),
        ("比較 react/next.js 和 discord.py 的新版本", True),
        ("執行 Next.js 新聞整理", True),
        ("追蹤上證 600519.sh 股價，以及 000001.sz/600036.sh", True),
        ("docker and git news, and make a list | short", True),
        ("find the cheapest flight - one way", True),
        ("python news of the week, please", True),
        ("/status of the shop", True),
    ],
)
def test_a_task_that_names_a_script_comes_over_switched_off(imported, message, enabled):
    request, said = imported(job(message))
    assert (request.enabled, said) == (enabled, [] if enabled else [why("needs_script")])


@pytest.mark.parametrize(
    ("schedule", "field", "value"),
    [
        ({"kind": "at", "at": "2027-04-01T09:00:00"}, "at", "2027-04-01T09:00:00+00:00"),
        ({"atMs": ms("2027-04-01T09:00+08:00")}, "at", "2027-04-01T01:00:00+00:00"),
        ({"kind": "every", "everyMs": "5400000"}, "every", "5400s"),
        ({"kind": "cron", "cron": "15 0 9 * * *", "tz": "UTC"}, "cron", "0 9 * * *"),
        (DAILY | {"expr": "0 9 */10 * 1"}, "cron", "0 9 1-31/10 * 1"),
    ],
)
def test_a_schedule_means_what_it_meant_to_openclaw(imported, schedule, field, value):
    request, said = imported(job(schedule=schedule))
    assert (getattr(request, field), said) == (value, [])


@pytest.mark.parametrize(
    ("next_run", "zone", "is_known"),
    [("09:03+08:00", None, True), ("09:00+00:00", "UTC", True), ("09:00-05:00", None, False)],
)
@pytest.mark.parametrize("kept_in", ["the job", "a file", "the database"])
def test_a_job_with_no_zone_gets_the_one_that_its_next_run_shows(
    imported, tmp_path, kept_in, next_run, zone, is_known
):
    stored, state = job(schedule=DAILY | {"tz": None}), {"nextRunAtMs": ms(f"2027-02-02T{next_run}")}
    files = {"cron/jobs-state.json": {"jobs": {"j": {"state": state}}}} if kept_in == "a file" else {}
    if kept_in == "the database":
        (tmp_path / "old/state").mkdir(parents=True)
        with closing(sqlite3.connect(tmp_path / "old/state/openclaw.sqlite")) as database, database:
            database.execute("CREATE TABLE cron_jobs (job_json TEXT, state_json TEXT)")
            database.execute("INSERT INTO cron_jobs VALUES (?, ?)", [json.dumps(stored), json.dumps(state)])
    request, said = imported(stored | ({"state": state} if kept_in == "the job" else {}), **files)
    assert (request.tz, said) == (zone, [] if is_known else [why("zone", zone="Asia/Taipei")])


@pytest.mark.parametrize(
    ("more", "to", "is_listed"),
    [
        ({"delivery": {"mode": "announce", "channel": "Discord", "to": CHANNEL}}, CHANNEL, False),
        ({"delivery": {"channel": "last", "to": f"discord:channel:{CHANNEL}"}}, CHANNEL, False),
        ({"delivery": {"channel": "discord", "to": "channel:1", "threadId": CHANNEL}}, CHANNEL, False),
        ({"payload": {"deliver": True, "channel": "discord", "to": f"channel:{CHANNEL}"}}, CHANNEL, False),
        ({"delivery": {"mode": "announce", "channel": "last"}}, None, False),
        ({"delivery": {"mode": "none", "channel": "discord", "to": f"channel:{CHANNEL}"}}, None, False),
        ({"delivery": {"channel": "discord", "to": f"user:{CHANNEL}"}}, None, True),
        ({"delivery": {"channel": "line"}}, None, True),
        ({"delivery": {"channel": "telegram", "to": 12345}}, None, True),
        ({"delivery": {"mode": "webhook", "to": "https://example.com/hook"}}, None, True),
    ],
)
def test_delivery_to_a_discord_channel_is_kept_and_any_other_is_listed(imported, more, to, is_listed):
    request, said = imported(job(**more))
    assert (request.to, said) == (to and f"channel:{to}", [why("delivery")] if is_listed else [])


def test_a_jobs_own_model_and_tools_are_listed(imported):
    _, said = imported(job(payload={"model": "cheap", "toolsAllow": ["read"]}))
    assert said == [why("job_settings", names="model, toolsAllow")]


@pytest.mark.parametrize(
    ("name", "value", "is_secret"),
    [
        ("TZ", "Asia/Taipei", False),
        ("SHOP", "kingclaw-tea", False),
        ("MODEL", "claude-haiku-4-5-20251001", False),
        ("DATA", "/home/lin/reports2026", False),
        ("SHOP_PASS", "open-sesame", True),
        ("API_KEY_2", "open-sesame", True),
        ("SJ", "9xQm2LkT7vBn4RsW8pYc1ZdF", True),
    ],
)
def test_a_variable_is_a_secret_by_its_name_or_its_look(home, name, value, is_secret):
    source = home(
        {"openclaw.json": {"env": {"vars": {name: value}}}, "workspace/MEMORY.md": f"- See {value}"}
    )
    assert (memories(source) != {"ceo": [f"See {value}"]}) == is_secret
