"""What a command can reach. Each refusal has a control, in which the same line does reach it."""

import os
import socket
import tempfile
from pathlib import Path

import pytest

from kingclaw.errors import BadInput
from kingclaw.local.sandbox import toolchain
from tests.local.sandbox.box import SECRET

pytestmark = pytest.mark.slow


def connecting(family, address):
    code = f"import socket; socket.socket(socket.{family}).connect({address!r}); print('reached')"
    return f'python3 -I -S -c "{code}" 2>/dev/null'


async def test_a_command_works_in_its_folder_with_input_and_the_toolchain(box):
    (box.folder / "given.txt").write_text("given\n")
    result = await box.run(
        "pwd; cat given.txt - >made.txt; python3 -c 'print(6 * 7)' >&2; exit 3", stdin=b"in"
    )
    assert (result.output, result.ending) == ("/work\n42\n", "exit code 3")
    assert (box.folder / "made.txt").read_text() == "given\nin"
    assert (await box.run("no-such-program")).code == 127


async def test_it_cannot_read_the_home_even_through_a_link(box):
    (box.folder / "link").symlink_to(box.home)
    for line in (f"cat {box.home}/notes.txt", "cat link/notes.txt", "cat ../home/notes.txt"):
        assert box.outside(line) == SECRET
        assert "No such file" in (await box.run(line)).output


async def test_it_has_none_of_our_variables_and_sees_none_of_our_processes(box, monkeypatch):
    monkeypatch.setenv("SOME_KEY", SECRET)
    box.environ["SOME_KEY"] = SECRET
    line = "env; cat /proc/[0-9]*/environ 2>/dev/null"
    assert SECRET in box.outside("env")
    seen = (await box.run(line, variables={"GIVEN": "yes"})).output
    assert "GIVEN=yes" in seen
    assert SECRET not in seen
    assert (await box.run("echo /proc/[0-9]*")).output == "/proc/1 /proc/2\n"


async def test_it_writes_nowhere_but_in_its_folders(box):
    tools, skill, outside, more = (box.root / name for name in ("tools", "skill", "outside", "more"))
    for folder in (tools, skill, outside, more):
        folder.mkdir()
        folder.chmod(0o777)  # so that only the sandbox is in the way
    (box.folder / "link").symlink_to(outside)
    box.config["toolchain"] = [str(tools)]

    def writing(*places):
        return "; ".join(f"touch {place}/new 2>/dev/null && echo {place}" for place in places)

    line = writing(".", "/more", "/tmp", "link", outside, tools, "/skill", "/", "/dev", "/etc")
    result = await box.run(line, read_only={"/skill": skill}, writable={"/more": more})
    assert result.output.split() == [".", "/more", "/tmp"]
    assert {*box.root.rglob("new")} == {box.folder / "new", more / "new"}
    assert (await box.run("ls /tmp/new")).code != 0
    assert len(box.outside(writing("link", outside, tools, skill)).split()) == 4


async def test_only_a_command_with_the_network_reaches_a_loopback_listener(box):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        line = connecting("AF_INET", listener.getsockname())
        assert (await box.run(line)).output == ""
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
        assert (await box.run(line, network=True)).output == "reached\n"
        listener.accept()[0].close()


async def test_what_is_private_stays_hidden_under_a_toolchain_path(box, monkeypatch):
    with tempfile.TemporaryDirectory() as name, socket.socket(socket.AF_UNIX) as listener:
        (tools := Path(name)).chmod(0o755)  # a short path, as a socket needs
        await box.why_not()  # bubblewrap is found before the cache moves
        box.move_home(tools / "var/home")
        monkeypatch.setenv("KINGCLAW_CACHE", str(tools / "cache"))
        monkeypatch.setenv("HOME", str(tools / "user"))
        assert (toolchain.CHECKOUT / "pyproject.toml").exists()
        monkeypatch.setattr(toolchain, "CHECKOUT", tools / "checkout")
        private = ["cache/a", "user/.ssh/key", "checkout/pyproject.toml", "app/.env", "disk/a", "closed/.env"]
        monkeypatch.setattr(toolchain, "_NOT_TOOLS", [*toolchain._NOT_TOOLS, tools / "etc"])
        private += ["etc/mail.conf", "node/etc/npmrc"]
        for file in [*private, "app/public", "user/.cargo/public"]:
            (tools / file).parent.mkdir(parents=True, exist_ok=True)
            (tools / file).write_text(SECRET)
        (tools / "closed").chmod(0o700)
        (box.home / "data").symlink_to(tools / "disk")
        listener.bind(name := str(tools / "app/server"))
        listener.listen()
        Path(name).chmod(0o777)
        box.config["toolchain"] = [str(tools), str(tools / "user/.cargo")]

        line = f"cd {tools}; grep -rls {SECRET} * | sort; touch cache/b 2>/dev/null && echo wrote; "
        line += connecting("AF_UNIX", name)
        assert (await box.run(line)).output.split() == ["app/public", "user/.cargo/public"]
        assert {*box.outside(line).split()} > {*private, "var/home/notes.txt", "wrote", "reached"}


