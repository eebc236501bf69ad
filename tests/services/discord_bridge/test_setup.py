"""From no bot to a running bridge, and each way of getting that wrong."""

import asyncio

import pytest

from kingclaw.errors import BadInput
from kingclaw.platform.settings import Settings
from services.discord_bridge.config import read_config


async def test_the_command_is_safe_to_repeat_and_up_needs_it_first(idle_office, fake, kingclaw):
    early = await kingclaw("up")
    assert early.code and "kingclaw discord setup" in early.err and "ready" not in early.out
    fake.create_channel("errors")
    first = await kingclaw.text("discord", "setup")
    assert f"client_id={fake.bot.id}" in first and first.count("created") == 10
    assert "#errors (every member of the server can read it)" in first
    fake.channel("dashboard").name = "總部"
    channels = [*fake.channels]
    again = await kingclaw.json("discord", "setup")
    assert (again["created"], [*fake.channels], fake.refused) == ([], channels, [])


async def test_with_no_chairman_the_company_refuses_to_start(environ, fake, kingclaw):
    del environ["DISCORD_CHAIRMAN_IDS"]
    ran = await kingclaw("up")
    assert ran.code and "set DISCORD_CHAIRMAN_IDS" in ran.err and fake.requests == []


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DISCORD_TOKEN", ""),
        ("DISCORD_TOKEN", "…"),
        ("DISCORD_CHAIRMAN_IDS", "@boss"),
        ("DISCORD_CHAIRMAN_IDS", " , "),
        ("DISCORD_GUILD_ID", "1,2"),
        ("DISCORD_API_URL", "127.0.0.1"),
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(BadInput, match=name):
        read_config(Settings({"DISCORD_TOKEN": "token", "DISCORD_CHAIRMAN_IDS": "1", name: value}))


async def test_setup_names_each_thing_that_is_missing(bare_desk, fake):
    async def problems():
        return "; ".join((await bare_desk.set_up()).problems)

    fake.content_intent = False
    fake.revoke("manage_channels")
    fake.revoke("attach_files")
    named = await problems()
    assert "Message Content Intent" in named and "lacks Manage Channels, Attach Files in Company" in named
    fake.content_intent = True
    fake.grant("manage_channels")
    fake.grant("attach_files")
    assert await problems() == ""
    fake.revoke("embed_links", "errors")
    fake.revoke("view_channel", "approvals")
    assert (
        await problems() == "the bot lacks View Channel in #approvals; the bot lacks Embed Links in #errors"
    )
    fake.remove_guild(fake.guild)
    assert "open the invite link" in await problems()
    fake.token = "another"
    with pytest.raises(BadInput, match="refused DISCORD_TOKEN"):
        await bare_desk.set_up()


async def test_among_several_servers_one_must_be_chosen(environ, fake, kingclaw):
    other = fake.add_guild("Other")
    ran = await kingclaw("discord", "setup")
    assert ran.code and "DISCORD_GUILD_ID" in ran.err and f"{other.id} (Other)" in ran.err
    environ["DISCORD_GUILD_ID"] = str(other.id)
    assert "Other is ready" in await kingclaw.text("discord", "setup")
    assert (len(fake.channels_of(fake.guild)), len(fake.channels_of(other))) == (1, 17)


@pytest.mark.parametrize(
    ("switch", "value", "advice"),
    [("token", "another", "refused DISCORD_TOKEN"), ("content_intent", False, "Message Content Intent")],
)
async def test_the_bridge_stops_with_advice_when_no_retry_can_help(bare_desk, fake, switch, value, advice):
    await bare_desk.set_up()
    setattr(fake, switch, value)
    await bare_desk.start(wait=False)
    with pytest.raises(BadInput, match=advice):
        await asyncio.wait_for(bare_desk.task, 30)
    assert fake.gateway.identifies == 0


async def test_a_token_that_is_reset_in_mid_run_stops_the_bridge_and_loses_nothing(desk, fake):
    token, fake.token = fake.token, "another"
    await fake.chairman.say("dashboard", "狀態")
    with pytest.raises(BadInput, match="refused DISCORD_TOKEN"):
        await asyncio.wait_for(desk.task, 30)
    fake.token = token
    await desk.restart()
    await desk.post("dashboard", "目前沒有")
    await desk.settle()
    assert len(fake.posts("dashboard", "目前沒有")) == 1


async def test_the_language_and_the_routing_are_settings(bare_desk, fake):
    office = bare_desk.office
    office.configure('language = "en"')
    office.write(
        "channels.toml",
        '[categories.records.channels]\nplans = "Plans"\n[roles]\nstrategy_director = "plans"',
    )
    await office.start()
    await bare_desk.set_up()
    await bare_desk.start()
    card = await bare_desk.packet()
    await fake.chairman.click(card, "Approve")
    await bare_desk.post("decision-log")
    await bare_desk.settle()
    assert fake.layout["📝 Records"] == ["meeting-logs", "decision-log", "plans"] and fake.posts("plans")
    written = "".join(post.text for post in fake.posts()) + str(fake.commands)
    assert [character for character in written if "\u4e00" <= character <= "\u9fff"] == []
