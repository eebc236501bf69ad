"""A change to a repository, from the order to the branch, with real git and the real sandbox."""

import json

from kingclaw.cli import wiring
from kingclaw.present import actions, documents
from kingclaw.teams.engineering.change import push
from kingclaw.teams.engineering.workspace.git import GitTimedOut
from kingclaw.views.attachments import read_attachments
from proto import requests, subjects
from proto.attachments import attachments_of
from proto.plan import Origin
from tests.support.model import Reply, call, verdict
from tests.support.repositories import commit, git, git_host, zipped

# It prints as pytest does. `old` fails whatever the engineer does.
TESTS = """#!/bin/sh
echo "FAILED t.py::old - no"
grep -q 'rate = [56]' tax.py || echo "FAILED t.py::rate - no"
exit 1
"""
FILES = {"tax.py": "rate = 5\r\n", "check": TESTS, "notes.txt": "稅\n".encode("cp950")}
MESSAGE, TOKEN = "Raise the tax 稅率\n\nThe law has changed.", "a-made-up-token"
FIX = call("repo_write", path="tax.py", content="rate = 6\n")


def hand_in(**changes):
    fields = {"summary": "Raised.", "commit_message": MESSAGE, "how_to_check": "Look.", "risks": []}
    return call("submit", **fields | {"database": "unchanged"} | changes)


def configure(office, source="", more="", name="shop", **keys):
    lines = [f"{key} = {json.dumps(value)}" for key, value in {"source": str(source), **keys}.items()]
    office.configure("\n".join(['language = "en"', more, f"[repositories.{name}]", *lines]))


def bare(tmp_path):
    """His working copy, and the repository that it pushes to."""
    commit(tmp_path / "mine", {"README": "Shop\n"})
    commit(tmp_path / "mine", FILES)
    git(tmp_path, "clone", "-q", "--bare", "mine", "shop.git")
    return tmp_path / "mine", tmp_path / "shop.git"


def branches(repository):
    return dict(
        line.split()
        for line in git(repository, "branch", "--format=%(refname:short) %(objectname)").splitlines()
    )


def warnings(office, flow):
    company = office.company
    return "\n".join(documents.packet_document(flow.packet, company, company.today, whole=True).warnings)


async def attached(office, flow):
    found = await read_attachments(office.log, attachments_of(*flow.packet.sections.values()))
    return {file.name: content for file, content in found}


async def settled(office, flow, verb="retry"):
    await getattr(office.client, verb)(flow.approvals[-1].id)
    return await office.wait(flow)


async def test_a_change_is_tested_reviewed_and_pushed_as_the_commit_that_he_approved(
    idle_office, model, tmp_path
):
    office, (mine, shop) = idle_office, bare(tmp_path)
    configure(office, shop, test="./check")
    await office.start()

    def once_main_has_moved(_):
        commit(mine, {"README": "Our shop\n"})
        git(mine, "push", "-q", shop, "main")
        return call("repo_edit", path="notes.txt", old="稅", new="稅率")

    model.script("engineer", hand_in(), call("repo_write", path="tax.py", content="rate = 7\n"), hand_in())
    model.script("engineer", FIX, hand_in(), once_main_has_moved, hand_in())
    model.script("reviewer", verdict("revise", "engineer"))
    flow = await office.order("code_change")

    empty, _, broken = model.by("engineer")[3].results
    assert "no file differs" in empty["error"] and broken["tests"]["new_failures"] == ["t.py::rate"]
    assert "+rate = 6" in model.by("reviewer")[0].brief and "failing_before" in model.by("reviewer")[0].brief
    assert len(await office.events("task.repository_tested")) == 1
    change, files = flow.packet.sections["change"], await attached(office, flow)
    made, main = change["commit"]["id"], git(shop, "rev-parse", "main")
    branch = f"kingclaw/raise-the-tax-{made[:7]}"
    assert change["tests"]["old_failures"] == ["t.py::old"]
    assert flow.packet.connector == f"{shop} → {branch}" and f"moved to {main[:7]}" in warnings(office, flow)
    assert files["tax.py"] == b"rate = 6\r\n" and branches(shop) == {"main": main}

    [approval] = (flow := await office.approve(flow)).approvals
    assert flow.result.type == "code_change"
    assert (approval.action, branches(shop)) == ("done", {"main": main, branch: made})
    assert f"moved to {main[:7]}" in "".join(actions.outcome(approval, office.company, technical=False))
    git(shop, "fsck", "--strict")
    git(mine, "checkout", "-q", "main~")
    git(mine, "apply", "--check", stdin=(patch := files[f"change-{made[:7]}.patch"]))
    git(mine, "am", "--keep-cr", stdin=patch)
    described = "show", "-s", "--format=%T %P %an %at %B"
    assert git(mine, *described) == git(shop, *described, made)


