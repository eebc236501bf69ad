from datetime import date, datetime

import pytest

from kingclaw.errors import BadInput
from kingclaw.lib.web.news import headlines
from kingclaw.lib.web.search import search
from kingclaw.lib.web.stories import Story
from kingclaw.lib.web.throttle import SourceError
from tests.support.sources import ANUE, BLOCKTEMPO, CNA, GOOGLE, KEY

FEEDS = {"Anue": f"https://{ANUE}", "CNA": f"https://{CNA}", "BlockTempo": f"https://{BLOCKTEMPO}"}
ONE = {"Anue": FEEDS["Anue"]}
SEARXNG = "https://searxng.example/"
HOSTS = {"brave": "api.search.brave.com", "tavily": "api.tavily.com", SEARXNG: "searxng.example"}


def at(day_and_time):
    return datetime.fromisoformat(f"2024-06-{day_and_time}+08:00")


def titles(stories):
    return [story.title for story in stories]


def missing(inquiry):
    return {each.source: each.why for each in inquiry.missing}


async def test_feeds_take_turns_and_one_that_fails_is_named(sources, inquire):
    sources.set_news(ANUE, *((f"Busy {hour}", at(f"14T{hour}:00")) for hour in range(10, 18)))
    sources.set_news(
        CNA, ("BUSY 17", at("14T17:05")), ("台股 & 匯率", at("13T09:00")), ("Old", at("10T09:00"))
    )
    sources.break_host("www.blocktempo.com", "challenge")
    stories = await headlines(inquiry := inquire(), FEEDS, None, 3, 4)

    assert titles(stories) == ["Busy 17", "Busy 16", "Busy 15", "台股 & 匯率"]
    assert stories[-1] == Story(
        "台股 & 匯率", "CNA", "2024-06-13 09:00", "https://press.example/1", "More on it."
    )
    assert missing(inquiry) == {
        "BlockTempo": "no news: BlockTempo gave a reply that is not an RSS or Atom feed"
    }
    await headlines(inquire(), FEEDS, None, 3, 4)
    assert [len(sources.to(host)) for host in ("news.cnyes.com", "www.blocktempo.com")] == [1, 2]


async def test_the_as_of_day_ends_at_midnight_in_taipei_and_undated_news_is_withheld(sources, inquire):
    sources.set_news(ANUE, ("Next", at("13T00:01")), ("Last", at("12T23:59")), ("Undated", None))
    sources.set_news(CNA, ("Next", at("13T09:00")))
    sources.set_news(BLOCKTEMPO, ("Stale", at("01T09:00")))
    assert titles(await headlines(inquiry := inquire(date(2024, 6, 12)), FEEDS, None, 3, 9)) == ["Last"]
    assert missing(inquiry) == {
        "Anue": "withheld for having no date: 1",
        "CNA": "no news: the feed does not reach back this far; use a query",
        "BlockTempo": "no news: its newest story is of 2024-06-01 09:00",
    }
    assert titles(await headlines(inquire(date(2024, 6, 14)), ONE, None, 3, 9)) == ["Next", "Last", "Undated"]


async def test_a_story_rewritten_after_the_as_of_date_is_withheld(sources, inquire):
    entry = "<entry><title>{}</title><published>2024-06-12T01:00:00Z</published><updated>{}</updated></entry>"
    entries = entry.format("碁盤", "2024-06-12T02:00:00Z") + entry.format("New", "2024-06-13T02:00:00Z")
    atom = f'<?xml version="1.0"?><feed xmlns="http://www.w3.org/2005/Atom">{entries}</feed>'
    sources.set_page(ANUE, atom.encode("cp950"), "application/atom+xml; charset=cp950")
    assert titles(await headlines(inquire(date(2024, 6, 12)), ONE, None, 3, 9)) == ["碁盤"]


@pytest.mark.parametrize("junk", ["<width>x</width>", "&#99999999999;<", "</title>&#xD800;<title>"])
async def test_a_feed_with_broken_markup_does_not_fail_the_others(sources, inquire, junk):
    sources.set_page(CNA, f'<rss version="2.0"><channel><item><title>{junk}</title></item></channel></rss>')
    sources.set_news(ANUE, ("Good", at("14T09:00")))
    assert "Good" in titles(await headlines(inquire(), FEEDS, None, 3, 9))


async def test_a_query_searches_google_and_the_feeds(sources, inquire):
    # 15:00 in Taipei is midnight in California: the story is from some time in the next 24 hours.
    sources.set_news(
        GOOGLE, ("Some time", at("12T15:00")), ("法說會", at("11T15:00")), ("Next", at("13T01:00"))
    )
    sources.set_news(ANUE, ("台積電 A&B", at("12T09:00")), ("鴻海", at("12T09:00")))
    stories = await headlines(inquire(date(2024, 6, 12)), ONE, "台積電 a&b", 3, 9)

    assert titles(stories) == ["台積電 A&B", "法說會"]
    assert stories[1] == Story("法說會", "工商時報", "2024-06-11 15:00")
    [asked] = sources.to("news.google.com")
    assert (asked.query["q"], asked.query["gl"]) == ("台積電 a&b after:2024-06-08 before:2024-06-13", "TW")


@pytest.mark.parametrize("provider", HOSTS)
async def test_search_results_have_a_source_and_none_is_later_than_the_as_of_date(sources, inquire, provider):
    chosen = {"KINGCLAW_SEARCH": provider, "KINGCLAW_SEARCH_KEY": KEY}
    assert await search(inquire(**chosen), "nothing", None) == []
    sources.hits = [
        ("Next", "https://a.example/", at("13T00:01")),
        ("Last", "https://b.example/x", at("12T23:59")),
        ("Undated", "https://c.example/", None),
        ("No page", "javascript:void(0)", at("12T09:00")),
        ("Old", "https://d.example/", at("01T09:00")),
    ]
    assert titles(await search(inquire(**chosen), "茶", None)) == ["Next", "Last", "Undated", "Old"]
    stories = await search(inquiry := inquire(date(2024, 6, 12), **chosen), "茶", 7)
    assert stories == [Story("Last", "b.example", "2024-06-12 23:59", "https://b.example/x", "A match.")]
    assert [*missing(inquiry).values()] == ["withheld for having no date: 1"]
    if provider == "brave":
        assert sources.requests[-1].query["freshness"] == "2024-06-05to2024-06-12"


@pytest.mark.parametrize(
    ("provider", "key", "fault", "cause"),
    [
        ("", "", None, "not set up: KINGCLAW_SEARCH must be brave, tavily or"),
        ("bing", KEY, None, "not set up"),
        ("Brave", "", None, "needs its API key in KINGCLAW_SEARCH_KEY"),
        ("brave", "wrong", None, "Brave rejects the key"),
        ("brave", KEY, "brave_rate", "limiting requests"),
        ("tavily", "wrong", None, "Tavily rejects the key"),
        ("tavily", KEY, "tavily_quota", "quota at Tavily is used up"),
        (SEARXNG, "", "searxng_no_json", "must list json"),
        (SEARXNG, "", "searxng_blocked", "duckduckgo: CAPTCHA"),
        (SEARXNG, "", "challenge", "not search results"),
    ],
)
async def test_a_search_that_cannot_work_says_why(sources, inquire, provider, key, fault, cause):
    sources.break_host(HOSTS.get(provider), fault)
    with pytest.raises((BadInput, SourceError), match=cause):
        await search(inquire(KINGCLAW_SEARCH=provider, KINGCLAW_SEARCH_KEY=key), "茶", None)
