"""`kingclaw setup`, answered as he would, and the first run."""

import asyncio
import signal
import sys
from pathlib import Path

import pytest
from aiohttp import web

from kingclaw.platform import secrets_file
from kingclaw.platform.accounts import ACCOUNTS
from kingclaw.platform.settings import Settings, overridden, with_saved
from tests.support.discord import FakeDiscord
from tests.support.model import call, say
from tests.support.supervisors import StandIns

CHINESE, ENGLISH = "1", "2"
OPENAI, ANTHROPIC, COMPATIBLE, NO_MODEL = "1234"
ENTER = ""
HERE, THERE = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"  # never called
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these read systemd's units")


@pytest.fixture
async def fake():
    async with FakeDiscord().serving() as fake:
        yield fake


@pytest.fixture
def system(tmp_path):
    return StandIns(tmp_path)


@pytest.fixture
def environ(environ, system, fake, model):
    """Nothing is set for the model or Discord, but where they are."""
    del environ["KINGCLAW_MODEL"], environ["OPENAI_BASE_URL"]
    model.always(None, call("ping"))
    return environ | system.environ | {"DISCORD_API_URL": fake.url}


@pytest.fixture
def home(environ):
    return Path(environ["KINGCLAW_HOME"])


def lines(*answers):
    return "".join(f"{answer}\n" for answer in answers)


async def answer(process, question, *answers):
    """Returns what was printed up to the question."""
    printed = await asyncio.wait_for(process.stdout.readuntil(question.encode()), 60)
    process.stdin.write(lines(*answers).encode())
    return printed.decode()


async def test_from_nothing_to_a_first_reply_in_discord(
    kingclaw, environ, own_servers, model, fake, system, home
):
    answers = [CHINESE, COMPATIBLE, model.url, "sk-his-key", "scripted", ENTER, fake.token, ENTER, ENTER]
    ran = await kingclaw("setup", stdin=lines(*answers))
    assert ran.code == 0 and "董事長是 @chairman 嗎" in ran.out and "11 個頻道" in ran.out, ran
    assert [secret for secret in ("sk-his-key", fake.token) if secret in ran.out + ran.err] == []
    assert (home / "secrets.env").stat().st_mode & 0o777 == 0o600

    # As systemd would: the units' own commands, and no variable but theirs.
    for name in ("kingclaw-backup", "kingclaw"):
        kingclaw.program, variables = system.unit(name)
        kingclaw.environ = variables | {"HOME": str(system.home)}
        await kingclaw.serve()
    model.script("ceo", say("董事長好。"))
    await fake.chairman.say("dashboard", "你好")
    await fake.post("dashboard", "董事長好。")
    assert model.by("ceo")[0].headers["Authorization"] == "Bearer sk-his-key"


async def test_run_again_it_keeps_everything_and_restarts_only_for_a_change(
    kingclaw, model, fake, system, home
):
    first = [ENGLISH, COMPATIBLE, model.url, "sk-1", "scripted", ENTER, fake.token, ENTER, ENTER]
    await kingclaw.text("setup", stdin=lines(*first))
    saved, channels = secrets_file.read(home), [*fake.channels]

    def restarts():
        return sum("restart" in each for each in system.calls)

    assert "The service is installed" in await kingclaw.text("setup", stdin=lines(*[ENTER] * 5))
    assert (secrets_file.read(home), [*fake.channels], restarts()) == (saved, channels, 1)
    await kingclaw.text("setup", stdin=lines(ENTER, "n", ENTER, ENTER, "sk-2", ENTER, "n"))
    assert (secrets_file.read(home), restarts()) == (saved | {"OPENAI_API_KEY": "sk-2"}, 2)


async def test_a_refused_key_is_asked_for_again_and_never_saved(kingclaw, environ, model, home):
    environ["OPENAI_BASE_URL"] = model.url
    refusal = {"error": {"message": "Incorrect API key provided: sk-wrong-key"}}
    model.script(None, *(web.json_response(refusal, status=401) for _ in range(2)))
    ran = await kingclaw("setup", stdin=lines(CHINESE, OPENAI, "y", "sk-wrong-key", ENTER))
    assert (ran.code, secrets_file.read(home)) == (1, {}) and "no answer came" in ran.err
    assert "金鑰被拒絕了" in ran.out and "sk-wrong-key" not in ran.out
    answers = [CHINESE, "9", "１", "y", "sk-wrong-key", ENTER, OPENAI, "y", " sk-right ", ENTER, "不要", "n"]
    assert "kingclaw up" in await kingclaw.text("setup", stdin=lines(*answers))
    saved = {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "sk-right", "KINGCLAW_MODEL": "gpt-5.6-luna"}
    assert secrets_file.read(home) == saved


