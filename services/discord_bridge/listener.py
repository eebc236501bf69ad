"""Acts on a message of the chairman's, once however often it is seen."""

import asyncio
import dataclasses
import re
from collections.abc import Awaitable
from contextlib import suppress

import discord
import structlog
from msgspec.structs import replace

from kingclaw.channels.chat.actions import Action, ChatReply, Heard
from kingclaw.channels.chat.commands import addressee, read_command
from kingclaw.channels.chat.follow_up import asks_for_ceo, talking_to
from kingclaw.channels.chat.interpret import interpret
from kingclaw.channels.chat.perform import perform
from kingclaw.channels.chat.steering import TAKES_FILES
from kingclaw.channels.chat.stopping import cancels
from kingclaw.channels.chat.targets import ask
from kingclaw.channels.notices.cards import approval_key
from kingclaw.client import Client
from kingclaw.company.company import Company
from kingclaw.errors import Unavailable
from kingclaw.platform.link import Link
from kingclaw.platform.text import scrub
from kingclaw.views.turns import turn_and_its_work
from services.discord_bridge.bot import Bot
from services.discord_bridge.config import Config
from services.discord_bridge.console_links import asks_for_link, send_link
from services.discord_bridge.gathering import Gathering
from services.discord_bridge.heard import EDITABLE, HeardMessages
from services.discord_bridge.material import CannotFetch, Material, replied_to
from services.discord_bridge.outbox import Outbox
from services.discord_bridge.places import channel_ids, origin_at
from services.discord_bridge.post import Post
from services.discord_bridge.turn import Part, Turn, as_attached
from services.discord_bridge.voice import posts_of

_LOOKED_AT_AGAIN = 20  # the latest turns, in which edits are looked for after an absence

logger = structlog.get_logger()


