"""Chat: the conversation that Discord has, with the CEO or a role."""

from kingclaw.channels.chat.budgets import why_silent
from kingclaw.channels.chat.files import MOST_FILES
from kingclaw.channels.chat.follow_up import listener_of
from kingclaw.platform.log.store import MAX_BLOB_BYTES
from kingclaw.sdk.console import Done, Menu, Page, PageContext, View
from kingclaw.views.flows import list_flows
from proto.plan import CHAT
from services.console.posts import talking
from services.console.posts.paging import before_of
from services.console.posts.placing import CONVERSATION
from services.console.posts.recorder import RECORDER

PER_PAGE = 16

page = Page(__name__, "chat", Menu("console_chat.title", "/chat", "chat", 20), ["chat.css", "chat.js"])


@page.get("/chat")
async def conversation(context: PageContext) -> View:
    recorder, query, before = context.request.app[RECORDER], context.query, before_of(context)
    head = await context.log.head()
    answering = await _answering(context)  # before the posts, so that the sign stays until its answer comes
    position = min(head, await recorder.caught_up())
    if query.get("role"):
        listener = context.company.find_role(query["role"])
    else:
        listener = await listener_of("", talking.ORIGIN, context.log, context.company)
    return View(
        "chat.html",
        listing=await recorder.posts.conversation(before, PER_PAGE),
        is_latest=before is None,
        answering=answering,
        listener=listener,
        about=await context.client.flow(query["flow"]) if query.get("flow") else None,
        most_files=MOST_FILES,
        most_bytes=MAX_BLOB_BYTES,
        log_position=position,
    )


async def _answering(context: PageContext) -> str | None:
    """The role that is working on his message, unless a budget or an outage holds it up."""
    turns = await list_flows(context.log, ["running"], None, conversation=CONVERSATION, order=CHAT)
    if not turns or await why_silent(context.log, CONVERSATION, context.company):
        return None
    return turns[-1].steps[0].role


@page.post("/chat")
async def say(context: PageContext) -> Done:
    await talking.hear(context, context.field("text").strip(), context.field("role"), context.field("flow"))
    return Done(to="/chat")


@page.post("/chat/press")
async def press(context: PageContext) -> Done:
    await talking.press(context)
    return Done(to="/chat")


@page.post("/chat/choice")
async def press_elsewhere(context: PageContext) -> Done:
    """For other pages. The reply is kept in the chat. He is taken there only if a line cannot say it."""
    reply = await talking.press(context)
    if reply and (reply.choices or reply.detail or "\n" in reply.text):
        return Done(to="/chat")
    return Done(reply.text if reply else "")
