"""Who is signed in. It ends a sign-in itself, so that this works while the CEO service is down."""

from kingclaw.platform import sign_ins
from kingclaw.sdk.console import Done, Menu, Page, PageContext, View
from services.console.guards import SIGN_IN

page = Page(__name__, "sign-ins", Menu("console_sign_ins.title", "/sign-ins", "key", 900))


@page.get("/sign-ins")
async def show(context: PageContext) -> View:
    found = await sign_ins.list_sign_ins(context.log.database)
    return View("sign_ins.html", sign_ins=found, ours=context.request[SIGN_IN])


@page.post("/sign-ins/revoke")
async def revoke(context: PageContext) -> Done:
    await sign_ins.revoke(context.log.database, context.field("id"))
    is_ours = context.field("id") == context.request[SIGN_IN]
    return Done(to="/") if is_ours else Done(context.words("console_sign_ins.ended"))


@page.post("/sign-ins/revoke-all")
async def revoke_all(context: PageContext) -> Done:
    await sign_ins.revoke(context.log.database, None)
    return Done(to="/")
