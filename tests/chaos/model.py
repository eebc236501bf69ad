"""A model that is slow, now and then wrong, and keeps a record of every call.

Words in a flow's brief say which branch it takes, so the same call gets the same work from any replica.
"""

import asyncio
import re
import time
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from aiohttp import web

from services.agents.state import UPDATE
from tests.support.model import Held, Reply, ScriptedModel, ask, call, hang, pay, say, submit, usual, verdict

MISHAPS = 0.06  # the share of calls that go wrong

_SPOILT = {
    "429": lambda _: web.json_response(
        {"error": {"message": "Slow down."}}, status=429, headers={"retry-after": "0.3"}
    ),
    "500": lambda _: web.Response(status=500, text="upstream error"),
    "not JSON": lambda _: web.Response(text="<html>"),
    "empty": lambda _: web.json_response({"choices": [{"message": {"content": ""}}]}),
    "hangs": hang,
}
_WRONG = {
    "prose": say("I would rather talk."),
    "no such tool": call("launch"),
    "bad arguments": Reply(calls=[("read_file", "{not json")]),
}


@dataclass
class Call:
    tag: str  # in the text of its reply, by which the log shows which reply was kept
    worker: str
    role: str
    brief: str
    turn: int
    arrived: float
    ended: float = float("inf")
    mishap: str | None = None

    @property
    def spoilt(self):
        return self.mishap in (*_SPOILT, "outage")


class UnreliableModel(ScriptedModel):
    def __init__(self, random, roles, pace):
        super().__init__()
        self._random, self._pace = random, pace
        self.calls = []
        self.mishaps = MISHAPS
        self.is_down = False
        self._hold = None
        for role in [*roles, None]:  # a check of whether the model is up has no role
            self.always(role, self._reply)

    def is_busy_for(self, worker):
        return any(made.worker == worker and made.ended > time.time() for made in self.calls[-100:])

    @asynccontextmanager
    async def holding(self, patience):
        """Waits for a call, and gives its worker. No new call is answered until the block ends."""
        self._hold, before = Held(), len(self.calls)
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._hold.reached.wait(), patience)
            yield next((made.worker for made in self.calls[before:]), None)
        finally:
            self._hold.release()
            self._hold = None

    async def _reply(self, request):
        self.requests.clear()  # a long run's would fill the memory
        made = Call(
            # Letters, since the product checks the figures in a reply against the prices.
            tag="[" + str(len(self.calls)).translate(str.maketrans("0123456789", "abcdefghij")) + "]",
            worker=request.headers["Authorization"].removeprefix("Bearer "),
            role=request.role,
            brief=request.brief.partition(UPDATE)[0],
            turn=sum(message["role"] == "assistant" for message in request.messages),
            arrived=time.time(),
        )
        self.calls.append(made)
        if self._random.random() < self.mishaps:
            made.mishap = self._random.choice([*_SPOILT, *_WRONG])
        if made.mishap == "hangs" and not self._pace.hangs:
            made.mishap = "500"
        try:
            if self.is_down:
                made.mishap = "outage"
                return web.Response(status=self._random.choice([500, 502, 503]), text="upstream error")
            if self._hold:
                await self._hold(request)
            await asyncio.sleep(self._random.expovariate(1 / self._pace.thinking))
            if made.spoilt:
                reply = _SPOILT[made.mishap](request)
                return await reply if made.mishap == "hangs" else reply
            reply = _WRONG.get(made.mishap) or _work(request)
            reply = reply if isinstance(reply, Reply) else reply(request)
            return Reply(f"{reply.text or ''} {made.tag}", reply.calls)
        finally:
            made.ended = time.time()


def _work(request):
    situation = request.brief.partition("# Situation")[2].partition("\n# ")[0]
    has_result = any("error" not in result for result in request.results)
    if request.deliverable == "review":
        author = re.search(r"Under review: \S+ \(by (\w+)\)", request.task)
        if author and "to-revise" in situation and "# Why this step is being done again" not in request.brief:
            return verdict("revise", author[1])
        if "to-block" in situation and "# Guidance from the chairman" not in request.brief:
            return verdict("block")
    if request.deliverable and not has_result:
        if request.deliverable == "backtest":
            return call("backtest", code="def on_bar(bar):\n    return 1\n")
        if request.role in ("bullish_researcher", "copywriter"):
            return ask("bearish_researcher" if request.role == "bullish_researcher" else "creative")
        if "to-pay" in request.task and request.role == "secretary":
            return pay()
        if "to-remember" in request.task:
            return call(
                "memory_write", text=re.search(r"Errand \w+", request.task)[0], kind="note", agent=None
            )
    return submit() if request.deliverable else usual