async def test_he_can_change_to_anthropic_and_back(kingclaw, environ, model, home):
    environ["ANTHROPIC_BASE_URL"] = model.url.removesuffix("/v1")
    secrets_file.save(home, {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "sk-1", "KINGCLAW_MODEL": "old"})
    await kingclaw.text("setup", stdin=lines(ENGLISH, "n", ANTHROPIC, "y", "sk-ant-1", ENTER, "n", "n"))
    await kingclaw.text("doctor")
    await kingclaw.text("setup", stdin=lines(ENTER, "n", COMPATIBLE, ENTER, ENTER, "old", "n", "n"))
    calls = [(each.api, each.body["model"], "sk-ant-1" in str(each.headers)) for each in model.requests]
    old, claude = ("chat", "old", False), ("anthropic", "claude-haiku-4-5", True)
    assert calls == [old, claude, claude, claude, old]


@pytest.mark.parametrize("key", ["sk-other", ENTER])
async def test_an_exported_key_never_reaches_the_server_that_he_saved(kingclaw, environ, model, home, key):
    environ["OPENAI_API_KEY"] = "sk-for-openai"
    printed = await kingclaw.text(
        "setup", stdin=lines(ENGLISH, COMPATIBLE, model.url, key, "local", "n", "y")
    )
    await kingclaw.text("doctor")
    assert "OPENAI_API_KEY is not used" in printed and "unset" not in printed
    assert len(model.requests) == 2 and key in model.requests[-1].headers.get("Authorization", "")
    assert "sk-for-openai" not in str([secrets_file.read(home), [each.headers for each in model.requests]])


@pytest.mark.parametrize("account", ACCOUNTS, ids=lambda account: account.key_variable)
@pytest.mark.parametrize(
    ("saved", "exported", "used", "named"),
    [
        ((HERE, "saved"), (None, "exported"), (HERE, "saved"), ()),
        ((HERE, None), (None, "exported"), (HERE, None), ()),
        ((HERE, "saved"), (THERE, None), (THERE, None), (0,)),
        ((None, "saved"), (THERE, None), (THERE, None), (0,)),
        ((HERE, "saved"), (THERE, "exported"), (THERE, "exported"), (0, 1)),
        ((HERE, "saved"), (HERE, None), (HERE, "saved"), ()),
        ((HERE, "saved"), (HERE, "exported"), (HERE, "exported"), (1,)),
        ((None, "saved"), (" ", "exported"), (None, "exported"), (1,)),
        ((None, None), (THERE, "exported"), (THERE, "exported"), ()),
    ],
)
def test_an_address_and_its_key_come_from_one_source(tmp_path, account, saved, exported, used, named):
    secrets_file.save(tmp_path, dict(zip(account.variables, saved, strict=True)))
    given = {name: value for name, value in zip(account.variables, exported, strict=True) if value}
    settings = Settings(with_saved({"KINGCLAW_HOME": str(tmp_path), **given}))
    assert tuple(map(settings.get, account.variables)) == used
    assert overridden(settings) == [account.variables[each] for each in named]


@pytest.mark.parametrize(
    ("saved", "exported"),
    [
        ({"OPENAI_BASE_URL": HERE}, {"OPENAI_API_KEY": "sk-1"}),
        ({"OPENAI_API_KEY": "sk-1"}, {"OPENAI_BASE_URL": HERE}),
    ],
)
async def test_the_service_is_not_given_half_of_another_pair(kingclaw, environ, home, saved, exported):
    secrets_file.save(home, saved | {"KINGCLAW_MODEL": "local"})
    environ |= exported
    await kingclaw.text("service", "install")
    assert not exported.keys() & secrets_file.read(home).keys()


async def test_a_key_for_openai_is_not_sent_to_an_exported_address_unless_he_says(kingclaw, environ, model):
    environ["OPENAI_BASE_URL"] = model.url
    # An empty key ends the check before any call.
    ran = await kingclaw("setup", stdin=lines(ENGLISH, OPENAI, ENTER, ENTER, ENTER))
    assert "OPENAI_BASE_URL points to 127.0.0.1" in ran.out and "needs a key" in ran.out
    assert model.requests == []


