"""What code reads out of a change and its tests."""

import io
import re
import zipfile
from typing import get_args

import pytest

from kingclaw.local.sandbox.run import SandboxResult
from kingclaw.local.sandbox.usage import Limit
from kingclaw.teams.engineering.change import card, patches, push, signs
from kingclaw.teams.engineering.change.results import compare, read_run
from kingclaw.teams.engineering.change.signs import Texts
from kingclaw.teams.engineering.deliverables import CodeChange
from kingclaw.teams.engineering.workspace.commits import Commit, patch_of, write_commit
from kingclaw.teams.engineering.workspace.git import scratch_repository
from kingclaw.teams.engineering.workspace.tree import EXECUTABLE, LINK, PLAIN, File, changed
from tests.support.company import default_company

A, B = "FAILED t.py::a - assert 1\n", "FAILED t.py::b[x - y] - assert 1\n"
TABLE = 'SQL = """CREATE TABLE a (\n  id int,\n\n  b int\n)"""\nrate = 5\n'


@pytest.mark.parametrize(
    ("output", "failures", "passed"),
    [
        (f"{A}{B}ERROR u.py\n2 failed, 7 passed in 1s", ("t.py::a", "t.py::b[x - y]", "u.py"), 7),
        ("\x1b[31mFAILED\x1b[0m t.py::a\r\n", ("t.py::a",), None),
        ("FAIL: test_a (t.T.test_a)\nFAILED (failures=1)", ("test_a (t.T.test_a)",), None),
        ("--- FAIL: TestA (0.00s)\nFAIL\tshop\t0.1s", ("TestA",), None),
        ("test a::b ... FAILED\ntest result: ok. 2 passed\ntest result: FAILED. 1 passed", ("a::b",), 3),
        ("  ● tax › adds\nTest Suites: 1 passed\nTests: 1 failed, 4 passed", ("tax › adds",), 4),
        ("not ok 3 - adds\nnot ok 4 - later # TODO", ("adds",), None),
        ("ERROR could not connect\nERROR    root:a.py:3 oops", (), None),
    ],
)
def test_failures_are_read_by_name(output, failures, passed):
    run = read_run(1, "", output)
    assert (run.failures, run.passed) == (failures, passed)


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ((1, A), (0, ""), "passed"),
        ((0, ""), (1, "it broke"), "failed"),
        ((1, A), (1, A + B), "failed"),
        ((1, A), (None, A), "failed"),
        ((1, A + B), (1, A), "failing_before"),
        ((1, "it broke"), (1, A), "unclear"),
        ((1, A), (1, "it broke"), "unclear"),
        ((1, A), (139, A), "unclear"),
        ((1, A), (1, f"{A}2 failed in 1s"), "unclear"),
        ((1, A), (1, f"{A}!!! stopping after 1 failures !!!"), "unclear"),
        ((None, A), (None, A), "unclear"),
    ],
)
def test_a_failure_is_called_old_only_on_evidence(before, after, verdict):
    runs = (read_run(code, "", output) for code, output in (before, after))
    assert compare("test", *runs, "").verdict == verdict


@pytest.mark.parametrize(
    ("path", "old", "new", "found"),
    [
        ("db.py", TABLE, TABLE.replace("5", "6"), False),
        ("db.py", TABLE, TABLE.replace("b int", "b text"), True),
        ("db.py", TABLE, "", True),
        ("db.py", "", "run('drop  table a')", True),
        ("models.py", "a = Column(Integer)", "a = Column(String)", True),
        ("migrations/1.py", "a", "b", True),
        ("notes.md", "", "DROP TABLE a", False),
    ],
)
def test_a_schema_change_is_found_in_what_the_diff_touches(path, old, new, found):
    assert bool(signs.schema_signs({path: Texts(old, new)})) == found


