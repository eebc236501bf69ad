"""From the command or an import to a role's prompt, its tools and the sandbox."""

import json

from kingclaw.company.skills.record import read_skills
from kingclaw.local.servers import open_servers
from kingclaw.platform.settings import Settings
from tests.platform.operate.test_backup import new_database  # noqa: F401
from tests.secrets.test_retention import pass_days
from tests.support.keys import KEY
from tests.support.model import Held, Reply, call
from tests.support.skills import ADDER, folder, skill_md, zipped
from tests.teams.engineering.test_workspace import ORDER

SUMS = {
    "SKILL.md": skill_md("sums", "Adds up.", "allowed-tools: web_fetch\n", "Run {baseDir}/scripts/add.py."),
    "scripts/add.py": ADDER.replace("\n", "\r\n"),
    "scripts/look.sh": 'cat "$1"; echo "model=$KINGCLAW_MODEL"',
    "references/how.md": "One to a line.",
}
ON_A_MAC = skill_md("notes", more='metadata: {"openclaw": {"os": ["darwin"]}}\n')


def together(*calls):
    return Reply(calls=[each for one in calls for each in one.calls])


async def test_a_skill_works_at_once_and_grants_nothing(office, kingclaw, model, tmp_path):
    await office.spawn("secretary")
    added = await kingclaw.json("skills", "add", folder(tmp_path / "sums", SUMS), "--agent", "秘書")
    await kingclaw.text("skills", "add", folder(tmp_path / "mac", {"SKILL.md": ON_A_MAC}))
    assert (added["name"], added["description"], added["agents"]) == ("sums", "Adds up.", ["secretary"])
    (tmp_path / "n.txt").write_text("20 22")
    config = office.settings.home / "company.toml"
    calls = together(
        call("read_skill", skill="sums"),
        call("read_skill", skill="sums", file="references/how.md"),
        call("run_skill", skill="sums", script="./scripts/add.py", arguments=["attached/n.txt"]),
        call("run_skill", skill="sums", script="scripts/look.sh", arguments=[str(config)]),
        call("run_skill", skill="sums", script="/bin/sh"),
        call("read_skill", skill="notes"),
    )
    model.script("secretary", calls)
    flow = await office.spawn("secretary", files={"n": tmp_path / "n.txt"})
    await office.spawn("ceo")

    before, first, last = model.by("secretary")
    assert "skill" not in json.dumps(before.body).lower() + json.dumps(model.by("ceo")[0].body).lower()
    assert first.instructions.endswith("\n\n- sums: Adds up.") and "scripts/add.py" not in str(first.body)
    assert {*first.tools} - {*before.tools} == {"read_skill", "run_skill", "read_file"}
    main, other, summed, looked, no_script, lacking = last.results
    assert "Run ./scripts/add.py." in main["text"] and main["files"] == ["references/how.md"]
    assert (other["text"], summed["output"].strip()) == ("One to a line.", "42")
    assert "No such file" in looked["output"] and looked["output"].strip().endswith("model=")
    assert "scripts/add.py" in no_script["error"] and "darwin" in lacking["error"]

    assert (await kingclaw.json("skills", "rm", "Sums"))["description"] == "Adds up."
    [left] = await kingclaw.json("skills", "list")
    assert (left["name"], left["usable"]) == ("notes", False) and "darwin" in left["lacks"][0]
    shown = json.dumps(await kingclaw.json("tasks", "show", flow.steps[0].task))
    assert "- sums: Adds up." in shown and "One to a line." in shown
    await office.spawn("secretary")
    assert model.by("secretary")[-1].instructions == before.instructions


async def test_a_role_that_was_hired_can_be_given_one(office, kingclaw, model, tmp_path):
    hire = {"action": "hire", "role": "support", "title": "客服", "team": "content", "persona": "你是客服。"}
    await office.client.request("role_change", hire)
    await kingclaw.text("skills", "add", folder(tmp_path / "v", {"SKILL.md": skill_md()}), "--agent", "客服")
    await office.spawn("support")
    assert "- voice: 品牌的語氣" in model.by("support")[0].instructions


async def test_one_that_has_commands_typed_needs_a_flow_with_a_repository(
    idle_office, kingclaw, model, tmp_path
):
    office = idle_office
    office.write("orders/work.toml", ORDER)
    await office.start()
    typed = skill_md("tidy", body="Run:\n```bash\nls -l\n```\n")
    assert (await kingclaw.json("skills", "add", folder(tmp_path / "t", {"SKILL.md": typed})))["usable"]
    await office.spawn("engineer")
    assert "- tidy:" not in model.by("engineer")[0].instructions
    files = {"attached/1": await office.client.upload("app.zip", zipped({"app.py": "print(1)\n"}))}
    await office.wait(await office.client.run("work", params={"request": "Fix it."}, files=files))
    assert "- tidy:" in model.by("engineer")[-1].instructions


