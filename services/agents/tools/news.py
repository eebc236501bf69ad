from typing import Annotated

import msgspec

from kingclaw.errors import BadInput, unknown
from kingclaw.lib.web.news import headlines
from kingclaw.sdk import ToolContext
from kingclaw.sdk.research import NOTICE, Query, Stories, has_real_data, inquire
from proto.base import doc

offered = has_real_data


async def news(
    context: ToolContext,
    topics: Annotated[
        tuple[str, ...], doc("Sets of feeds: taiwan (markets), us, crypto, marketing, or the company's own.")
    ] = (),
    query: Annotated[
        Query | None, doc("A name or a few keywords, such as 台積電; null for headlines.")
    ] = None,
    days: Annotated[int, msgspec.Meta(ge=1, le=90), doc("How far back, 1 to 90.")] = 3,
    limit: Annotated[int, msgspec.Meta(ge=1, le=40), doc("How many stories, 1 to 40.")] = 15,
) -> Stories:
    """Recent news, newest first. With no query, the headlines of the topics' feeds. A query searches
    Google News and those feeds; only a query reaches back more than a few days. `missing` names each
    source that failed."""
    configured = context.company.config.feeds
    feeds: dict[str, str] = {}
    for topic in topics:
        if topic.lower() not in configured:
            raise BadInput(unknown("topic", topic, configured))
        feeds |= {name: url for name, url in configured[topic.lower()].items() if url}
    if not (feeds or query):
        usable = [topic for topic, urls in configured.items() if any(urls.values())]
        raise BadInput(f"give a query, or topics from: {', '.join(usable)}")
    inquiry = inquire(context)
    stories = await headlines(inquiry, feeds, query, days, limit)
    return Stories(NOTICE, inquiry.today, inquiry.missing, stories)
