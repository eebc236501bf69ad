import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kingclaw.errors import BadInput
from kingclaw.local.commands import run
from kingclaw.platform import secrets_file
from kingclaw.platform.programs import environment
from kingclaw.platform.settings import Settings


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("KINGCLAW_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def test_the_environment_overrides_the_file_unless_it_is_blank(home, monkeypatch):
    secrets_file.save(home, {"OPENAI_API_KEY": "saved", "KINGCLAW_MODEL": "saved", "DISCORD_TOKEN": "saved"})
    monkeypatch.setenv("OPENAI_API_KEY", "exported")
    monkeypatch.setenv("KINGCLAW_MODEL", " ")
    found = [*map(Settings().get, ["OPENAI_API_KEY", "KINGCLAW_MODEL", "DISCORD_TOKEN"])]
    assert found == ["exported", "saved", "saved"]


def test_saving_keeps_his_lines_and_makes_the_file_private(home):
    home.mkdir()
    path = home / "secrets.env"
    path.write_text("# mine\nexport HOOK=a b\nOLD=1\nKEY=1\nKEY=2\nLAST=${HOME}")
    path.chmod(0o644)
    assert secrets_file.is_exposed(home)
    secrets_file.save(home, {"KEY": "3", "OLD": None})
    assert path.read_text() == "# mine\nexport HOOK=a b\nLAST=${HOME}\nKEY='3'\n"
    assert secrets_file.read(home) == {"HOOK": "a b", "LAST": "${HOME}", "KEY": "3"}
    assert (path.stat().st_mode & 0o777, [*home.iterdir()]) == (0o600, [path])


@given(value=st.text("ab'\"\\$#{}= \n密"))
def test_a_value_stays_text(tmp_path_factory, value):
    home = tmp_path_factory.mktemp("home")
    secrets_file.save(home, {"KEY": value, "NEXT": "1"})
    assert secrets_file.read(home) == {"KEY": value, "NEXT": "1"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"A=1\n\n\nsk-hidden\n", "line 4 of"),
        (b"A='sk-hidden\n", "line 1 of"),
        (b"A=sk-hidden\0\n", "line 1 of"),
        ("A=密".encode("big5"), "not UTF-8"),
        (b"KINGCLAW_HOME=/elsewhere\n", "only in the environment"),
    ],
)
def test_a_bad_file_is_named_and_not_quoted(home, content, cause):
    home.mkdir()
    (home / "secrets.env").write_bytes(content)
    with pytest.raises(BadInput, match=cause) as raised:
        Settings()
    assert "sk-hidden" not in str(raised.value)


def test_a_child_gets_no_key_but_one_that_is_named_for_it(home, monkeypatch, tmp_path):
    secrets_file.save(home, {"DISCORD_TOKEN": "sk-saved", "HOOK": "sk-hook"})
    monkeypatch.setenv("OPENAI_API_KEY", "sk-exported")
    monkeypatch.setenv("MIRROR", "the-mirror")
    assert [value for value in environment(["HOOK"], Settings()).values() if "sk-" in value] == ["sk-hook"]
    installer = [sys.executable, "-c", "import os; open('seen', 'w').write(str(os.environ))"]
    with (tmp_path / "lock").open("wb") as lock:
        run(installer, lock=lock, failure="failed", cwd=tmp_path)
    seen = (tmp_path / "seen").read_text()
    assert [text for text in ("the-mirror", "sk-saved", "sk-hook", "sk-exported") if text in seen] == [
        "the-mirror"
    ]
