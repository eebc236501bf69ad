"""What holds for every page, whoever wrote it."""

import re

from proto import flow_events as fe
from services.console.registry import find_pages
from tests.platform.log.writing import write
from tests.support.company import default_company


def test_no_page_names_a_colour_or_takes_text_for_html():
    for page in find_pages(default_company()):
        for path in (page.folder / "static").glob("*.css"):
            assert not re.search(r":[^;{}]*(#[0-9a-f]{3,8}\b|rgba?\()[^;{}]*;", path.read_text()), path
        for path in page.folder.glob("*.html"):
            assert not re.search(r"\|\s*safe\b|autoescape", path.read_text()), path


async def test_every_link_leads_to_a_page_that_updates_can_follow(idle_office, open_console):
    idle_office.configure('language = "en"')  # the other tests read Chinese
    await idle_office.start("ceo", "agents", "memory", "scheduler")
    await idle_office.order("content")
    pages = await (await open_console()).walk("/")
    for path, page in pages.items():
        ids = page.tree.xpath("//@id")
        assert [name for name in ids if ids.count(name) > 1] == [], path
        assert len(page.texts("//h1")) == 1 and page.tree.xpath("//@style|//style|//script[not(@src)]") == []
    assert {"/chat", "/flows", "/schedule", "/memory", "/company", "/company/costs"} <= {*pages}


async def test_a_withdrawn_packet_and_a_damaged_flow_break_no_page(office, open_console):
    await office.start("memory", "scheduler")
    flow = await office.order("content")
    old = f"/approvals/{flow.pending[0].id}"
    await office.client.steer(flow.id, "短一點", redo=["copywriter"])
    await office.until("approval.requested", lambda event: event.body.approval != flow.pending[0].id)
    new, console = f"/approvals/{(await office.wait(flow)).pending[0].id}", await open_console()
    withdrawn, ready = await console.get(old), await console.get(new)
    assert new in withdrawn.links and not withdrawn.texts("//main//button")

    async with office.servers.connect("ceo") as (log, _):
        await write(log, flow.id, fe.StepCompleted("no such step", "no such task"))
    assert "is damaged" in (await console.submit(ready, "批准", status=500)).text
    pages = await console.walk("/", old, new, "/memory/diff?since=2020-01-01T00:00")
    assert f"/flows/{flow.id}" in pages["/"].links and not pages[new].texts("//main//button")
    assert await office.events("approval.decided") == []
