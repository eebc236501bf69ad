"""The routes of a packet's page."""

from kingclaw.errors import NotFound
from kingclaw.sdk.console import Page, PageContext, View
from services.console.pages.packet import deciding, figures
from services.console.pages.packet.diffs import files_of
from services.console.pages.packet.reading import action_cards, panels_of, read, successor

page = Page(__name__, "packet", assets=["packet.css"])


@page.get("/approvals/{id}")
async def show(context: PageContext) -> View:
    approval = await context.client.approval(context.path["id"])
    if (flow := await context.client.flow(approval.flow)).damage:
        return View("damaged.html", approval=approval, flow=flow)
    shown = await read(context)
    card, picture = shown.card, shown.card.picture
    return View(
        "packet.html",
        card=card,
        approval=card.approval,
        panels=panels_of(shown, context.company),
        appendix=[(each, files_of(each)) for each in card.whole.appendix],
        troubles=action_cards(shown, context.company),
        successor=await successor(shown, context),
        charts=await context.parts("picture", picture.type, picture.hash) if picture else [],
        added=await context.parts("packet", shown.packet, card.approval),
        show=figures.linker(card.approval.id, context.words),
    )


@page.get("/approvals/{id}/appendix/{number:[0-9]{1,3}}")
async def appendix(context: PageContext) -> View:
    """Its long lists are loaded only when he opens them."""
    sections, number = (await read(context)).card.whole.appendix, int(context.path["number"])
    if number >= len(sections):
        raise NotFound("the packet has no such list")
    return View("appendix.html", section=sections[number], approval=context.path["id"], live=False)


page.get("/approvals/{id}/figures/{work:[0-9]{1,3}}")(figures.source)
page.post("/approvals/{id}")(deciding.decide)