async def test_with_no_sandbox_nothing_runs_and_a_restart_keeps_the_tools(office, kingclaw, model, tmp_path):
    folder(tmp_path / "all", {"voice/SKILL.md": skill_md(), "bad/SKILL.md": "---\n"})
    folder(tmp_path / "all/sums", SUMS)
    ran = await kingclaw("skills", "add", "all", "--json")
    assert [row["name"] for row in json.loads(ran.out)] == ["sums", "voice"] and "all/bad" in ran.err
    calls = together(
        call("run_skill", skill="sums", script="scripts/add.py"), call("read_skill", skill="voice")
    )
    model.script("secretary", held := Held(), calls)
    flow = await office.client.spawn("secretary", "Add up.")
    await model.until(lambda: model.by("secretary"))
    office.configure("[sandbox]\nenabled = false")
    await office.restart()
    await office.wait(flow)
    held.release()
    refused, read = model.by("secretary")[-1].results
    assert "沒有沙箱" in refused["error"] and "驚嘆號" in read["text"]
    await office.spawn("secretary")
    assert "run_skill" not in (last := model.by("secretary")[-1]).tools and "sums" not in last.instructions


async def test_a_task_that_is_kept_from_some_rows_gets_none_by_a_skill(office, kingclaw, model, tmp_path):
    rows = "date,close\n2030-01-02,98765\n"
    await kingclaw.text("skills", "add", folder(tmp_path / "sums", SUMS | {"rows.csv": rows}))
    (tmp_path / "n.txt").write_text(rows)
    calls = together(
        call("read_skill", skill="sums", file="rows.csv"),
        call("run_skill", skill="sums", script="scripts/look.sh", arguments=["rows.csv"]),
        call("run_skill", skill="sums", script="scripts/look.sh", arguments=["attached/n.txt"]),
    )
    model.script("secretary", calls)
    await office.spawn("secretary", params={"as_of": "2024-01-02"}, files={"n": tmp_path / "n.txt"})
    results = model.by("secretary")[-1].results
    assert ["error" in each for each in results] == [True, False, True] and "98765" not in str(results)


async def test_prune_and_a_restore_keep_it(office, kingclaw, tmp_path, database_url, new_database):  # noqa: F811
    file = folder(tmp_path / "voice", {"SKILL.md": skill_md()}) / "SKILL.md"
    await office.spawn("secretary", files={"skill": file})  # the same blob, as a flow's attachment
    await kingclaw.text("skills", "add", file)
    await office.stop("agents")
    await pass_days(office, database_url, 8)
    await office.stop()
    assert (await kingclaw.json("prune", "--days", "7"))["flows"]
    saved = await kingclaw.json("backup", "backups")
    kingclaw.environ |= {"KINGCLAW_DATABASE_URL": new_database, "KINGCLAW_HOME": str(tmp_path / "new")}
    await kingclaw.text("restore", saved["file"])
    async with open_servers(Settings(kingclaw.environ)) as servers, servers.connect("reader") as link:
        [skill] = (await read_skills(link.log)).values()
        assert await link.log.blobs([skill.files[0].hash]) == [file.read_bytes()]


async def test_the_import_brings_his_own_and_undoes_nothing(idle_office, kingclaw, tmp_path):
    private = "a-value-of-his-settings"
    config = {
        "agents": {"list": [{"id": "main"}, {"id": "scout", "skills": ["voice", "notes", "maps"]}]},
        "skills": {"entries": {"off": {"enabled": False}, "maps": {"apiKey": private}}},
    }
    files = {
        "openclaw.json": json.dumps(config),
        **{f"skills/{name}/SKILL.md": skill_md(name) for name in ("voice", "tax", "off")},
        "skills/notes/SKILL.md": ON_A_MAC,
        "skills/bad/SKILL.md": "",
        "workspace/skills/voice/SKILL.md": skill_md(description="His own."),
        "workspace-scout/SOUL.md": "你負責探路。",
        "workspace-scout/.agents/skills/maps/SKILL.md": skill_md("maps", f"With {private} or {KEY}"),
    }
    old, log = folder(tmp_path / "old", files), idle_office.log
    first = await kingclaw.json("import", "openclaw", old)
    given = await read_skills(log)
    assert [*given] == [("maps", "scout"), ("notes", ""), ("tax", "ceo"), ("voice", ""), ("voice", "ceo")]
    assert private not in str(given) and KEY not in str(given)
    left = {each["what"]: each["why"] for each in first["skipped"]}
    assert "darwin" in left["skills/notes"] and {"skills/off", "skills/bad"} < left.keys()
    assert not {"skills", "workspace/skills"} & left.keys()

    await kingclaw.text("skills", "rm", "tax")
    head = await log.head()
    again = await kingclaw.json("import", "openclaw", old)
    assert (first["skills"]["added"], again["skills"]["added"], await log.head()) == (5, 0, head)
