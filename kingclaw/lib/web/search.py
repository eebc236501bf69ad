"""Web search through Brave, Tavily or a SearXNG server, whichever KINGCLAW_SEARCH names."""

from collections.abc import Callable
from datetime import UTC, date, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlencode

import msgspec

from kingclaw.errors import BadInput
from kingclaw.lib.web.inquiry import Inquiry, link, plain, read_time
from kingclaw.lib.web.stories import Listed, Story, known, told
from kingclaw.lib.web.throttle import SourceError
from kingclaw.platform.text import DECODE_ERRORS

if TYPE_CHECKING:
    from kingclaw.lib.web.fetch import Response

MAX_RESULTS = 10
_EARLIEST = date(1995, 1, 1)


class _Hit(msgspec.Struct):
    """Each provider has its own name for the text and for the date."""

    url: str | None = None
    title: str | None = None
    description: str | None = None
    content: str | None = None
    page_age: str | None = None
    published_date: str | None = None
    searxng_date: str | None = msgspec.field(name="publishedDate", default=None)


class _Results(msgspec.Struct):
    results: list[_Hit]
    unresponsive_engines: list[list[str]] = []


class _Brave(msgspec.Struct):
    type: str
    web: _Results | None = None


class _Request(NamedTuple):
    url: str
    options: dict[str, Any]


def _brave(key: str, query: str, period: tuple[date, date] | None) -> _Request:
    wanted = {"q": query, "count": 20} | ({"freshness": f"{period[0]}to{period[1]}"} if period else {})
    headers = {"X-Subscription-Token": key, "Accept": "application/json"}
    return _Request(
        f"https://api.search.brave.com/res/v1/web/search?{urlencode(wanted)}", {"headers": headers}
    )


def _tavily(key: str, query: str, period: tuple[date, date] | None) -> _Request:
    wanted = {"query": query, "max_results": MAX_RESULTS}
    if period:  # only its news has dates
        wanted |= {"topic": "news", "start_date": str(period[0]), "end_date": str(period[1] + timedelta(1))}
    headers = {"Authorization": f"Bearer {key}"}
    return _Request("https://api.tavily.com/search", {"headers": headers, "json": wanted})


def _searxng(server: str, query: str, _: tuple[date, date] | None) -> _Request:
    server = server.rstrip("/").removesuffix("/search")
    return _Request(f"{server}/search?{urlencode({'q': query, 'format': 'json'})}", {})


def _provider(inquiry: Inquiry) -> tuple[str, Callable[[str, tuple[date, date] | None], _Request]]:
    chosen, key = (inquiry.settings.get(name) or "" for name in ("KINGCLAW_SEARCH", "KINGCLAW_SEARCH_KEY"))
    if chosen.startswith(("http://", "https://")):
        return "SearXNG", partial(_searxng, chosen)
    if not (request := {"brave": _brave, "tavily": _tavily}.get(chosen.lower())):
        raise BadInput(
            "web search is not set up: KINGCLAW_SEARCH must be brave, tavily or the address of a SearXNG "
            "server. Go on without it, and say so; `news` takes a query and needs no key"
        )
    if not (key and key.isascii() and key.isprintable()):
        raise BadInput(f"web search through {chosen} needs its API key in KINGCLAW_SEARCH_KEY")
    return chosen.capitalize(), partial(request, key)


async def search(inquiry: Inquiry, query: str, days: int | None) -> list[Story]:
    """Best first. Providers keep to dates loosely, so their replies are cut here as well."""
    name, request = _provider(inquiry)
    first = inquiry.today - timedelta(days) if days else _EARLIEST
    url, options = request(query, (first, inquiry.today) if days or inquiry.is_past else None)
    listed = await inquiry.get(url, partial(_read, name), list[Listed], **options)
    recent = [
        item for item in known(inquiry, name, listed) if not item.settled or item.settled.date() >= first
    ]
    return [told(inquiry, item) for item in recent[:MAX_RESULTS]]


def _read(name: str, reply: "Response") -> list[Listed]:
    if reply.status == 401 or (reply.status == 422 and b"SUBSCRIPTION_TOKEN" in reply.body):
        raise SourceError(f"{name} rejects the key in KINGCLAW_SEARCH_KEY")
    if reply.status in (402, 432, 433):
        raise SourceError(f"the quota at {name} is used up")
    if reply.status == 403 and name == "SearXNG":
        raise SourceError("SearXNG refused the request; `search.formats` in its settings.yml must list json")
    try:
        if name == "Brave":
            found = msgspec.json.decode(reply.ok(name).body, type=_Brave).web or _Results([])
        else:
            found = msgspec.json.decode(reply.ok(name).body, type=_Results)
    except DECODE_ERRORS:
        raise SourceError(f"{name} gave a reply that is not search results") from None
    if found.unresponsive_engines and not found.results:
        failures = ", ".join(": ".join(engine) for engine in found.unresponsive_engines)
        raise SourceError(f"the engines behind {name} failed ({plain(failures, 200)})")
    return [_listed(hit, url) for hit in found.results if (url := link(hit.url or ""))]


def _listed(hit: _Hit, url: str) -> Listed:
    at = read_time(hit.page_age or hit.published_date or hit.searxng_date, UTC)
    summary = plain(hit.description or hit.content or "", 400)
    return Listed(plain(hit.title or "", 200), url.split("/")[2], url, summary, at, at)