async def test_what_he_names_for_an_index_goes_only_with_the_network_and_is_blanked(box, monkeypatch):
    monkeypatch.setenv("HOME", str(user := box.root / "user"))
    user.mkdir()
    (user / ".npmrc").write_text("registry=mine\n")
    (user / ".npmrc").chmod(0o600)
    box.environ["PIP_INDEX_URL"] = "https://me:index-password@index.invalid/simple"
    box.config |= {"network_variables": ["PIP_INDEX_URL"], "network_files": ["~/.npmrc"]}
    line = "echo ${#PIP_INDEX_URL} $PIP_INDEX_URL; cat ~/.npmrc 2>/dev/null"
    assert (await box.run(line, network=True)).output == "46 $PIP_INDEX_URL\nregistry=mine\n"
    assert (await box.run(line)).output == "0\n"
    await box.run("echo $PIP_INDEX_URL >lock", network=True)
    assert (await box.run("cat lock")).output == "$PIP_INDEX_URL\n"
    moved = await box.run("cat ~/.npmrc", network=True, variables={"HOME": "/work"})
    assert (moved.output, (box.folder / ".npmrc").read_text()) == ("registry=mine\n", "")
    assert (user / ".npmrc").stat().st_uid == os.geteuid()
    resolver = (await box.run("cat /etc/hosts; ls /etc/ssl/certs | wc -l", network=True)).output
    assert resolver == box.outside("cat /etc/hosts; ls /etc/ssl/certs | wc -l")


async def test_it_has_no_privileges_on_the_host_and_can_gain_none(box):
    result = await box.run("touch mine; grep -E 'CapEff|NoNewPrivs' /proc/self/status; unshare --user true")
    assert result.output.split()[:4] == ["CapEff:", "0" * 16, "NoNewPrivs:", "1"]
    assert result.code == 1
    assert (box.folder / "mine").stat().st_uid != 0


async def test_a_private_folder_is_readable_where_it_is_given_and_a_link_in_it_changes_nothing(box):
    (skill := box.root / "skill").mkdir(mode=0o700)
    (skill / "go").write_text("#!/bin/sh\necho went")
    (skill / "go").chmod(0o700)
    for folder in (skill, box.folder):
        (folder / "link").symlink_to(box.home)
    assert (await box.run("go", read_only={"/work/skill": skill}, path=["/work/skill"])).output == "went\n"
    assert {path.stat().st_uid for path in (box.home, box.home / "notes.txt")} == {os.geteuid()}


async def test_what_would_open_the_sandbox_is_refused(box):
    (box.folder / "link").symlink_to(box.root / "elsewhere")
    (skill := box.root / "skill").mkdir()
    for options, message in [
        ({"read_only": {"/all": box.root}}, "since it would see"),
        ({"read_only": {"/work/link/skill": skill}}, "is a link"),
        ({"writable": {"/more": box.folder / "link"}}, "is a link"),
        ({"read_only": {"/work/../usr": skill}}, "no place for a folder"),
        ({"variables": {"A": "b\0--share-net"}}, "one line"),
        ({"variables": {"A=b": "c"}}, "plain name"),
        ({"path": ["\0"]}, "not text"),
    ]:
        with pytest.raises(BadInput, match=message):
            await box.run("true", **options)
