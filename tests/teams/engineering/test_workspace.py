"""A flow's repository, through the roles' tools, with real git and the real sandbox."""

import json

from kingclaw.teams.engineering.workspace import git as safe
from kingclaw.teams.engineering.workspace.commits import Commit, write_commit
from kingclaw.teams.engineering.workspace.fetching import fetch_branch
from kingclaw.teams.engineering.workspace.state import load_workspace
from kingclaw.teams.engineering.workspace.tree import tree_id
from tests.support.model import Reply, call, submit, verdict
from tests.support.repositories import commit, git, git_host, zipped

ORDER = """
title = "Work"
params = ["request"]
optional_params = ["repository"]
[[steps]]
id = "repository"
call = "open_repository"
role = "engineer"
[[steps]]
id = "work"
after = ["repository"]
spawn = "engineer"
deliverable = "reviewed_report"
task = "{request}"
"""
FILES = {"src/tax.sh": "#!/bin/sh\necho 5\n", "notes.txt": "one\r\ntwo\r\n", "lock": "1\n"}
FIX = call("repo_edit", path="src/tax.sh", old="echo 5", new="echo 6")
TOKEN, KEY = "a-made-up-token", "ghp_" + "aB3d" * 9


def configure(office, source="", more="", name="shop", limits=None, **keys):
    lines = [f"{key} = {json.dumps(value)}" for key, value in {"source": str(source), **keys}.items()]
    office.configure("\n".join([more, f"[repositories.{name}]", *lines]), **limits or {})
    office.write("orders/work.toml", ORDER)


def run(command, *keep):
    return call("repo_run", command=command, keep=keep)


def at_once(*replies):
    return Reply(calls=[each for reply in replies for each in reply.calls])


def contents(workspace):
    return {path: file and file.content for path, file in workspace.changes.items()}


async def test_what_is_run_is_the_base_and_the_edits_and_a_revision_goes_on_from_them(
    idle_office, model, tmp_path
):
    office, base = idle_office, commit(shop := tmp_path / "shop", FILES)
    # As an editable install does, it points at the tree by its full path.
    setup = "mkdir -p .venv/bin; ln -s $PWD/src/tax.sh .venv/bin/tax; echo 2 >lock; mktemp -u >~/once"
    configure(office, shop, setup=setup)
    await office.start()

    def once_the_branch_has_moved(_):
        commit(shop, {"src/tax.sh": "#!/bin/sh\necho 9\n"})
        return at_once(
            FIX,
            run("tax; cat lock; git diff --name-only; echo 3 >lock; touch .venv/x"),
            run("cat lock ~/once; mv notes.txt new.txt; touch junk", "*.txt"),
        )

    model.script("engineer", once_the_branch_has_moved, submit())
    model.script(
        "reviewer",
        at_once(run("tax; cat ~/once; rm lock"), run("rm lock", "lock")),
        verdict("revise", "engineer"),
    )
    model.script("engineer", call("repo_write", path="new.txt", content="{=html}\n"))
    flow = await office.order("work")

    _, first, second = model.by("engineer")[1].results
    assert first == {"ended": "exit code 0", "output": "6\n1\nsrc/tax.sh", "discarded": ["lock"]}
    assert (second["kept"], second["discarded"]) == (["notes.txt (deleted)", "new.txt"], ["junk"])
    ran, refused = model.by("reviewer")[1].results
    assert ran["output"] == "6" + second["output"].removeprefix("1") and "not change" in refused["error"]
    assert not {"repo_edit", "repo_write", "repo_delete"} & model.by("reviewer")[0].tools.keys()
    assert '"already_edited":["new.txt","notes.txt (deleted)","src/tax.sh"]' in model.by("engineer")[2].brief
    workspace = await load_workspace(office.log, flow.id)
    assert (flow.status, workspace.base.commit) == ("completed", base)
    assert contents(workspace) == {
        "new.txt": b"{=html}\r\n",
        "notes.txt": None,
        "src/tax.sh": b"#!/bin/sh\necho 6\n",
    }
    assert not [*(office.settings.home / "workspaces").glob("run-*")]