async def test_a_push_touches_no_branch_that_exists_and_its_outcome_is_never_guessed(
    environ, idle_office, model, tmp_path, monkeypatch
):
    office, (_, shop) = idle_office, bare(tmp_path)
    environ["SHOP_TOKEN"] = TOKEN
    async with git_host(tmp_path, TOKEN) as url:
        configure(office, f"{url}/shop.git", token_env="SHOP_TOKEN")
        await office.start()
        model.script("engineer", FIX, hand_in())
        flow = await office.order("code_change")
        branch, base = flow.packet.connector.split()[-1], git(shop, "rev-parse", "main")
        assert "No test command" in warnings(office, flow)

        async def made_meanwhile(folder, command, *arguments, **options):
            if command == "push" and "--dry-run" not in arguments:
                git(shop, "branch", branch, base)  # a plain push would move it forward
            return await real(folder, command, *arguments, **options)

        async def cut_off(folder, command, *arguments, **options):
            if command == "push" and "--dry-run" not in arguments:
                raise GitTimedOut("git push took too long")
            return await real(folder, command, *arguments, **options)

        real = push.git
        monkeypatch.setattr(push, "git", made_meanwhile)
        flow = await office.approve(flow)
        assert (flow.approvals[0].action, branches(shop)[branch]) == ("failed", base)
        flow = await settled(office, flow)
        assert "already exists" in flow.approvals[0].detail and branches(shop)[branch] == base

        git(shop, "branch", "-D", branch)
        monkeypatch.setattr(push, "git", cut_off)
        assert (await settled(office, flow)).approvals[0].action == "unknown"
        monkeypatch.setattr(push, "git", real)
        flow = await settled(office, flow)
    assert (flow.status, branches(shop)[branch]) == (
        "completed",
        flow.packet.sections["change"]["commit"]["id"],
    )
    assert TOKEN not in repr(await office.events())


async def test_nothing_is_pushed_to_another_place_than_the_card_named(idle_office, model, tmp_path):
    office, (mine, shop) = idle_office, bare(tmp_path)
    configure(office, shop)
    await office.start()
    model.script("engineer", FIX, hand_in())
    flow = await office.order("code_change")
    configure(office, mine)
    await office.restart()

    [approval] = (await office.approve(flow)).approvals
    assert "the connector has changed" in approval.detail
    assert [*branches(shop), *branches(mine)] == ["main", "main"]


async def test_his_connector_comes_before_the_push_and_is_given_the_files(idle_office, model, tmp_path):
    office, (mine, shop) = idle_office, bare(tmp_path)
    command = json.dumps(["sh", "-c", 'cat "$KINGCLAW_FILES/tax.py"'])
    configure(office, shop, f"[connectors.deployment]\ncommand = {command}")
    await office.start()

    def once_the_same_file_has_changed(_):
        commit(mine, {"tax.py": "rate = 9\n"})
        git(mine, "push", "-q", shop, "main")
        return FIX

    model.script("engineer", once_the_same_file_has_changed, hand_in())
    flow = await office.approve(await office.order("code_change"))
    assert (flow.approvals[0].detail, [*branches(shop)]) == ("rate = 6", ["main"])
    assert "may conflict: tax.py" in warnings(office, flow)


async def test_a_zip_is_handed_back_with_all_that_code_found(idle_office, model):
    office = idle_office
    configure(office, more="[sandbox]\nenabled = false", name="zip", test="./check")
    await office.start()
    sent = await office.client.upload("shop.zip", zipped(FILES | {"tests/test_a.py": "assert 1\n"}))
    written = {".github/workflows/ci.yml": "on: push\n", "db.sql": "ALTER TABLE a ADD b int;\n"}
    edits = [call("repo_write", path=path, content=content) for path, content in written.items()]
    edits.append(call("repo_delete", path="tests/test_a.py"))
    model.script("engineer", Reply(calls=[each.calls[0] for each in edits]), hand_in())
    started = await office.client.run("code_change", params={"request": "Do."}, files={"attached/1": sent})
    flow = await office.approve(await office.wait(started))

    assert (flow.packet.kind, flow.approvals[0].action) == ("schema_change", "handed_over")
    for said in (
        "No test was run",
        "secrets: .github/workflows/ci.yml",
        "less: tests/test_a.py",
        "no schema",
    ):
        assert said in warnings(office, flow)
    assert [*(await attached(office, flow))][1:] == ["ci.yml", "db.sql"]


async def test_a_rehearsal_goes_through_it_all_and_pushes_nothing(rehearsal, idle_office, tmp_path):
    office, (_, shop) = idle_office, bare(tmp_path)
    configure(office, shop, test="test -f tax.py")
    company = office.company
    async with wiring.ceo(office.servers, company), wiring.agents(office.servers, company, [*company.roles]):
        said = requests.Chat(message="修改程式：稅率", origin=Origin("test"))
        await office.bus.request(subjects.CEO_CHAT, said, requests.Accepted)
        flow = await office.approve(await office.wait((await office.until("approval.requested")).flow))
    assert flow.packet.sections["change"]["tests"]["verdict"] == "passed"
    assert (flow.packet.connector, flow.approvals[0].action, [*branches(shop)]) == (
        None,
        "handed_over",
        ["main"],
    )


async def test_with_push_off_he_gets_the_patch_and_is_shown_what_a_diff_would_hide(
    idle_office, model, tmp_path
):
    office, (_, shop) = idle_office, bare(tmp_path)
    configure(office, shop, push=False)
    await office.start()
    turned = call("repo_write", path="tax.py", content="rate = 6 # \u202e\n")
    with_nul = call("repo_run", command=r"printf 'true\n#\0\n' >go.sh", keep=["go.sh"])
    model.script("engineer", turned, with_nul, hand_in())
    flow = await office.order("code_change")
    assert "+rate = 6 # <U+202E>\r\n" in flow.packet.sections["change"]["patch"]
    assert "nobody has read them: go.sh" in warnings(office, flow)
    assert flow.packet.connector is None and next(iter(await attached(office, flow))).endswith(".patch")
    [approval] = (await office.approve(flow)).approvals
    assert (approval.action, [*branches(shop)]) == ("handed_over", ["main"])
