"""What holds for every page, whoever wrote it."""

import re
from urllib.parse import urldefrag

from services.console.registry import find_pages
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
    console, paths, kinds = await open_console(), ["/"], set()
    for path in paths:
        page = await console.get(path)
        if not page.headers["Content-Type"].startswith("text/html"):
            continue
        ids = page.tree.xpath("//@id")
        assert [name for name in ids if ids.count(name) > 1] == [], path
        assert len(page.texts("//h1")) == 1 and page.tree.xpath("//@style|//style|//script[not(@src)]") == []
        for link in page.tree.xpath("//a/@href[starts-with(., '/')]|//@data-load"):
            kind = re.sub(r"(?<=\w/)[^/?]*[\d_][^/?]*|=[^&]*", "", link := urldefrag(link).url)
            if kind not in kinds:  # one of each is enough
                kinds.add(kind)
                paths.append(link)
    assert {"/chat", "/flows", "/schedule", "/memory", "/company", "/company/costs"} <= {*paths}
