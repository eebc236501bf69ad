from itertools import count

import pytest

from kingclaw.channels.chat.actions import ChatReply, Heard
from kingclaw.channels.chat.interpret import interpret
from kingclaw.channels.chat.perform import perform
from proto.ids import flow_id
from proto.plan import Origin


class Chairman:
    def __init__(self, office):
        self._office = office
        self._keys = count(1)
        self.last = None  # the flow that his last message started, if it started one

    def _heard(self, **circumstances):
        key = f"message-{next(self._keys)}"
        self.last = flow_id(key)
        return Heard(**{"origin": Origin("test"), "key": key} | circumstances)

    async def means(self, text, **circumstances):
        return await interpret(text, self._heard(**circumstances), self._office.link, self._office.company)

    async def says(self, text, **circumstances):
        """What code says back at once, if anything."""
        office, heard = self._office, self._heard(**circumstances)
        meant = await interpret(text, heard, office.link, office.company)
        if isinstance(meant, ChatReply):
            return meant
        return await perform(meant, heard, office.link, office.company)

    async def asks(self, text, **circumstances):
        """The turn that answers him, once it has ended."""
        assert await self.says(text, **circumstances) is None
        return await self._office.wait(self.last)


@pytest.fixture
def chairman(idle_office):
    return Chairman(idle_office)
