"""Buttons, forms and slash commands. Discord allows three seconds, so each is acknowledged at once."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any, cast

import discord
import structlog
from discord import app_commands
from msgspec.structs import replace

from kingclaw.channels.chat.actions import Action, ChatReply, Heard
from kingclaw.channels.chat.commands import Command
from kingclaw.channels.chat.interpret import Interpreter
from kingclaw.channels.chat.perform import perform
from kingclaw.company.company import Company
from kingclaw.errors import Unavailable
from kingclaw.platform.link import Link
from kingclaw.platform.text import scrub
from kingclaw.views.flows import read_flow
from services.discord_bridge.bot import Bot
from services.discord_bridge.buttons import FORMS, action_of
from services.discord_bridge.config import Config
from services.discord_bridge.outbox import Outbox
from services.discord_bridge.places import origin_at
from services.discord_bridge.post import Post, attached_files, view_of
from services.discord_bridge.voice import posts_of

logger = structlog.get_logger()


class Interactions:
    def __init__(self, config: Config, company: Company, link: Link, outbox: Outbox) -> None:
        self._config = config
        self._company = company
        self._words = company.words
        self._link = link
        self._outbox = outbox
        self._pressing = asyncio.Lock()  # the second half of a double click sees what the first did

    def add_commands(self, bot: Bot) -> None:
        words = self._words

        async def run(interaction: discord.Interaction, command: Command) -> None:
            with _unless_cut_off(interaction):
                await self._command(interaction, command)

        @bot.tree.command(description=words("slash.status"))
        async def status(interaction: discord.Interaction) -> None:
            await run(interaction, Command("status"))

        @bot.tree.command(description=words("slash.approvals"))
        async def approvals(interaction: discord.Interaction) -> None:
            await run(interaction, Command("approvals"))

        @bot.tree.command(description=words("slash.stop"))
        @app_commands.describe(task=words("slash.stop_task"))
        async def stop(interaction: discord.Interaction, task: str = "") -> None:
            await run(interaction, Command("cancel", task.strip()))

        @bot.tree.command(description=words("slash.discuss"))
        @app_commands.describe(teams=words("slash.discuss_teams"), topic=words("slash.discuss_topic"))
        async def discuss(interaction: discord.Interaction, teams: str, topic: str) -> None:
            await run(interaction, Command("discuss", topic.strip(), members=teams))

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        with _unless_cut_off(interaction):
            await self._on_component(interaction)

    async def _on_component(self, interaction: discord.Interaction) -> None:
        data: dict[str, Any] = dict(interaction.data or {})
        if (custom_id := data.get("custom_id")) is None:
            return  # a slash command, which the tree handles
        if not await self._admit(interaction):
            return
        verb, _, target = custom_id.partition(":")
        if verb in FORMS and interaction.type is discord.InteractionType.component:
            await interaction.response.send_modal(self._form(FORMS[verb], custom_id))
            return
        # Presses count in the order in which he made them, however their acknowledgements race.
        acknowledged = asyncio.create_task(interaction.response.defer())
        async with self._pressing:
            await acknowledged
            async with self._apologising(interaction):
                if verb in FORMS:
                    note = await self._blanked(interaction, scrub("".join(_typed(data))).strip())
                    action: Action | None = Action(FORMS[verb], target, note)
                else:
                    action = await action_of(custom_id, self._link.log)
                await self._press(interaction, action)

    async def _command(self, interaction: discord.Interaction, command: Command) -> None:
        if not await self._admit(interaction):
            return
        await interaction.response.defer(ephemeral=True, thinking=True)
        async with self._apologising(interaction):
            heard = _heard(interaction, interaction.id)
            command = command._replace(rest=await self._blanked(interaction, command.rest))
            meant = await Interpreter(heard, self._link, self._company).command(command)
            meant = meant or ChatReply(self._words("discord.no_such_work"))
            await self._whisper(
                interaction, meant if isinstance(meant, ChatReply) else await self._do(meant, heard)
            )

    async def _blanked(self, interaction: discord.Interaction, typed: str) -> str:
        if (text := self._link.log.secrets.blank(typed)) != typed:
            await self._whisper(interaction, ChatReply(self._words("secrets.removed")))
        return text

    async def _press(self, interaction: discord.Interaction, action: Action | None) -> None:
        message = interaction.message
        key, post = await self._outbox.find(message.id) if message else (None, None)
        # An approval's id names one packet, but a flow's would fit its next escalation too.
        spent = post is not None and not (post.buttons or post.approval)
        if action is None or message is None or spent:
            await self._whisper(interaction, ChatReply(self._words("chat.outdated")))
        elif post and post.embed:
            waited = await self._waits(post)
            reply = await self._do(action, _heard(interaction, interaction.id))
            # Or else the card itself is about to show the outcome, though not who works again.
            if not waited or action.verb == "revise" or await self._waits(post):
                await self._whisper(interaction, reply)
        else:
            # A choice is made once, so its message names the request.
            reply = await self._do(action, _heard(interaction, f"{message.id}:{action.verb}:{action.target}"))
            posts = await posts_of(reply, self._company, self._link.log, reply_to=message.id)
            if key and post:
                await self._outbox.add(f"reply:{message.id}", str(message.channel.id), *posts)
                await self._outbox.edit(key, replace(post, buttons=()))
            elif message.flags.ephemeral:
                with _unless_cut_off(interaction):
                    view = view_of(posts[0].buttons) if posts[0].buttons else None
                    await interaction.edit_original_response(content=posts[0].content, view=view)
            else:
                await self._whisper(interaction, reply)

    async def _waits(self, card: Post) -> bool:
        flow = await read_flow(self._link.log, card.flow or "", even_if_damaged=True)
        if flow is None:
            return False
        return any(a.id == card.approval for a in flow.pending) if card.approval else bool(flow.escalation)

    async def _do(self, action: Action, heard: Heard) -> ChatReply:
        if action.verb == "approvals":
            await self._outbox.let_through("approval:")
        return await perform(action, heard, self._link, self._company) or ChatReply(
            self._words("discord.started")
        )

    def _form(self, verb: str, custom_id: str) -> discord.ui.Modal:
        form = discord.ui.Modal(title=self._words(f"discord.{verb}_title"), custom_id=custom_id)
        field: discord.ui.TextInput[Any] = discord.ui.TextInput(
            custom_id="note", style=discord.TextStyle.paragraph, required=verb == "revise"
        )
        form.add_item(discord.ui.Label(text=self._words(f"discord.{verb}_label"), component=field))
        form.stop()  # like a button, it is read from its id, so it outlives a restart
        return form

    async def _admit(self, interaction: discord.Interaction) -> bool:
        if interaction.user.id in self._config.chairmen:
            return True
        await interaction.response.send_message(self._words("discord.stranger"), ephemeral=True)
        return False

    @asynccontextmanager
    async def _apologising(self, interaction: discord.Interaction) -> AsyncIterator[None]:
        try:
            yield
        except Unavailable:
            await self._whisper(interaction, ChatReply(self._words("chat.unavailable")))
        except Exception:
            logger.exception("discord_interaction_failed")
            await self._whisper(interaction, ChatReply(self._words("discord.broken")))

    async def _whisper(self, interaction: discord.Interaction, reply: ChatReply) -> None:
        """Only he sees it, and it leaves nothing in the channel."""
        for post in await posts_of(reply, self._company, self._link.log):
            with _unless_cut_off(interaction):
                await interaction.followup.send(
                    post.content,
                    view=view_of(post.buttons) if post.buttons else discord.utils.MISSING,
                    files=await attached_files(post) or discord.utils.MISSING,
                    ephemeral=True,
                    suppress_embeds=True,
                )


@contextmanager
def _unless_cut_off(interaction: discord.Interaction) -> Iterator[None]:
    """An answer that Discord does not take is lost, and must not make what was done look as if it failed."""
    try:
        with cast(Bot, interaction.client).reaching():
            yield
    except (Unavailable, discord.NotFound) as error:  # NotFound: it came too late
        logger.warning("discord_answer_lost", error=str(error))


def _heard(interaction: discord.Interaction, key: object) -> Heard:
    origin = origin_at(interaction.channel_id or 0)
    return Heard(origin, key=f"discord:{key}", by=f"discord:{interaction.user.id}")


def _typed(component: dict[str, Any]) -> Iterator[str]:
    """The text in a submitted form, however its fields are nested."""
    if isinstance(value := component.get("value"), str):
        yield value
    for inner in [*component.get("components", []), *filter(None, [component.get("component")])]:
        yield from _typed(inner)