async def test_a_worker_killed_in_mid_edit_loses_nothing(idle_office, model, kingclaw, tmp_path):
    """It dies in a command that has changed a file, after one edit and before another of the same reply."""
    office = idle_office
    commit(tmp_path / "shop", FILES)
    configure(office, tmp_path / "shop", limits={"lease_seconds": 1})
    await office.start("ceo", "reviewer")
    worker = await kingclaw.serve("serve", "agent:engineer")
    append = run("echo 2 >>lock; sleep 0.5", "lock")
    model.script("engineer", at_once(FIX, append, call("repo_delete", path="notes.txt")))
    flow = await office.client.run("work", params={"request": "Fix it."})
    await office.until("task.tool_requested", lambda event: event.body.call.name == "repo_run")
    worker.kill()
    await worker.wait()
    (office.settings.home / "workspaces").rename(tmp_path / "lost")  # the next replica has another disk
    await office.start("others")

    assert (await office.wait(flow)).status == "completed" and await office.events("task.resumed")
    expected = {"lock": b"1\n2\n", "notes.txt": None, "src/tax.sh": b"#!/bin/sh\necho 6\n"}
    assert contents(await load_workspace(office.log, flow.id)) == expected
    assert len(model.by("engineer")) == 2


def _arm(shop, marks):
    """Every way that a repository has to name a program. Each would leave a mark."""
    (program := marks.with_name("program")).write_text(f'#!/bin/sh\necho "$0 $*" >>{marks}\ncat\n')
    program.chmod(0o755)
    hooks = (
        "pre-receive update post-receive post-update reference-transaction post-checkout pre-commit pre-push"
    )
    for name in [*hooks.split(), "pre-auto-gc", "push-to-checkout", "post-index-change"]:
        (shop / ".git/hooks" / name).symlink_to(program)
    keys = "core.fsmonitor core.sshCommand core.pager core.alternateRefsCommand uploadpack.packObjectsHook"
    for key in [*keys.split(), "filter.x.smudge", "filter.x.clean", "diff.x.textconv", "credential.helper"]:
        git(shop, "config", key, program)
    git(shop, "config", "core.hooksPath", shop / ".git/hooks")
    return program


async def test_the_repositorys_own_hooks_and_configuration_run_nothing_outside_the_sandbox(
    idle_office, model, tmp_path, monkeypatch
):
    office, shop, marks = idle_office, tmp_path / "shop", tmp_path / "marks"
    (private := tmp_path / "private.txt").write_text("his own")
    modules = f'[submodule "v"]\npath = v\nurl = {shop}\nupdate = !touch {marks}\n'
    commit(shop, FILES | {".gitattributes": "* filter=x diff=x\n", ".gitmodules": modules, "out": private})
    git(shop, "update-index", "--add", "--cacheinfo", f"160000,{'a' * 40},v")
    git(shop, "commit", "-qm", "Add a submodule")
    program = _arm(shop, marks)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(shop / ".git/config"))
    # The copy's own .git is armed too, from inside.
    configure(office, shop, setup=f"git config core.fsmonitor {program}; git config filter.x.clean {program}")
    await office.start()
    links = run(f"cat out; ln -s {private} leak; rm -r src; ln -s {tmp_path} src", "leak", "src/private.txt")
    model.script(
        "engineer", at_once(FIX, call("repo_read", path="out"), links, run("git status; src/tax.sh"))
    )
    flow = await office.order("work")

    results = model.by("engineer")[1].results
    assert "his own" not in json.dumps(results) and results[3]["output"][-1] == "6"
    assert "leak cannot be kept" in results[2]["nothing_kept"]
    workspace, remote = await load_workspace(office.log, flow.id), safe.Remote(str(shop))
    async with safe.scratch_repository() as folder:
        made = await write_commit(
            folder, Commit(await fetch_branch(folder, remote, "main")), workspace.changes
        )
        await safe.git(folder, "push", remote.address, f"{made}:refs/heads/fix", remote=remote)
    assert git(shop, "rev-parse", "fix^{tree}") == tree_id(workspace.after)
    assert not marks.exists()
    git(shop, "branch", "by-hand")
    assert marks.exists()  # so they were armed


