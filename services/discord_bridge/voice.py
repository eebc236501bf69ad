"""A `Reply` as posts."""

from msgspec.structs import replace

from kingclaw.channels.chat.actions import ChatReply
from kingclaw.company.company import Company
from kingclaw.platform.log.store import EventLog
from proto.views import Flow
from services.discord_bridge import cards
from services.discord_bridge.buttons import choice_button
from services.discord_bridge.post import Post


async def posts_of(
    reply: ChatReply,
    company: Company,
    log: EventLog,
    *,
    reply_to: int | None = None,
    flow: Flow | None = None,
    about: str | None = None,
) -> list[Post]:
    """`flow` is the one that gave the reply, and `about` the one that a reply to it would be about."""
    if reply.document and flow:
        return [replace(cards.report(reply.document, reply.role, flow, company), reply_to=reply_to)]
    buttons = [await choice_button(choice, log) for choice in reply.choices]
    return cards.speech(
        reply.text, reply.role, company, markdown=reply.spoken, buttons=buttons, reply_to=reply_to, flow=about
    )
