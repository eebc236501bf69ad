"""A `Reply` as posts."""

import re

from msgspec.structs import replace

from kingclaw.channels.chat.actions import ChatReply
from kingclaw.company.company import Company
from kingclaw.platform.log.store import EventLog
from proto.views import Flow
from services.discord_bridge import cards
from services.discord_bridge.buttons import choice_button
from services.discord_bridge.markup import exact_pieces
from services.discord_bridge.post import Post, with_files

# What Discord would draw as formatting. A hashtag is not a heading.
_FORMATTED = re.compile(r"([*_`]|~~|\|\|).*\1|\]\(|\\|<[@#:]|^ *(?:#{1,3}|-#|[-*]|>+) ", re.M | re.S)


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
        report = replace(cards.report(reply.document, reply.role, flow, company), reply_to=reply_to)
        return with_files([report], reply.files)
    buttons = [await choice_button(choice, log) for choice in reply.choices]
    posts = cards.speech(
        reply.text, reply.role, company, markdown=reply.spoken, buttons=buttons, reply_to=reply_to, flow=about
    )
    if reply.detail and posts[0].attachment is None:
        posts[0] = replace(posts[0], attachment=(cards.DETAILS, reply.detail))
    posts = with_files(posts, reply.files)
    if not reply.to_copy.strip():
        return posts
    copy = _to_copy(reply.to_copy, Post(silent=True, role=reply.role, flow=about), company)
    return [*posts, *copy] if reply.text or buttons else [replace(copy[0], reply_to=reply_to), *copy[1:]]


def _to_copy(text: str, blank: Post, company: Company) -> list[Post]:
    """A phone copies a message's content as it was sent, so an escape or a code fence would be copied too.

    No post pings unless it is marked to, whatever it holds.
    """
    pieces, words = exact_pieces(text), company.words
    if len(pieces) > cards.MOST_CHUNKS:
        pieces, remark = [], words("copy.too_long")
    elif len(pieces) > 1:
        remark = words("copy.in_pieces", count=len(pieces))
    else:
        remark = words("copy.looks_different") if _FORMATTED.search(text) else ""
    remarks = [replace(blank, content=remark, attachment=("text.txt", text))] if remark else []
    return [*remarks, *(replace(blank, content=piece) for piece in pieces)]
