"""Buttons, forms and slash commands. Discord allows three seconds, so each is acknowledged at once."""

from collections.abc import Awaitable, Callable, Iterator
from typing import Any

import discord
import structlog
from discord import app_commands

from kingclaw.chat.actions import Action, Heard, Reply
from kingclaw.chat.commands import Command
from kingclaw.chat.interpret import Interpreter
from kingclaw.chat.perform import perform
from kingclaw.company.schema import Company
from kingclaw.errors import Unavailable
from kingclaw.servers import Link
from services.discord_bridge.bot import Bot
from services.discord_bridge.buttons import FORMS, action_of
from services.discord_bridge.config import Config
from services.discord_bridge.places import origin_at
from services.discord_bridge.post import view_of
from services.discord_bridge.voice import posts_of

Meaning = Callable[[Heard], Awaitable[Action | Reply | None]]

logger = structlog.get_logger()


class Interactions:
    def __init__(self, config: Config, company: Company, link: Link) -> None:
        self._config = config
        self._company = company
        self._words = company.words
        self._link = link

    def add_commands(self, bot: Bot) -> None:
        words = self._words

        async def run(interaction: discord.Interaction, command: Command) -> None:
            await self._act(
                interaction, lambda heard: Interpreter(heard, self._link, self._company).command(command)
            )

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
        data: dict[str, Any] = dict(interaction.data or {})
        if (custom_id := data.get("custom_id")) is None:
            return  # a slash command, which the tree handles
        verb, _, target = custom_id.partition(":")

        async def meaning(_: Heard) -> Action | None:
            if verb in FORMS:
                return Action(FORMS[verb], target, "".join(_typed(data)).strip())
            return await action_of(custom_id, self._link.log)

        if verb in FORMS and interaction.type is discord.InteractionType.component:
            if await self._admit(interaction):
                await interaction.response.send_modal(self._form(FORMS[verb], custom_id))
        else:
            await self._act(interaction, meaning)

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

    async def _act(self, interaction: discord.Interaction, meaning: Meaning) -> None:
        if not await self._admit(interaction):
            return
        await interaction.response.defer(ephemeral=True, thinking=True)
        origin = origin_at(interaction.channel_id or 0)
        heard = Heard(origin, key=f"discord:{interaction.id}", by=f"discord:{interaction.user.id}")
        try:
            meant = await meaning(heard) or Reply(self._words("chat.outdated"))
            reply = (
                meant if isinstance(meant, Reply) else await perform(meant, heard, self._link, self._company)
            )
        except Unavailable:
            reply = Reply(self._words("chat.unavailable"))
        except Exception:
            logger.exception("discord_interaction_failed")
            reply = Reply(self._words("discord.broken"))
        for post in await posts_of(
            reply or Reply(self._words("discord.started")), self._company, self._link.log
        ):
            view = view_of(post.buttons) if post.buttons else discord.utils.MISSING
            await interaction.followup.send(post.content, view=view, ephemeral=True, suppress_embeds=True)


def _typed(component: dict[str, Any]) -> Iterator[str]:
    """The text in a submitted form, however its fields are nested."""
    if isinstance(value := component.get("value"), str):
        yield value
    for inner in [*component.get("components", []), *filter(None, [component.get("component")])]:
        yield from _typed(inner)
