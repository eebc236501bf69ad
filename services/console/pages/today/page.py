"""Today: what waits for him, what is running, the day's results, health and spend."""

import asyncio
from datetime import datetime, time

from kingclaw.sdk.console import Done, Menu, Page, PageContext, View
from kingclaw.views.lately import ended_since
from services.console.pages.today import entries, health, spend

page = Page(__name__, "today", Menu("console_today.title", "/", "today", 10))

MOST_WAITING = 20
MOST_OTHERS = 8


@page.get("/")
async def today(context: PageContext) -> View:
    company, log = context.company, context.log
    now = datetime.now(company.zone)
    status, ended, asked, spent, profile = await asyncio.gather(
        context.client.status(),
        ended_since(log, datetime.combine(now, time(), company.zone), MOST_OTHERS),
        entries.proposals(now, log, company),
        spend.read_spend(log, company),
        context.client.profile(),
    )
    waiting = entries.waiting(status, profile, company)
    running = [flow for flow in status.flows if flow.status == "running" and not flow.is_turn]
    return View(
        "today.html",
        now=now,
        status=status,
        faults=await health.faults(status, context.link, company),
        waiting=waiting[:MOST_WAITING],
        waiting_count=len(waiting),
        questions=[*entries.held(status, company), *asked],
        running=[entries.running(flow, status, company) for flow in running[:MOST_OTHERS]],
        running_count=len(running),
        ended=[entries.ended(flow, company) for flow in ended],
        spend=spent,
        notices=await context.parts("today.notices"),
        parts=await context.parts("today"),
    )


@page.post("/pause")
async def pause(context: PageContext) -> Done:
    await context.client.pause(key=context.key)
    return Done(context.words("notice.paused"))


@page.post("/unpause")
async def unpause(context: PageContext) -> Done:
    await context.client.unpause(key=context.key)
    return Done(context.words("notice.unpaused"))
