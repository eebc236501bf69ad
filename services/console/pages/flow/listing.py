"""Flows, newest first, a page at a time."""

from datetime import UTC, datetime
from urllib.parse import urlencode

from kingclaw.errors import BadInput
from kingclaw.sdk.console import PageContext, View
from kingclaw.views.flow_list import Place, Wanted, page_of_flows
from kingclaw.views.flows import Kind
from services.console.pages.flow.timeline import spent

PAGE = 15
MAX_SEARCH = 100
_TABS: dict[str, Kind | None] = {"work": "work", "open": None, "turns": "turn"}
_STAMP = "%Y%m%d%H%M%S%f"


async def show(context: PageContext) -> View:
    query = context.query
    text, tab = query.get("q", "").strip(), query.get("show", "work")
    if tab not in _TABS:
        raise BadInput(context.words("console_flow.bad_address"))
    if len(text) > MAX_SEARCH:
        raise BadInput(context.words("console_flow.long_search", most=MAX_SEARCH))
    before = _place(context)
    wanted = Wanted(text=text, before=before) if text else Wanted(_TABS[tab], tab == "open", before=before)
    found = await page_of_flows(context.log, wanted, PAGE + 1)
    first = "/flows?" + urlencode({"q": text} if text else {"show": tab})
    last = found[PAGE - 1] if len(found) > PAGE else None
    return View(
        "flows.html",
        flows=[(flow, spent(flow.usage, context.company)) for flow in found[:PAGE]],
        text=text,
        tabs=_TABS,
        tab=tab,
        newest=first if before else "",
        older=f"{first}&before={last.created_at.astimezone(UTC):{_STAMP}}-{last.id}" if last else "",
    )


def _place(context: PageContext) -> Place | None:
    if "before" not in context.query:
        return None
    stamp, _, flow = context.query["before"].partition("-")
    try:
        return Place(datetime.strptime(stamp, _STAMP).replace(tzinfo=UTC), flow)
    except ValueError:
        raise BadInput(context.words("console_flow.bad_address")) from None