@pytest.mark.parametrize("chooses", [True, False])
async def test_a_service_with_half_a_model_leads_back_to_the_model(kingclaw, environ, model, system, chooses):
    environ |= {"OPENAI_API_KEY": "sk-lying-about", "OPENAI_BASE_URL": model.url}
    second = [COMPATIBLE, ENTER, ENTER, "scripted"] if chooses else [NO_MODEL]
    printed = await kingclaw.text("setup", stdin=lines(ENGLISH, NO_MODEL, "n", ENTER, *second))
    assert printed.count("1. The model") == 2 and ("was not installed" in printed) != chooses
    assert any("restart" in each for each in system.calls) == chooses


async def test_he_is_led_past_each_thing_that_discord_lacks(kingclaw, fake, system, home):
    system.program("systemctl", "exit 1")
    fake.content_intent = False
    fake.remove_guild(fake.guild)
    process = await kingclaw.start("setup")
    await answer(process, "Language", ENGLISH, NO_MODEL, ENTER, "an-old-token")
    await answer(process, "That token does not work", ENTER, fake.token)
    await answer(process, "cannot read your messages")
    fake.content_intent = True
    await answer(process, "Check again", ENTER)
    assert f"client_id={fake.bot.id}" in await answer(process, "Check again")
    fake.add_guild("Friends")
    fake.guild = fake.add_guild("Mine")
    fake.revoke("manage_channels")
    process.stdin.write(b"\n")
    await answer(process, "2. Mine", "2")
    await answer(process, "Is that @chairman", "n", "@stranger")
    await answer(process, "not a name", fake.bot.id)
    await answer(process, "No person in Mine", f"{fake.chairman.id}, {fake.stranger.id}")
    await answer(process, "Is that @chairman, @stranger", "y")
    await answer(process, "lacks Manage Channels")
    assert "DISCORD_TOKEN" not in secrets_file.read(home)
    fake.grant("manage_channels")
    await answer(process, "Check again", ENTER)
    await answer(process, "No service can be installed")
    assert await process.wait() == 0
    saved = secrets_file.read(home)
    assert saved["DISCORD_GUILD_ID"] == str(fake.guild.id) and fake.channel("approvals").guild is fake.guild
    assert saved["DISCORD_CHAIRMAN_IDS"] == f"{fake.chairman.id},{fake.stranger.id}"


async def test_ctrl_c_ends_a_question_and_what_was_checked_is_kept(kingclaw, model, home):
    process = await kingclaw.start("setup", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    await answer(process, "Language", ENGLISH, COMPATIBLE, model.url, "sk-1", "scripted")
    await answer(process, "from Discord?")
    process.send_signal(signal.SIGINT)
    process.stdin.close()  # a signal that comes just before Python begins to read is seen only after the read
    assert await asyncio.wait_for(process.wait(), 30) == 130
    assert secrets_file.read(home)["OPENAI_API_KEY"] == "sk-1"


async def test_doctor_warns_of_an_open_file_and_of_an_override(kingclaw, environ, home):
    secrets_file.save(home, {"KINGCLAW_LOG_LEVEL": "error"})
    (home / "secrets.env").chmod(0o644)
    environ["KINGCLAW_LOG_LEVEL"] = "warning"
    checks = (await kingclaw.json("doctor", "--offline"))["checks"]
    mode, override = (check["detail"] for check in checks if check["name"] == "settings")
    assert "chmod 600" in mode and "overrides KINGCLAW_LOG_LEVEL" in override


async def test_with_only_a_key_the_first_run_is_free_and_says_how_to_go_on(kingclaw, environ, model):
    environ |= {"OPENAI_API_KEY": "sk-lying-about", "OPENAI_BASE_URL": model.url, "KINGCLAW_COMMAND": "./run"}
    assert "`./run setup`" in (await kingclaw("run", "quant", "--sample")).err
    kingclaw.program = [sys.executable, "-m", "kingclaw.cli.first_run"]
    *_, unused, advice, console = (await kingclaw.text("run", "quant", "--sample")).splitlines()
    assert ("OPENAI_API_KEY" in unused, "`./run setup`" in advice, model.requests) == (True, True, [])
    assert "`./run console open`" in console


async def test_doctor_says_that_an_exported_key_is_set_aside(kingclaw, environ, home, model):
    secrets_file.save(
        home, {"KINGCLAW_MODEL": "m", "OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "the-servers-own"}
    )
    environ["OPENAI_API_KEY"] = "his-other-one"
    checks = (await kingclaw.json("doctor", "--offline"))["checks"]
    assert any("the exported OPENAI_API_KEY is not used" in check["detail"] for check in checks)
