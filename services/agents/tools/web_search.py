from typing import Annotated

import msgspec

from kingclaw.lib.web.search import search
from kingclaw.sdk import ToolContext
from kingclaw.sdk.research import NOTICE, Query, Stories, has_real_data, inquire
from proto.base import doc

offered = has_real_data
Days = Annotated[int, msgspec.Meta(ge=1, le=3650)]


async def web_search(
    context: ToolContext,
    query: Query,
    days: Annotated[Days | None, doc("Leave out pages older than this; null for any age.")] = None,
) -> Stories:
    """Search the web: up to ten pages, best first. A summary is a fragment, so read the page with
    `web_fetch` before you rely on a figure in it."""
    inquiry = inquire(context)
    stories = await search(inquiry, query, days)
    return Stories(NOTICE, inquiry.today, inquiry.missing, stories)
