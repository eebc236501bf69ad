"""The research tools as a role calls them, and as the rehearsal model reports from them."""

import json
import re
from datetime import date, timedelta

import pytest
from msgspec.structs import replace

from kingclaw.company.teams import discover
from kingclaw.errors import BadInput
from kingclaw.lib.web.throttle import Throttle
from kingclaw.local.rehearsal.server import rehearsal_model
from kingclaw.sdk.research import NOTICE
from tests.support.markets import Hurried
from tests.support.model import call, submit
from tests.support.sources import ANUE, BLOCKTEMPO, CNA, KEY, article

FINANCE, MARKET = "finance_researcher", "market_researcher"
AS_OF = date(2024, 6, 12)


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(Throttle, "wait_turn", Hurried().wait_turn)


@pytest.fixture
async def rehearsing(environ, sources):
    sources.fill(AS_OF + timedelta(2))
    async with rehearsal_model(discover()) as environ["OPENAI_BASE_URL"]:
        yield


async def test_no_research_tool_returns_anything_later_than_the_as_of_date(environ, sources, office, model):
    environ |= {
        "KINGCLAW_SEARCH": "brave",
        "KINGCLAW_SEARCH_KEY": KEY,
        "KINGCLAW_PRIVATE_HOSTS": sources.address,
    }
    sources.fill(AS_OF + timedelta(2))
    model.script(
        FINANCE,
        call("news", topics=["Taiwan", "crypto"]),
        call("news", query="台積電"),
        call("web_search", query="台積電"),
        call("web_fetch", url=sources.set_page("press/old", article("It rose.", "2024-06-11"))),
        call("taiwan_market", symbol="twse:2330"),
        call("us_markets"),
        call("web_fetch", url=sources.set_page("press/new", article("It fell on 2024-06-13.", "2024-06-13"))),
    )
    assert (await office.spawn(FINANCE, params={"as_of": str(AS_OF)})).status == "completed"

    *results, refused = model.by(FINANCE)[-1].results
    assert all("2024-06-11" in json.dumps(result) for result in results)
    assert [result.get("notice") for result in results[:4]] == [NOTICE] * 4
    assert "as-of date" in refused["error"]
    assert max(re.findall(r"2024-\d\d-\d\d", json.dumps(model.by(FINANCE)[-1].messages))) == str(AS_OF)


async def test_a_long_page_is_fetched_once_and_read_in_parts(environ, sources, office, model):
    environ["KINGCLAW_PRIVATE_HOSTS"] = sources.address
    text = "".join(f"第 {number} 行\n" for number in range(1200))
    url = sources.set_page("press/long", text, "text/plain")
    model.script(MARKET, *(call("web_fetch", url=url, offset=offset) for offset in (0, 8000, 16_000)))
    await office.spawn(MARKET)

    first, second, third = model.by(MARKET)[-1].results
    assert (first["next_offset"], second["next_offset"], first["text"] + second["text"]) == (8000, None, text)
    assert (first["source"], first["date"], len(sources.requests)) == (url, None, 1)
    assert f"only {len(text)} characters" in third["error"]


async def test_feeds_are_the_companys_and_bad_arguments_are_explained(sources, idle_office, model):
    idle_office.configure('[feeds.tea]\n"茶訊" = "https://tea.example/rss"\n[feeds.crypto]\nBlockTempo = ""')
    sources.set_news("tea.example/rss", ("春茶上市", None))
    await idle_office.start()
    model.script(
        FINANCE,
        call("news", topics=["tea", "crypto"]),
        call("news", topics=["cripto"]),
        call("news"),
        call("taiwan_market", symbol="2330"),
        call("taiwan_market", symbol="AAPL"),
        call("web_search", query="茶"),
    )
    assert (await idle_office.spawn(FINANCE)).status == "completed"

    found, *errors = model.by(FINANCE)[-1].results
    assert [(story["title"], story["source"]) for story in found["stories"]] == [("春茶上市", "茶訊")]
    assert [each["source"] for each in found["missing"]] == ["Cointelegraph"]
    causes = "did you mean 'crypto'", "marketing, tea", "write 2330.TW", "not Taiwanese", "not set up"
    assert [cause for cause, result in zip(causes, errors, strict=True) if cause not in result["error"]] == []

    idle_office.configure('[feeds.tea]\nTea = "tea.example/rss"')
    with pytest.raises(BadInput, match=r"company\.toml: the feed 'Tea' of tea needs an address"):
        _ = idle_office.company


