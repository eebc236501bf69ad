"""The engineer's checks really ran, on the files that he handed in."""

import json
import sys

import pytest

from kingclaw.teams.engineering.checks import tests as sandbox
from kingclaw.teams.engineering.checks.syntax import check_syntax, schema_signs
from tests.support.model import submit

TEST = "from shop.tax import with_tax\ndef test_tax():\n    assert with_tax(200) == 210\n"


def delivery(rate, **changes):
    files = {"shop/tax.py": f"def with_tax(n):\n    return round(n * {rate})\n", "tests/test_tax.py": TEST}
    return submit(files=[{"path": path, "content": text} for path, text in files.items()], **changes)


def results(flow):
    return [check["status"] for check in flow.packet.sections["delivery"]["checks"]]


async def test_a_failure_goes_back_and_the_results_are_of_the_files_handed_in(office, model):
    model.script("engineer", delivery(1.5), delivery(1.05))
    flow = await office.order("engineering")
    assert "assert 300 == 210" in model.by("engineer")[1].results[0]["checks"][2]["detail"]
    assert (
        results(flow) == ["passed"] * 3 and "1.05" in flow.packet.sections["delivery"]["files"][0]["content"]
    )
    assert "tests/test_tax.py::test_tax" in model.by("reviewer")[0].brief


async def test_a_failure_that_he_insists_on_is_shown_whatever_he_says(office, model, kingclaw):
    model.always("engineer", delivery(1.5, summary="All tests pass."))
    flow = await office.order("engineering")
    assert results(flow) == ["passed", "passed", "failed"]
    assert "⚠ 有檢查沒有通過" in await kingclaw.text("approvals", "show", flow.pending[0].id)


async def test_the_operators_command_sees_the_files_and_no_path_leaves_its_folder(idle_office, model):
    command = [sys.executable, "-Sc", "from shop.tax import *; print(with_tax(100))"]
    idle_office.configure(f"checks.command = {json.dumps(command)}")
    await idle_office.start()
    outside = [submit(files=[{"path": path, "content": ""}]) for path in ("../x.py", "/x.py", ".git/config")]
    model.script("engineer", *outside, delivery(1.05))
    flow = await idle_office.order("engineering")
    assert ["must be relative" in result["error"] for result in model.by("engineer")[-1].results] == [
        True
    ] * 3
    assert flow.packet.sections["delivery"]["checks"][-1]["detail"] == "exit code 0\n105"


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (
            "def test_a():\n import b\n from . import b as c\n assert (b.bump(), c.bump(), n) == (1, 2, 7)",
            "passed",
        ),
        ("def test_a():\n from b import missing", "failed"),
        ("def test_a():\n while True: pass", "failed"),
        ("import pytest\ndef test_a(): pass", "not_run"),
        ("def test_a():\n open('notes.txt')", "not_run"),
        ("def test_a():\n yield\n assert False", "not_run"),
        ("async def test_a():\n assert False", "not_run"),
        ("class TestA:\n def test_b(self): assert False", "not_run"),
    ],
)
def test_only_a_test_that_ran_to_its_end_has_passed(body, status, monkeypatch):
    monkeypatch.setattr(sandbox, "TEST_SECONDS", 0.5)
    files = {"b.py": "n = 0\ndef bump():\n global n\n n += 1\n return n", "test_a.py": f"n = 7\n{body}"}
    assert [check.status for check in sandbox.run_tests(files)] == [status]


@pytest.mark.parametrize(
    ("path", "good", "bad"),
    [
        ("a.PY", "x = 1", "return 1"),
        ("a.json", "[]", "[" * 100_000),
        ("a.toml", "a = 1", "a ="),
        ("a.yml", "a: !Ref b\n---\nc: 1", "a: [b"),
        ("a.sql", "CREATE TABLE `a` (id int AUTO_INCREMENT);", "SELECT * FROM (a"),
    ],
    ids=lambda text: text[:6],
)
def test_syntax(path, good, bad):
    assert [check_syntax(path, text).status for text in (good, bad)] == ["passed", "failed"]
    assert check_syntax("a.rs", good).status == "not_run"


@pytest.mark.parametrize(
    ("path", "content", "found"),
    [
        ("a.py", 'db.execute("create unique\\nindex i on t (c)")', True),
        ("a.py", 'op.add_column("t", c)', True),
        ("a.js", 'knex.schema.alterTable("t")', True),
        ("app/migrations/0002.py", "", True),
        ("a.py", 'db.execute("SELECT created, table_id FROM t")', False),
        ("README.md", "CREATE TABLE", False),
    ],
)
def test_signs_of_a_schema_change(path, content, found):
    assert bool(schema_signs({path: content})) == found
