"""One click, slash command or submitted modal, and the bot's answers to it."""

import time
from secrets import token_hex

from tests.support.discord import limits
from tests.support.discord.errors import Refusal, require
from tests.support.discord.ids import snowflake
from tests.support.discord.messages import EPHEMERAL, LOADING, Message

COMMAND, COMPONENT, SUBMISSION = 2, 3, 5
MESSAGE, DEFERRED, DEFERRED_UPDATE, UPDATE, MODAL = 4, 5, 6, 7, 9
TOKEN_SECONDS = 15 * 60


class Interaction:
    def __init__(self, discord, kind, user, channel, data, message=None):
        self.discord, self.kind, self.user, self.channel, self.data = discord, kind, user, channel, data
        self.id, self.token, self.began = snowflake(), token_hex(24), time.monotonic()
        self.shown = message
        self.message = message and discord.all_messages[message.id]  # the one that was clicked
        self.callback = None  # the type of the acknowledgement
        self.original = None
        self.modal = None
        self._posts = []

    def __repr__(self):
        return f"<interaction {self.data}: callback {self.callback}, {self.responses}>"

    @property
    def acknowledged(self):
        return self.callback is not None

    @property
    def responses(self):
        """The messages that answer it, ephemeral or not. One that is still "thinking" is not yet there."""
        return [message for message in self._posts if not (message.flags & LOADING or message.deleted)]

    @property
    def text(self):
        return "\n".join(message.text for message in self.responses)

    async def answer(self):
        """Waits for the first response."""
        return (await self.discord.until(lambda: self.responses))[0]

    async def submit(self, *texts):
        """Fills the inputs of the modal in order. Returns the interaction that this starts."""
        assert self.modal, f"{self} opened no modal"
        texts, filled = list(texts), []
        for holder, part in limits.text_inputs(self.modal):
            text = texts.pop(0) if texts else part.get("value", "")
            if text or part.get("required", True):
                fits = max(part.get("min_length", 0), 1) <= len(text) <= part.get("max_length", 4000)
                assert fits, f"Discord would not let anyone submit {text!r} in {part}"
            value = {"type": limits.TEXT_INPUT, "custom_id": part["custom_id"], "value": text}
            inside = {"component": value} if holder["type"] == limits.LABEL else {"components": [value]}
            filled.append({"type": holder["type"], **inside})
        assert not texts, f"the modal has no input for {texts}"
        data = {"custom_id": self.modal["custom_id"], "components": filled}
        return await Interaction(
            self.discord, SUBMISSION, self.user, self.channel, data, self.message
        ).start()

    async def start(self, *, wait=True):
        """Returns once the bot has acknowledged it. With `wait`, not doing so in time fails the test."""
        self.discord.interactions[self.token] = self
        self.discord.gateway.dispatch("INTERACTION_CREATE", self._payload())
        if wait:
            await self.discord.until(lambda: self.acknowledged, self.discord.acknowledge_seconds)
        return self

    def metadata(self):
        return {"id": str(self.id), "type": self.kind, "user": self.user.payload()}

    def _payload(self):
        discord, channel, guild = self.discord, self.channel, self.channel.guild
        payload = {
            "id": str(self.id),
            "application_id": str(discord.bot.id),
            "type": self.kind,
            "token": self.token,
            "version": 1,
            "data": self.data,
            "channel": channel.payload(),
            "context": 0 if guild else 1,
            "locale": "zh-TW",
            "app_permissions": str(channel.permissions(discord.bot)),
            "attachment_size_limit": limits.FILE_BYTES,
            **channel.where(),
        }
        if guild:
            payload["member"] = guild.member(self.user) | {"permissions": str(channel.permissions(self.user))}
        else:
            payload["user"] = self.user.payload()
        if self.shown:
            payload["message"] = discord.show(self.shown)
        return payload

    def acknowledge(self, callback, data, uploads):
        if self.acknowledged:
            raise Refusal(40060)
        if time.monotonic() - self.began > self.discord.acknowledge_seconds:
            raise Refusal(10062)
        if callback == MESSAGE:
            self.original = self._post(data, uploads)
        elif callback == DEFERRED:
            flags = data.get("flags", 0) & EPHEMERAL | LOADING
            self.original = self._publish(
                Message(self.channel, self.discord.bot, flags=flags, interaction=self)
            )
        elif callback in (UPDATE, DEFERRED_UPDATE):
            require(self.message, "there is no message to update")
            if callback == UPDATE:
                self.discord.edit(self.message, data, uploads)
            self.original = self.message
        else:
            require(callback == MODAL and self.kind != SUBMISSION, f"callback type {callback} is not allowed")
            limits.check_modal(data)
            self.modal = data
        self.callback = callback

    def check_token(self):
        if not self.acknowledged:
            raise Refusal(10015)
        if time.monotonic() - self.began > TOKEN_SECONDS:
            raise Refusal(50027)

    def follow_up(self, body, uploads):
        """The first one after "thinking" takes its place, and is ephemeral only if that was."""
        if self.callback == DEFERRED and self.original.flags & LOADING:
            self.discord.edit(self.original, body, uploads)
            return self.original
        return self._post(body, uploads)

    def own_message(self, key):
        posts = {str(message.id): message for message in self._posts} | {"@original": self.original}
        if not posts.get(key) or posts[key].deleted:
            raise Refusal(10008)
        return posts[key]

    def _post(self, body, uploads):
        message = Message(self.channel, self.discord.bot, flags=body.get("flags", 0), interaction=self)
        message.write(body, uploads)
        return self._publish(message)

    def _publish(self, message):
        self._posts.append(message)
        return self.discord.publish(message)
