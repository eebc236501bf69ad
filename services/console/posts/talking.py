"""Acts on a message or a press of his, once however often it arrives, and keeps both sides of it."""

from hashlib import sha256

from msgspec.structs import replace

from kingclaw.channels.chat.actions import ChatReply, Choice
from kingclaw.channels.chat.follow_up import asks_for_ceo, listener_of
from kingclaw.errors import BadInput, Conflict, NotFound
from kingclaw.platform.secrets import REMOVED
from kingclaw.sdk.console import PageContext, Upload
from proto.plan import FileRef, Origin
from proto.requests import MAX_TEXT
from services.console.forms import action_field, chosen
from services.console.posts.placing import CONVERSATION
from services.console.posts.post import Post, post_of_reply
from services.console.posts.recorder import RECORDER

ORIGIN = Origin(CONVERSATION)
_WITHOUT_POST = {
    "accept": "proposal.accept",
    "decline": "proposal.decline",
    "raise_budget": "button.raise_budget",
}


async def hear(context: PageContext, typed: str, role: str, flow: str) -> None:
    """`role` is the one that he chose, and `flow` what he asks about. Either may be empty."""
    recorder, key = context.request.app[RECORDER], f"said:{context.key}"
    if not (typed or context.uploads):
        raise BadInput(context.words("console_chat.nothing"))
    _check_length(typed, context)
    text, posts = context.log.secrets.blank(typed), recorder.posts
    stored = [await _store(each, context) for each in context.uploads]
    files = [file for file, _ in stored]
    await recorder.caught_up()  # what he was told before he spoke stands above his words
    async with recorder.acting:
        if (earlier := await posts.with_key(key)) and not earlier.post.unsent:
            return
        said = Post(text=text, uploads=tuple(files), flow=flow or None)
        await posts.add(key, replace(said, unsent=True))
        if text != typed or any(had_secret for _, had_secret in stored):
            await _answer(context, "secret", ChatReply(f"🔒 {context.words('secrets.removed')}"))
        try:
            reply = await context.client.chat(
                text,
                conversation=CONVERSATION,
                role=role if flow else await _addressed(role, text, context),
                flow=flow or None,
                files=files,
                seen=(),  # this page shows no packet, so a bare 「批准」 is asked about
                key=context.key,
            )
        except (BadInput, NotFound):  # it is still in his form
            await posts.remove(key)
            raise
        await _answer(context, "reply", reply)
        await posts.edit(key, said)


async def press(context: PageContext) -> ChatReply | None:
    """Only a choice that its post still offers counts. None if there is nothing new to tell him."""
    recorder, key = context.request.app[RECORDER], f"pressed:{context.key}"
    posts, note = recorder.posts, context.field("note").strip()
    _check_length(note, context)
    await recorder.caught_up()
    async with recorder.acting:
        if await posts.with_key(key):
            return None
        under = await posts.with_key(context.field("post"))
        offered = under.post.choices if under else _offered_anywhere(context)
        if (choice := next((each for each in offered if _is_pressed(each, context)), None)) is None:
            raise Conflict(context.words("chat.outdated"))
        typed = note if choice.takes_note else ""
        note = context.log.secrets.blank(typed)
        reply = await context.client.press(choice, note=note, conversation=CONVERSATION, key=context.key)
        await posts.add(key, Post(text="\n".join(filter(None, [choice.label, note]))))
        if note != typed:
            await _answer(context, "secret", ChatReply(f"🔒 {context.words('secrets.removed')}"))
        await _answer(context, "reply", reply)
        if under and not under.post.tone:  # a question is answered once, and a notice keeps its buttons
            await posts.edit(under.key, replace(under.post, choices=()))
        return reply


def _offered_anywhere(context: PageContext) -> list[Choice]:
    """Today shows open proposals and spent budgets without a post. Their services refuse a stale answer."""
    action = chosen(context)
    label = _WITHOUT_POST.get(action.verb)
    return [Choice(context.words(label), action)] if label else []


def _is_pressed(choice: Choice, context: PageContext) -> bool:
    """A button approves only on the packet's own page, which binds it to what it showed."""
    return choice.action.verb != "approve" and action_field(choice.action) == context.field("choice")


def _check_length(text: str, context: PageContext) -> None:
    if len(text) > MAX_TEXT:
        raise BadInput(context.words("console_chat.too_long", limit=f"{MAX_TEXT:,}"))


async def _store(upload: Upload, context: PageContext) -> tuple[FileRef, bool]:
    """The file, and whether a secret was taken out of it."""
    file = await context.client.upload(upload.name, upload.content)
    return file, file.hash != sha256(upload.content).hexdigest() or REMOVED in file.name


async def _addressed(role: str, text: str, context: PageContext) -> str | None:
    """None unless he has turned to another role, so that his words are read as they are in Discord."""
    company = context.company
    if asks_for_ceo(text, company) or role == await listener_of(text, ORIGIN, context.log, company):
        return None
    return role or None


async def _answer(context: PageContext, kind: str, reply: ChatReply | None) -> None:
    if reply:
        await context.request.app[RECORDER].posts.add(f"{kind}:{context.key}", post_of_reply(reply))
