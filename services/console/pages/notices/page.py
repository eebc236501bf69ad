"""Notices: all that Discord posts unasked, newest first."""

from datetime import datetime, time

from aiohttp import web

from kingclaw.sdk.console import Menu, Page, PageContext, View
from services.console.posts.paging import NUMBER, before_of
from services.console.posts.placing import ALERTS, PROBLEMS, SUMMARIES, TOPICS
from services.console.posts.recorder import RECORDER

PER_PAGE, ON_TODAY = 10, 6

page = Page(__name__, "notices", Menu("console_notices.title", "/notices", "bell", 45))


@page.get("/notices")
async def notices(context: PageContext) -> View:
    recorder, topic, before = context.request.app[RECORDER], context.query.get("topic"), before_of(context)
    if topic not in (None, *TOPICS):
        raise web.HTTPNotFound
    position = await recorder.caught_up()
    return View(
        "notices.html",
        listing=await recorder.posts.notices(topic, before, PER_PAGE),
        is_latest=before is None,
        topic=topic,
        topics=TOPICS,
        log_position=position,
    )


@page.get(f"/notices/{{number:{NUMBER}}}")
async def notice(context: PageContext) -> View:
    recorder = context.request.app[RECORDER]
    position = await recorder.caught_up()
    kept = await recorder.posts.numbered(int(context.path["number"]))
    if kept is None or kept.topic is None:
        raise web.HTTPNotFound
    return View("notice.html", kept=kept, log_position=position)


@page.part("today.notices")
async def todays(context: PageContext) -> View | None:
    recorder, company = context.request.app[RECORDER], context.company
    await recorder.caught_up()
    midnight = datetime.combine(company.today, time(), company.zone)
    posts = await recorder.posts.since(midnight, (ALERTS, SUMMARIES, PROBLEMS), ON_TODAY)
    return View("today.html", posts=posts) if posts else None
