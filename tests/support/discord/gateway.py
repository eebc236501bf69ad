"""The gateway: sessions that number their events, and replay the missed ones on RESUME."""

import asyncio
import json
from contextlib import suppress
from dataclasses import dataclass, field
from secrets import token_hex

from aiohttp import WSMsgType, web

from discord import Intents
from tests.support.discord.errors import Refusal
from tests.support.discord.guilds import THREAD
from tests.support.discord.ids import timestamp

DISPATCH, HEARTBEAT, IDENTIFY, RESUME, INVALID_SESSION, HELLO, HEARTBEAT_ACK = 0, 1, 2, 6, 9, 10, 11
HEARTBEAT_MS = 41250


class Connection:
    """A socket behind a queue, so that anything can send in order without waiting."""

    def __init__(self, socket):
        self.socket, self.outbox = socket, asyncio.Queue()
        self.session = None

    def send(self, op, data=None, **more):
        self.outbox.put_nowait(json.dumps({"op": op, "d": data, "s": None, "t": None, **more}))

    def close(self, code):
        self.detach()
        self.outbox.put_nowait(code)

    def detach(self):
        if self.session:
            self.session.connection = None
            self.session = None

    async def write(self):
        with suppress(ConnectionError):
            while isinstance(frame := await self.outbox.get(), str):
                await self.socket.send_str(frame)
            await self.socket.close(code=frame)


@dataclass
class Session:
    intents: Intents
    connection: Connection | None = None
    events: list = field(default_factory=list)

    def dispatch(self, name, data):
        self.events.append((name, data))
        if self.connection:
            self.connection.send(DISPATCH, data, t=name, s=len(self.events))


class Gateway:
    def __init__(self, discord):
        self.discord = discord
        self.sessions, self.connections = {}, set()
        self.online = True
        self.identifies = self.resumes = 0

    def dispatch(self, name, data, intent=None):
        """`data` is the event, or a function of the session's intents that returns it."""
        for session in self.sessions.values():
            if intent is None or getattr(session.intents, intent):
                session.dispatch(name, data(session.intents) if callable(data) else data)
        self.discord.changed()

    def drop(self, *, resumable):
        for connection in self.connections:
            connection.close(4000)
        if not resumable:
            self.sessions.clear()
        self.discord.changed()

    def guild_create(self, guild):
        bot, channels = self.discord.bot, self.discord.channels_of(guild)
        threads = [each for each in channels if each.type == THREAD and each.allows(bot, "view_channel")]
        return guild.payload() | {
            "joined_at": timestamp(guild.id),
            "large": False,
            "member_count": len(self.discord.users),
            "members": [guild.member(bot)],
            "channels": [each.payload() for each in channels if each.type != THREAD],
            "threads": [each.payload() for each in threads],
        }

    async def serve(self, request):
        if not self.online:
            raise web.HTTPServiceUnavailable
        socket = web.WebSocketResponse(timeout=1)
        try:
            await socket.prepare(request)
        except ConnectionResetError:  # the bridge was killed as it connected
            return web.Response()
        connection = Connection(socket)
        self.connections.add(connection)
        connection.send(HELLO, {"heartbeat_interval": HEARTBEAT_MS})
        writer = asyncio.create_task(connection.write())
        try:
            while (frame := await socket.receive()).type == WSMsgType.TEXT:
                self._receive(connection, **frame.json())
                self.discord.changed()
            if frame.type == WSMsgType.CLOSE and frame.data in (1000, 1001):
                self.sessions = {key: s for key, s in self.sessions.items() if s is not connection.session}
        finally:
            connection.detach()
            self.connections.discard(connection)
            writer.cancel()
            self.discord.changed()
        return socket

    def _receive(self, connection, op, d):
        if op == HEARTBEAT:
            connection.send(HEARTBEAT_ACK)
        elif op in (IDENTIFY, RESUME) and d["token"] != self.discord.token:
            self._refuse(connection, 4004, "Authentication failed")
        elif op == IDENTIFY:
            self._identify(connection, Intents._from_value(d["intents"]))
        elif op == RESUME:
            self._resume(connection, self.sessions.get(d["session_id"]), d["seq"])

    def _refuse(self, connection, code, text):
        self.discord.record(Refusal(code, text, status=101), "gateway")
        connection.close(code)

    def _identify(self, connection, intents):
        discord = self.discord
        self.identifies += 1
        if intents.members or intents.presences or (intents.message_content and not discord.content_intent):
            self._refuse(connection, 4014, "Disallowed intent(s)")
            return
        key = token_hex(16)
        session = connection.session = self.sessions[key] = Session(intents, connection)
        ready = {
            "v": 10,
            "user": discord.bot.payload(),
            "guilds": [{"id": str(guild), "unavailable": True} for guild in discord.guilds],
            "session_id": key,
            "resume_gateway_url": discord.gateway_url,
            "application": {"id": str(discord.bot.id), "flags": discord.application_flags},
        }
        session.dispatch("READY", ready)
        if intents.guilds:
            for guild in discord.guilds.values():
                session.dispatch("GUILD_CREATE", self.guild_create(guild) | {"unavailable": False})

    def _resume(self, connection, session, seen):
        if session is None:
            connection.send(INVALID_SESSION, False)
            return
        self.resumes += 1
        if session.connection:
            session.connection.close(4000)
        session.connection, connection.session = connection, session
        for number, (name, data) in enumerate(session.events[seen:], seen + 1):
            connection.send(DISPATCH, data, t=name, s=number)
        session.dispatch("RESUMED", {})
