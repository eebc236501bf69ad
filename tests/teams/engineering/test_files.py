"""Reading and changing a repository's files, and what git makes of the result."""

import asyncio
import io
import os
import time
import zipfile
from pathlib import Path

import msgspec
import pytest
import uvloop

from kingclaw.errors import BadInput
from kingclaw.platform.settings import Settings
from kingclaw.teams.engineering.settings import Repository
from kingclaw.teams.engineering.workspace import browsing, disk, folders, snapshot
from kingclaw.teams.engineering.workspace.commits import Commit, patch_of, write_commit
from kingclaw.teams.engineering.workspace.editing import check_changes
from kingclaw.teams.engineering.workspace.events import Base
from kingclaw.teams.engineering.workspace.fetching import fetch_branch, read_tree
from kingclaw.teams.engineering.workspace.git import Remote, scratch_repository
from kingclaw.teams.engineering.workspace.git import git as safe_git
from kingclaw.teams.engineering.workspace.state import Workspace
from kingclaw.teams.engineering.workspace.text import decode, relative
from kingclaw.teams.engineering.workspace.tree import EXECUTABLE, LINK, PLAIN, SUBMODULE, File, changed
from kingclaw.teams.engineering.workspace.zips import read_zip
from tests.support.repositories import commit, git, zipped


def plain(content):
    return File.of(PLAIN, content if isinstance(content, bytes) else content.encode())


TREE = {
    "src/tax.py": plain("def tax(n):\n    return n * 5\n\n\ndef fee(n):\n    return n * 5\n"),
    "logo.png": plain(b"\x89PNG\0"),
    "out": File.of(LINK, b"../elsewhere"),
    "vendor": File(SUBMODULE, b"", "a" * 40),
    "keys.py": File(PLAIN, b"KEY = '[secret removed]'", "b" * 40),
}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a\nb\nc", b"a\nx\ny\nc"),
        (b"a\r\nb\r\nc\r\n", b"a\r\nx\r\ny\r\nc\r\n"),
        (b"0\n1\n2\na\r\nb\r\n", b"0\n1\n2\na\r\nx\r\ny\r\n"),
        (b"\xef\xbb\xbfa\nb\n", b"\xef\xbb\xbfa\nx\ny\n"),
        ("稅\na\nb\n".encode("cp950"), "稅\na\nx\ny\n".encode("cp950")),
        ("a\r\nb\r\n".encode("utf-16"), "a\r\nx\r\ny\r\n".encode("utf-16")),
    ],
)
def test_an_edit_keeps_the_line_ends_and_the_encoding(before, after):
    assert decode(plain(before)).replaced("a\nb", "a\nx\ny", False)[0] == after


def test_an_edit_that_does_not_fit_says_what_would():
    text = decode(TREE["src/tax.py"])
    with pytest.raises(BadInput, match="2 places, at lines 2, 6"):
        text.replaced("n * 5", r"n \1", False)
    with pytest.raises(BadInput, match=r"from line 5:\ndef fee\(n\):\n    return"):
        text.replaced("def fee(n):\n\tretur", "", False)
    assert text.replaced("n * 5", r"n \1", True)[0].count(rb"n \1") == 2


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("../x", "must be relative"),
        ("/x", "must be relative"),
        ("/work/../x", "must be relative"),
        ("", "path must have"),
        (".git/config", "no .git"),
        ("a/.GiT./hooks/x", "no .git"),
        ("a/.g\u200cit/x", "no .git"),
        ("a\\b", "with / between"),
        ("out/x", "not followed"),
        ("vendor/x", "submodule"),
        ("vendor", "submodule"),
        ("src", "is a folder"),
        ("src/Tax.py", "same name"),
        ("keys.py", "blanked"),
    ],
)
def test_where_nothing_can_be_written(path, said):
    with pytest.raises(BadInput, match=said):
        check_changes(Workspace(Base("shop", "", ""), TREE, {}), {relative(path): plain("x")})


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("out", "not followed"),
        ("out/x", "not followed"),
        ("logo.png", "binary"),
        ("tax.py", "mean src/tax.py"),
    ],
)
def test_what_cannot_be_read_says_why(path, said):
    with pytest.raises(BadInput, match=said):
        browsing.read(TREE, path, 1, None)


def test_answers_are_short_and_say_what_they_leave_out():
    tree = {f"a/{n}/b.py": plain("x = f(1)\n" * 300) for n in range(300)} | TREE
    assert browsing.list_folder(tree, "").splitlines()[:2] == ["a/ (300 files)", "keys.py"]
    assert browsing.list_folder(tree, "**/tax.*") == "src/tax.py"
    assert browsing.read(tree, relative("/work/a/1/b.py"), 11, None)["lines"] == "11-210 of 300"
    assert browsing.search(tree, "^def", "*.py") == {
        "matches": 2,
        "text": "src/tax.py\n1: def tax(n):\n5: def fee(n):",
    }
    found = browsing.search(tree, "f(", "a/1")
    assert (found["matches"], found["text"].count("\n")) == (300, 50) and "a/1/b.py (300)" in found["more"]


def test_a_search_that_would_never_end_is_stopped(monkeypatch):
    monkeypatch.setattr(browsing, "SEARCH_SECONDS", 0.05)
    for pattern in ("(a|aa)+$", "((a{999}){999}){999}"):
        with pytest.raises(BadInput, match="pattern"):
            browsing.search({"a": plain("a" * 90 + "!")}, pattern, "")