@pytest.mark.parametrize(
    ("texts", "found"),
    [
        ({"tests/a.py": ("import a\nassert a", "import a, b\nassert a\nassert b")}, ()),
        ({"test_a.py": ("assert a", "pass"), "test_b.py": ("", "assert a")}, ()),
        ({"latest.py": ("assert a", "")}, ()),
        ({"test_a.py": ("assert a == 1", "assert a")}, ("test_a.py",)),
        ({"src/a.test.ts": ("expect(a)", "")}, ("src/a.test.ts",)),
        ({"test_a.py": ("def test_a():", "@pytest.mark.skip\ndef test_a():")}, ("test_a.py",)),
    ],
)
def test_a_test_that_is_changed_deleted_or_skipped_is_found(texts, found):
    assert signs.weakened_tests({path: Texts(*each) for path, each in texts.items()}) == found


def test_files_that_steer_the_tests_or_ci_or_no_longer_parse_are_found():
    texts = dict.fromkeys(["a/conftest.py", "check", "setup.cfg", ".gitlab-ci.yml"], Texts("", "x = 1"))
    texts |= {
        "pyproject.toml": Texts("", 'addopts = "-k a"'),
        "a.py": Texts("1", "("),
        "b.json": Texts("{", "["),
    }
    assert signs.test_settings(texts, "./check -q") == ("a/conftest.py", "check", "pyproject.toml")
    assert signs.ci_files(texts) == (".gitlab-ci.yml",)
    assert [each.partition(":")[0] for each in signs.unparsed(texts)] == ["a.py"]


@pytest.mark.parametrize(
    "message", ["A\n\n--- a/b\n+++ b/b", "A\n\ndiff --git a b", "A\n\nFrom: me", "A\rB", "A" * 101]
)
def test_a_commit_message_cannot_pass_for_part_of_the_patch(message):
    with pytest.raises(ValueError, match="commit_message"):
        CodeChange("Done.", message, "unchanged", "Look.", [])


async def test_the_patch_makes_the_very_commit_whatever_the_files_are():
    contents = {
        "a": b"1\r\n2",
        "moved": b"m\n" * 9,
        "bin": b"\0\1",
        "d": b"",
        ".gitattributes": b"* text ident\n",
    }
    before = {path: File.of(PLAIN, content) for path, content in contents.items()}
    changes = {
        "a": File.of(EXECUTABLE, b"1\r\n3 \r\n$Id: x $"),
        "bin": File.of(PLAIN, b"\0\2"),
        "d": None,
        'd/稅 "率"': File.of(PLAIN, b""),
        "link": File.of(LINK, b"a"),
        "moved": None,
        "to": before["moved"],
    }
    async with scratch_repository() as folder:
        commit = push.commit_of(await write_commit(folder, Commit(), before), " 稅 \nWhy", 1_700_000_000)
        made, diff = commit.id(changed(before, changes)), await patch_of(before, changes)
        assert await push._apply(folder, commit, patches.mailed(commit, made, diff)) == made
    first, *_ = await patches.changed_files(before, changes, diff)
    assert (first.added, first.removed) == (2, 1)
    [packed] = patches.files_to_attach(changes, made).values()
    assert zipfile.ZipFile(io.BytesIO(packed)).namelist() == [path for path in changes if changes[path]]


def test_a_long_diff_hides_no_small_one():
    small = b"diff --git a/b b/b\n+the fix\n"
    shown, is_cut = patches.readable(b"diff --git a/a b/a\n" + b"+x\n" * 20_000 + small)
    assert is_cut and shown.endswith(small.decode()) and len(shown) < patches.READ_CHARACTERS + 100


@pytest.mark.parametrize(("code", "limit"), [(0, None), (1, None), *((None, it) for it in get_args(Limit))])
def test_how_a_run_of_the_tests_ended_is_told_in_his_language(code, limit):
    stored, words = SandboxResult(code, "", limit, 1).ending, default_company().words
    assert not re.search("[a-z]", card.how_it_ended(stored, words))
