"""Today: what waits for him."""

from kingclaw.sdk.console import Menu, Page, PageContext, View

page = Page(__name__, "today", Menu("console_today.title", "/", "today", 10))


@page.get("/")
async def today(context: PageContext) -> View:
    return View("today.html", approvals=await context.client.approvals())
