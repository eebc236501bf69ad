"""simcord behind the part of `FakeDiscord`'s interface that a day's work needs."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager

import simcord

import discord
from services.discord_bridge.bridge import Bridge
from services.discord_bridge.config import Config
from services.discord_bridge.setup import Outcome, furnish
from tests.support.discord.desk import Desk
from tests.support.discord.messages import Message


class Post:
    """A live view of one of simcord's messages."""

    text, controls, buttons = Message.text, Message.controls, Message.buttons

    def __init__(self, backend, stored):
        self._backend, self._stored = backend, stored

    def __getattr__(self, name):
        return getattr(self._stored, name)

    def __repr__(self):
        return f"<{self._backend.channels[self.channel_id].name}: {self.text!r}>"

    @property
    def files(self):
        return {file["filename"]: self._backend.cdn.get(file["url"]) for file in self.attachments}

    @property
    def pings(self):
        return {*self.ping_user_ids, *self.ping_role_ids, *(["everyone"] if self.mention_everyone else [])}


class Person:
    def __init__(self, server, member):
        self._server, self._member, self.id = server, member, member.id

    async def say(self, where, text, *, reply_to=None, files=None, mention=False):
        server = self._server
        return await self._member.send(
            server.channel(where),
            f"<@{server.bot.user.id}> {text}" if mention else text,
            reply_to=reply_to and server.original(reply_to),
            attachments=[*(files or {}).items()],
        )

    async def dm(self, text):
        return await self._member.send_dm(text)

    async def click(self, post, label):
        return Interaction(self._member, await self._member.click(self._server.original(post), label=label))

    async def slash(self, name, where, /, **options):
        return Interaction(
            self._member, await self._member.slash(self._server.channel(where), name, **options)
        )


class Interaction:
    def __init__(self, member, result):
        self._member, self._result = member, result

    async def submit(self, text):
        return Interaction(self._member, await self._member.submit_modal(self._result, {"note": text}))

    async def answer(self):
        """simcord returns from an interaction only when the bot has finished with it."""
        message = [self._result.response, *self._result.followups][-1]
        return Message(None, None, message.content, flags=64 if message.ephemeral else 0)


class Simcord:
    def __init__(self, env):
        self.env, self._backend = env, env.backend
        owner = env.create_user("chairman")
        self._guild = env.create_guild("Company", owner=owner)
        self._guild.create_text_channel("general")
        self.chairman = Person(self, self._guild.add_member(owner))
        self._direct = owner

    @property
    def bot(self):
        return self.env.bot

    @property
    def refused(self):
        return self.env.errors

    @property
    def layout(self):
        guild = self.bot.get_guild(self._guild.id)
        return {group and group.name: [c.name for c in channels] for group, channels in guild.by_category()}

    def channel(self, where):
        return self._direct.dm_channel if where is self.chairman else self._guild.channels[where]

    def original(self, post):
        history = simcord.ChannelHandle(
            self.env, self._guild, self._backend.channels[post.channel_id]
        ).history()
        return discord.utils.get(history, id=post.id)

    def posts(self, where=None, containing=""):
        channels = [self.channel(where).id] if where else self._backend.channels
        stored = [each for channel in channels for each in self._backend.messages.get(channel, {}).values()]
        ours = [
            Post(self._backend, m) for m in stored if m.author_id == self.bot.user.id and not m.is_ephemeral
        ]
        return [post for post in ours if containing in post.text]

    async def post(self, where=None, containing=""):
        return (await self.until(lambda: self.posts(where, containing)))[-1]

    async def until(self, condition):
        changed = asyncio.Event()
        self._backend.subscribers.append(wake := lambda *_: changed.set())
        try:
            async with asyncio.timeout(30):
                while not (value := condition()):
                    await changed.wait()
                    changed.clear()
        except TimeoutError:
            raise AssertionError(f"It did not happen.\n{self.transcript()}") from None
        finally:
            self._backend.subscribers.remove(wake)
        return value

    def transcript(self):
        return "\n".join(repr(post)[:600] for post in self.posts())


class SimcordDesk(Desk):
    """simcord logs the client in itself, so this runs the bridge without its service."""

    def __init__(self, office, link, server):
        super().__init__(office, link, server)
        self._config = Config("token", (server.chairman.id,))

    async def set_up(self):
        outcome = Outcome()
        await furnish(self.discord.bot, self._config, self.office.company, self.link.log.database, outcome)
        return outcome

    async def start(self):
        bridge = Bridge(
            self._config, self.office.company, self.link, asyncio.Event(), self.link.log.database.query
        )
        await self.discord.env.restart_bot(bridge)
        stack = self._running["bridge"] = AsyncExitStack()
        await stack.enter_async_context(bridge.working())


@asynccontextmanager
async def on_simcord(office, link):
    """A plain client sets the server up, as a command of its own would, and the bridge then replaces it."""
    async with simcord.run(discord.Client(intents=discord.Intents.default())) as env:
        desk = SimcordDesk(office, link, Simcord(env))
        try:
            yield desk
        finally:
            await desk.stop()
