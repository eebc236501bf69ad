"""Faults that a test orders for the next requests."""

import asyncio
import re
from dataclasses import dataclass, field

POSTS = r"POST /channels/\d+/messages$"


@dataclass
class Fault:
    on: str  # a pattern, searched for in "METHOD /path"
    times: int
    status: int
    retry_after: float = 0
    accepted: bool = False  # the request takes effect all the same

    def strikes(self, request):
        if self.times > 0 and re.search(self.on, request):
            self.times -= 1
            return True
        return False


@dataclass
class Hold:
    """The next matching post appears in its channel, and its reply is held until `release`."""

    channel: object = None
    containing: str = ""
    message: object = None
    released: asyncio.Event = field(default_factory=asyncio.Event)

    def catches(self, message):
        here = self.channel in (None, message.channel, message.channel.name, message.channel.id)
        if self.message is None and here and self.containing in message.text:
            self.message = message
        return self.message is message

    def release(self):
        self.released.set()