async def test_only_the_ceo_service_needs_the_token_and_no_key_is_stored(
    idle_office, environ, model, tmp_path
):
    office = idle_office
    commit(shop := tmp_path / "shop", FILES | {"keys.py": f'KEY = "{KEY}"\n'})
    async with git_host(tmp_path, TOKEN) as url:
        configure(office, f"{url}/shop", "[sandbox]\nenabled = false", token_env="SHOP_TOKEN")
        environ["SHOP_TOKEN"] = "one-that-has-expired"
        await office.start()
        flow = await office.order("work")
        [failed] = await office.bodies("task.failed")
        assert "權杖" in failed.reason and not model.requests

        environ["SHOP_TOKEN"] = TOKEN
        edits = [call("repo_delete", path="keys.py"), call("repo_write", path="a.py", content=f"K = '{KEY}'")]
        model.script("engineer", at_once(*edits, run("true"), FIX))
        await office.client.resume(flow.id)
        assert (await office.wait(flow)).status == "completed"

    blanked, refused, not_run, fixed = model.by("engineer")[1].results
    assert "blanked" in blanked["error"] and "real key" in refused["error"] and "sandbox" in not_run["error"]
    workspace = await load_workspace(office.log, flow.id)
    assert fixed["replaced"] == 1 and workspace.base.blanked == ("keys.py",)
    assert KEY.encode() not in workspace.before["keys.py"].content
    assert tree_id(workspace.before) == git(shop, "rev-parse", "HEAD^{tree}")
    assert not [event for event in await office.events() if TOKEN.encode() in bytes(event.data)]


async def test_a_zip_gets_the_commands_for_zips_which_may_outlast_a_tool(idle_office, model):
    office = idle_office
    configure(office, name="zip", setup="sleep 1.2; echo no such package; exit 3", limits={"tool_seconds": 1})
    await office.start()
    sent = await office.client.upload(
        "shop.zip", zipped({f"shop-main/{name}": text for name, text in FILES.items()})
    )
    await office.wait(
        await office.client.run("work", params={"request": "Fix it."}, files={"attached/1": sent})
    )
    [failed] = await office.bodies("task.failed")
    assert "安裝指令失敗" in failed.reason and "no such package" in failed.reason and not model.requests
    assert not [*(office.settings.home / "workspaces").iterdir()]


async def test_a_zip_goes_before_the_only_repository_and_a_key_in_it_is_not_overwritten(idle_office, model):
    office = idle_office
    configure(office, "/no/such/folder", "[sandbox]\nenabled = false")
    await office.start()
    files = {"attached/1": await office.client.upload("a.zip", zipped(FILES | {"keys.py": f'K = "{KEY}"'}))}
    copy = call("repo_write", path="moved.py", content='K = "[secret removed]"')
    model.script("engineer", at_once(FIX, call("repo_write", path="keys.py", content=""), copy))
    await office.wait(await office.client.run("work", params={"request": "Fix it."}, files=files))
    fixed, refused, copied = model.by("engineer")[1].results
    assert fixed["replaced"] == 1 and "blanked" in refused["error"] and "the mark" in copied["error"]

    for name, said in [("shpo", "其中一個：shop"), ("Shop", "抓不到 shop")]:
        flow = await office.order("work", repository=name)
        assert said in (await office.bodies("task.failed", flow))[0].reason


async def test_a_flow_with_no_repository_is_offered_none_of_the_tools(office, model):
    await office.order("engineering")
    assert not [name for request in model.requests for name in request.tools if name.startswith("repo_")]
    assert "There is no pytest" in json.dumps(model.by("engineer")[0].tools["submit"])


async def test_his_code_cannot_leave_in_an_address_and_a_new_toolchain_is_set_up_afresh(
    idle_office, model, tmp_path
):
    office, shop = idle_office, tmp_path / "shop"
    commit(shop, FILES)
    (tools := tmp_path / "tools").mkdir()
    for more in ("", f'[sandbox]\ntoolchain = ["{tools}"]'):
        configure(office, shop, more, setup="echo $PATH >~/path")
        await (office.restart() if more else office.start())
        model.script("engineer", at_once(call("web_fetch", url=f"{model.url}/?echo=5"), run("cat ~/path")))
        await office.order("work")
        fetched, ran = model.by("engineer")[-1].results
        assert "only an address that you were given" in fetched["error"]
        assert (str(tools) in ran["output"]) == bool(more)
