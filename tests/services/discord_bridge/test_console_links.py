"""Links to the console, from Discord."""

import io
import re
import zipfile

import aiohttp
import pytest
from aiohttp import web

from kingclaw.platform.log.backup import write_backup
from kingclaw.platform.sign_ins import list_sign_ins
from services.console.guards import serving
from services.discord_bridge.console_links import asks_for_link

PHONE = "https://desk.example.ts.net"


@pytest.mark.parametrize("text", ["控制台", "「控制台」", "開啟控制台。", "Console", "ｃｏｎｓｏｌｅ link"])
def test_he_asks_in_either_language(text):
    assert asks_for_link(text) and not asks_for_link(f"{text} 是什麼")


async def test_a_link_comes_by_dm_alone_and_is_stored_nowhere_even_if_he_pastes_it(desk, fake, model):
    office = desk.office
    await fake.chairman.say("dashboard", "控制台")
    await desk.post("dashboard", "沒有在執行")
    async with (
        office.servers.connect("web") as link,
        serving(web.Application(), link, office.company, office.settings),
    ):
        await fake.chairman.say("dashboard", "控制台")
        await desk.post("dashboard", "已私訊")
        [sent] = fake.posts(containing="/sign-in/")
        assert sent.channel.recipient is fake.chairman
        [url] = re.findall("<(http.*)>", sent.text)

        await fake.chairman.dm(f"{url} 打不開", reply_to=sent)
        await fake.until(lambda: model.requests)
        database = office.servers.database_url("owner")
        await write_backup(database, saved := io.BytesIO(), {})
        with zipfile.ZipFile(saved) as archive:
            stored = b"".join(map(archive.read, archive.namelist())).decode()
        token = url[-48:]
        assert "打不開" in stored and token not in stored and token.encode().hex() not in stored
        assert token not in str([request.body for request in model.requests])
        async with aiohttp.request("POST", url, allow_redirects=False) as reply:
            assert reply.status == 303
        assert [each.asked_by for each in await list_sign_ins(link.log.database)] == [
            f"discord:{fake.chairman.id}"
        ]

        fake.chairman.accepts_dms = False
        await fake.chairman.say("dashboard", "console")
        await desk.post("dashboard", "無法私訊")
        assert fake.posts(containing="kcsign") == [sent]


async def test_cards_lead_to_their_pages_once_it_has_an_address(idle_desk, environ, fake, console):
    environ["KINGCLAW_CONSOLE_URL"] = PHONE
    await idle_desk.start()
    card = await idle_desk.packet()
    [approval] = await idle_desk.office.client.approvals()
    assert card.embeds[0]["url"] == f"{PHONE}/approvals/{approval.id}"
    await fake.chairman.click(card, "批准")
    await fake.until(lambda: "已批准" in card.text)
    assert card.embeds[0]["url"] == f"{PHONE}/approvals/{approval.id}"
    links = {embed.get("url") for post in fake.posts() for embed in post.embeds}
    assert f"{PHONE}/flows/{approval.flow}" in links
    for link in filter(None, links):
        await console.get(link.removeprefix(PHONE))