async def test_the_commit_and_the_patch_are_what_git_itself_makes(tmp_path):
    files = {
        "a.b": "1\r\n",
        "a/b": "2\n",
        "a0": b"\0\1",
        '說 "明".txt': "3",
        "run": "#!/bin/sh\n",
        "l": Path("a"),
    }
    commit(shop := tmp_path / "shop", files | {".gitattributes": "a0 export-ignore\n"})
    git(shop, "update-index", "--add", "--cacheinfo", f"160000,{'a' * 40},vendor")
    git(shop, "commit", "-qm", "Add a submodule")
    changes = {"a/b": None, "a": plain("3"), "a.b": plain("2\r\n"), "a0": plain(b"\0\2"), "l": None}
    changes |= {"run": plain("#!/bin/sh\n"), "新/x": File.of(EXECUTABLE, b"")}
    async with scratch_repository() as folder:
        base = await fetch_branch(folder, Remote(str(shop)), "main")
        tree, made = await read_tree(folder, base), Commit(base, "修正\n")
        assert await write_commit(folder, made, changes) == made.id(changed(tree, changes))
        expected = git(folder, "rev-parse", "work^{tree}")
    git(shop, "apply", "--cached", stdin=await patch_of(tree, changes))
    assert git(shop, "write-tree") == expected


def test_git_may_end_before_it_has_read_its_input(tmp_path):
    async def each_at_once():
        return await asyncio.gather(*(safe_git(tmp_path, "version", stdin=b"x") for _ in range(20)))

    assert all(said.startswith(b"git version") for said in uvloop.run(each_at_once()))


def _unflagged(name, encoding):
    """A zip whose one name is in this encoding, and does not say so."""
    raw = name.encode(encoding)
    return zipped({"x" * len(raw): "1"}).replace(b"x" * len(raw), raw)


def _with_mode(name, mode):
    member = zipfile.ZipInfo(name)
    member.external_attr = mode << 16
    return member


def test_a_zip_is_read_as_github_windows_and_macos_make_it():
    github = {
        "shop-main/": "",
        _with_mode("shop-main/run", 0o100755): "",
        _with_mode("shop-main/l", 0o120777): "run",
    }
    assert {path: file.mode for path, file in read_zip(zipped(github)).items()} == {
        "run": EXECUTABLE,
        "l": LINK,
    }
    litter = [
        "__MACOSX/shop/._a.py",
        ".DS_Store",
        "shop/.git/config",
        "shop/env/pyvenv.cfg",
        "shop/env/lib/b.py",
    ]
    assert [*read_zip(zipped(dict.fromkeys(["shop/src/a.py", *litter], "")))] == ["src/a.py"]
    assert [*read_zip(zipped({".git/HEAD": "", "src/a.py": ""}))] == ["src/a.py"]
    assert [*read_zip(_unflagged("商店\\功能\\許.py", "cp950"))] == ["功能/許.py"]
    assert [*read_zip(_unflagged("商店/說明.md", "utf-8"))] == ["說明.md"]


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (b"PK", "bad_zip"),
        (zipped({"a/.DS_Store": ""}), "empty_zip"),
        (zipped({"../a": ""}), "bad_path"),
        (zipped({"/a": ""}), "bad_path"),
        (zipped({"a": "", ".GIT/config": ""}), "bad_path"),
        (zipped({_with_mode("a", 0o120777): "..", "a/b": ""}), "bad_path"),
    ],
    ids=range(6),
)
async def test_a_zip_that_cannot_be_used_is_refused_before_anything_is_stored(content, why):
    with pytest.raises(snapshot.Unfit, match=why):
        await snapshot.store_snapshot(None, read_zip(content))


def test_a_zip_that_swells_is_not_unpacked(monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_BYTES", 1000)
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a", bytes(1001))
    with pytest.raises(snapshot.Unfit, match="too_large"):
        read_zip(packed.getvalue())


@pytest.mark.parametrize(
    "keys",
    [
        *(
            {"source": each}
            for each in ("git@host.invalid:a.git", "https://a:b@host.invalid/a", "ext::sh", "-x", "a")
        ),
        *({"branch": each} for each in ("-x", "a:b", "a..b", "a*", "a/")),
    ],
)
def test_a_source_or_branch_that_git_would_read_as_something_else_is_refused(keys):
    with pytest.raises(msgspec.ValidationError, match=next(iter(keys))):
        msgspec.convert(keys, Repository)


def test_no_link_that_a_command_left_is_followed(tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "a").write_text("his")
    (work := tmp_path / "work").mkdir()
    for name, target in {"src": outside, "b": outside / "a", "c": outside / "a", "d": outside}.items():
        (work / name).symlink_to(target)
    os.mkfifo(work / "pipe")
    disk.write_files(work, {"src/a": plain("new"), "b": plain("new")})
    listed = disk.listing(work)
    read = {path: file.content for path in listed if (file := disk.read_file(work, path, listed, 100))}
    assert read == {"src/a": b"new", "b": b"new"}
    disk.remove(work)
    assert (outside / "a").read_text() == "his" and not work.exists()


async def test_copies_go_when_they_are_old_or_left_by_a_crash_but_not_while_in_use(tmp_path):
    settings, root = Settings({"KINGCLAW_HOME": str(tmp_path)}), tmp_path / "workspaces"
    for name, hours in {"old": 25, "1": 1, "2": 2, "3": 3, "4": 4, "fifth": 5}.items():
        (root / name).mkdir(parents=True)
        (root / name / folders.READY).touch()
        os.utime(root / name / folders.READY, (time.time() - hours * 3600,) * 2)
    (root / "crashed/work").mkdir(parents=True)
    async with folders.holding(root / "busy"):
        folders.sweep(settings)
        assert (root / "busy").exists()
    assert sorted(each.name for each in root.iterdir()) == ["1", "2", "3", "4"]