async def test_code_lists_a_reports_sources_and_marks_an_invented_address(
    environ, sources, idle_office, model, kingclaw
):
    environ["KINGCLAW_PRIVATE_HOSTS"] = sources.address
    idle_office.configure(
        '[feeds.tea]\n"茶訊" = "https://tea.example/rss"\n"農報" = "https://farm.example/rss"'
    )
    sources.set_news("tea.example/rss", ("春茶上市", None))
    sources.set_news("farm.example/rss", ("稻米豐收", None))
    url = sources.set_page("press/price", article("It rose.", "2024-06-11"))
    await idle_office.start()
    body = f"新茶開賣（茶訊）。漲價了（{url}）。市占五成 https://made-up.example/share."
    model.script(MARKET, call("news", topics=["tea"]), call("web_fetch", url=url), submit(body=body))
    flow = await idle_office.spawn(MARKET)

    page, story = flow.result.content["consulted"]
    assert page.endswith(f"2024-06-11 · {url}") and story.startswith("春茶上市 · 茶訊")
    assert flow.result.content["unseen"] == ["https://made-up.example/share"]
    shown = await kingclaw.text("tasks", "flow", "show", flow.id)
    assert shown.index("沒出現過的網址") < shown.index("新茶開賣") < shown.index("查閱的來源")


async def test_a_briefing_lists_the_stories_of_publishers_that_it_names_in_chinese(sources, office, model):
    for feed, title in [(ANUE, "台股收紅"), (CNA, "出口成長"), (BLOCKTEMPO, "幣價大跌")]:
        sources.set_news(feed, (title, None))
    item = {"fact": "市場偏多。", "source": "鉅亨網、中央社", "date": "2024-06-12", "impact": "bullish"}
    model.script(FINANCE, call("news", topics=["taiwan", "crypto"]), submit(items=[item]))
    consulted = (await office.spawn(FINANCE)).result.content["consulted"]
    assert {line.split(" · ")[0] for line in consulted} == {"台股收紅", "出口成長"}


async def test_a_rehearsed_briefing_is_made_of_what_the_sources_said(rehearsing, sources, office):
    sources.break_host("www.tpex.org.tw")
    flow = await office.spawn(FINANCE, params={"symbol": "2330.TW", "as_of": str(AS_OF)})
    facts = {item["fact"]: (item["source"], item["date"]) for item in flow.result.content["items"]}
    assert facts["2330.TW：三大法人買賣超 +11,829.5 張，外資 +12,000、投信 -200.5。"] == (
        "TWSE",
        "2024-06-12",
    )
    assert facts["台積電 2024-06-12"] == ("工商時報", "2024-06-12")
    assert {source for source, _ in facts.values()} == {"TWSE", "MOPS", "Yahoo Finance", "工商時報"}
    assert flow.result.content["gaps"][0] == "法人、融資券或月營收：缺少 TPEx 的資料"

    report = (await office.spawn(MARKET, params={"as_of": str(AS_OF)})).result.content["body"]
    assert report.startswith("- Ads 2024-06-12 (Marketing Dive, 2024-06-12)\n")
    assert report.endswith("缺少 Social Media Today、TechNews 的資料")


async def test_a_flow_on_generated_prices_stays_off_the_network(rehearsing, sources, office):
    files = {"data": replace((await office.prices())["data"], generated=True)}
    flow = await office.spawn(FINANCE, params={"symbol": "SAMPLE"}, files=files)
    assert ([item["source"] for item in flow.result.content["items"]], sources.requests) == (
        ["price_stats"],
        [],
    )
