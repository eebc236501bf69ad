"""A provider that can fail every request for a time, and a way to wait for work that waits."""

import asyncio

from kingclaw.platform.loop import until_woken
from kingclaw.views.outages import waits
from tests.support.model import Held, usual
from tests.support.providers import OpenAI


class Unreliable(OpenAI):
    def __init__(self):
        super().__init__()
        self.fault = None  # while it is set, it makes the reply to every request that has no script

    def always_reply(self, request):
        if isinstance(self.fault, Held):
            return self.fault
        return self.fault() if self.fault else usual(request)

    def refuse(self, request):
        self._always.setdefault(request.role, self.always_reply)
        return super().refuse(request)

    def limited(self):
        return self.error(429, "Rate limit reached.", code="rate_limit_exceeded")

    def held(self, fault):
        return Held(lambda _: fault())


async def until_waiting(office, count):
    async with asyncio.timeout(60), office.bus.wakes(["task.waiting"]) as woken:
        while len(await waits(office.log)) < count:
            await until_woken(woken)