class Listener:
    """`hear` and `hear_edit` raise Unavailable, and are then to be called again."""

    def __init__(self, bot: Bot, config: Config, company: Company, link: Link, outbox: Outbox) -> None:
        self._bot = bot
        self._config = config
        self._company = company
        self._link = link
        self._outbox = outbox
        self._saved = HeardMessages(link.log.database)
        self._material = Material(bot, company, link, outbox, self._warn_of_secret)
        self.gathering = Gathering(link.log, self._saved, self._send)

    async def hear(self, message: discord.Message) -> None:
        await self.gathering.send_due()
        if (saved := await self._saved.find(message.id)) is None:
            reply = await self._guarded(self._answer(message), message.id)
        elif isinstance(saved.meaning, tuple) and not saved.done:
            reply = await self._guarded(self._perform(*saved.meaning), message.id)
        else:
            return
        if reply and reply.private and not await self._in_private(message):
            posts = await posts_of(reply, self._company, self._link.log)
            place = await self._bot.direct_to(message.author.id) or self._company.channels.routes.dashboard
            await self._outbox.add(f"private:{message.id}", place, *posts)
            reply = ChatReply(self._company.words("discord.sent_privately"))
        await self._post(f"reply:{message.id}", reply, message.channel.id, message.id)
        if await self._saved.turn_of(message.id):
            await self.gathering.send_due()
            await self._show_typing(message)
        else:
            await self._saved.close(message.id)

    async def hear_edit(self, message: discord.Message) -> None:
        """Discord also reports a pin or a link's preview as an update. Those change no `edited_at`."""
        if message.edited_at and discord.utils.utcnow() - message.edited_at < EDITABLE:
            await self.gathering.send_due()
            reply = await self._guarded(self._answer_edit(message), message.id)
            key = f"edit:{message.id}:{message.edited_at.timestamp()}"
            await self._post(key, reply, message.channel.id, message.id)
            await self.gathering.send_due()

    async def editable_from(self) -> dict[int, int]:
        """For each channel, the oldest message that is worth looking at for edits."""
        turns = (await self._saved.turns())[:_LOOKED_AT_AGAIN]
        return {turn.channel: turn.first for turn in turns}

    async def _guarded(self, answering: Awaitable[ChatReply | None], message: int) -> ChatReply | None:
        try:
            return await answering
        except CannotFetch as problem:
            return ChatReply(str(problem))
        except Unavailable:
            raise
        except Exception:
            logger.exception("discord_message_failed", message=message)
            return ChatReply(self._company.words("discord.broken"))

    async def _answer(self, message: discord.Message) -> ChatReply | None:
        if (text := await self._words_for_us(message)) is None:
            return None
        if asks_for_link(text) and not (message.attachments or message.edited_at):
            return await send_link(message, self._bot, self._config, self._company, self._link)
        here, command = message.channel.id, read_command(addressee(text, self._company)[1])
        stops = bool(command and command.verb == "cancel" and (command.distinct or not command.rest))
        if stops:  # what he has just said may be the thing to stop
            await self.gathering.send_due(here)
        own = heard = await self._circumstances(message, with_quoted=not stops)
        # A phone often sends the picture first, and then the command that goes with it.
        takes_files = command and command.verb in ("remember", *TAKES_FILES)
        if pictures := await self.gathering.uncaptioned(here, message.id) if takes_files else None:
            heard = dataclasses.replace(own, files=as_attached([*pictures.files, *own.files.values()]))
        meant = await interpret(text, heard, self._link, self._company)
        if isinstance(meant, Action) and meant.verb == "say":
            await self.gathering.add(self._part(message, text, meant, own))
            return None
        if message.edited_at:  # while we were away, so it may not have been a command. See `hear_edit`.
            return None
        if isinstance(meant, ChatReply):
            if pictures:  # they go with his choice, or he is told that they went to nobody
                await self._saved.close(pictures.first)
            return meant
        await self._saved.save_command(message.id, meant, heard, instead_of=pictures)
        await self.gathering.send_due(here)
        return await self._perform(meant, heard)

    async def _perform(self, action: Action, heard: Heard) -> ChatReply | None:
        if action.verb == "approvals":
            await self._outbox.let_through("approval:")  # cards that wait for the quiet hours to end
        return await perform(action, heard, self._link, self._company)

    async def _answer_edit(self, message: discord.Message) -> ChatReply | None:
        assert message.edited_at is not None
        if (found := await self._saved.turn_of(message.id)) is None:
            return None if await self._words_for_us(message) is None else self._edit_ignored()
        turn, sent = found
        old = turn.part(message.id)
        if old.edited_at and old.edited_at >= message.edited_at:
            return None
        text = await self._blanked(message)
        meant = await interpret(text, old.heard, self._link, self._company)
        if not (isinstance(meant, Action) and meant.verb == "say"):
            return self._edit_ignored()
        new = self._part(message, text, meant, old.heard)
        if not new.addressed:  # whomever he has talked to since
            new = replace(new, action=replace(meant, target=old.action.target))
        if new.action != old.action:
            await self.gathering.edit(turn, new, sent=sent)
            await self._show_typing(message)
        return None

    def _edit_ignored(self) -> ChatReply:
        return ChatReply(self._company.words("hearing.edit_ignored", days=EDITABLE.days))

    def _part(self, message: discord.Message, text: str, action: Action, heard: Heard) -> Part:
        addressed = bool(
            heard.author or addressee(text, self._company)[0] or asks_for_ceo(text, self._company)
        )
        return Part(message.channel.id, message.id, action, heard, addressed, message.edited_at)

    async def _send(self, turn: Turn) -> None:
        channel, company = turn.channel, self._company
        reply = await self._guarded(self._perform(turn.action, turn.heard), turn.last)
        await self._post(f"reply:{turn.key}", reply, channel, turn.last)
        # The model is told of this work too, but whether he hears of it does not depend on a model.
        _, work = await turn_and_its_work(self._link.log, turn.replaces if turn.edits else None)
        if choices := cancels([flow for flow in work if flow.is_open], company):
            told = ask("hearing.work_on_old_text", choices, company.words)
            await self._post(f"old-text:{turn.first}:{turn.edits}", told, channel, turn.last)

    async def _post(self, key: str, reply: ChatReply | None, channel: int, reply_to: int) -> None:
        if reply:
            posts = await posts_of(reply, self._company, self._link.log, reply_to=reply_to)
            await self._outbox.add(key, str(channel), *posts)

    async def _show_typing(self, message: discord.Message) -> None:
        with suppress(discord.HTTPException, Unavailable), self._bot.reaching():
            async with asyncio.timeout(1):
                await message.channel.typing()

    async def _in_private(self, message: discord.Message) -> bool:
        ours = (await channel_ids(self._link.log.database)).values()
        return message.guild is None or _channel_of(message) in ours

    async def _words_for_us(self, message: discord.Message) -> str | None:
        """None if the message is not meant for us."""
        typed, mentioned = self._without_mentions(message)
        empty = not (typed or message.attachments or message.message_snapshots or mentioned)
        if empty or message.is_system() or self._in_another_server(message):
            return None
        if mentioned or await self._post_replied_to(message) or await self._is_heard_here(message, typed):
            return await self._blanked(message)
        return None

    async def _blanked(self, message: discord.Message) -> str:
        typed, _ = self._without_mentions(message)
        if (text := self._link.log.secrets.blank(typed)) != typed:
            await self._warn_of_secret(message)
        return text

    async def _post_replied_to(self, message: discord.Message) -> Post | None:
        return (await self._outbox.find(other))[1] if (other := replied_to(message)) else None

    async def _circumstances(self, message: discord.Message, *, with_quoted: bool) -> Heard:
        post, ids = await self._post_replied_to(message), await channel_ids(self._link.log.database)
        pending = {
            approval_key(approval.id): approval.id for approval in await Client(self._link).approvals()
        }
        seen = frozenset(pending[key] for key in await self._outbox.shown_before([*pending], message.id))
        return Heard(
            origin=origin_at(message.channel.id, message.id),
            key=f"discord:{message.id}",
            by=f"discord:{message.author.id}",
            files=as_attached(await self._material.files(message, with_quoted=with_quoted and not post)),
            flow=post.flow if post else None,
            author=post.role if post else None,
            approval=post.approval if post else None,
            quote=await self._material.text_of(post) if post else "",
            in_approvals=_channel_of(message) == ids.get(self._company.channels.routes.approvals),
            seen=seen,
        )

    async def _warn_of_secret(self, message: discord.Message) -> None:
        warning = ChatReply(self._company.words("secrets.removed_in_discord"))
        await self._post(f"secret:{message.id}", warning, message.channel.id, message.id)

    def _in_another_server(self, message: discord.Message) -> bool:
        return message.guild is not None and self._config.guild not in (None, message.guild.id)

    async def _is_heard_here(self, message: discord.Message, text: str) -> bool:
        log, routes, place = self._link.log, self._company.channels.routes, _channel_of(message)
        ids = await channel_ids(log.database)
        if message.guild is None or place in (ids.get(routes.dashboard), ids.get(routes.approvals)):
            return True
        if place not in ids.values():
            return False
        if self._calls_for_us(text):
            return True
        here = message.channel.id
        return self.gathering.waits_in(here) or bool(await talking_to(log, origin_at(here)))

    def _calls_for_us(self, text: str) -> bool:
        """In a channel of reports he begins by naming a role, or stops or restarts the work."""
        if addressee(text, self._company)[0]:
            return True
        command = read_command(text)
        return command is not None and command.distinct and command.verb in ("pause", "cancel", "resume")

    def _without_mentions(self, message: discord.Message) -> tuple[str, bool]:
        """Autocomplete often picks the bot's role, which has the same name, in place of the bot."""
        assert self._bot.user is not None
        role = message.guild.self_role if message.guild else None
        pattern = f"<@!?{self._bot.user.id}>" + (f"|<@&{role.id}>" if role else "")
        text, count = re.subn(pattern, "", scrub(message.content))
        return text.strip(), count > 0


def _channel_of(message: discord.Message) -> int:
    channel = message.channel
    return channel.parent_id if isinstance(channel, discord.Thread) else channel.id
