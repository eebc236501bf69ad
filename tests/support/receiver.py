"""The far end of a webhook."""

import asyncio
import base64
import json
from collections import deque
from contextlib import asynccontextmanager
from typing import NamedTuple, get_args

from aiohttp import web

from proto.plan import ApprovalKind
from tests.support.loopback import loopback

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


class Delivery(NamedTuple):
    kind: str
    body: bytes
    headers: dict

    @property
    def packet(self):
        return json.loads(self.body)


class Receiver:
    """It answers 200, or else the next of `answers`: a status, or an event to wait for first."""

    def __init__(self):
        self.received = []
        self.answers = deque()
        self.reached = asyncio.Event()

    def hold(self):
        self.answers.append(release := asyncio.Event())
        return release

    def connectors(self, extra=""):
        """One for each kind of approval, at a path of its own."""
        return "".join(
            f'[connectors.{kind}]\nwebhook = "{self.url}/{kind}"\nsecret_env = "HOOK_SECRET"\n{extra}\n'
            for kind in get_args(ApprovalKind)
        )

    async def _answer(self, request):
        self.received.append(
            Delivery(request.match_info["kind"], await request.read(), dict(request.headers))
        )
        self.reached.set()
        answer = self.answers.popleft() if self.answers else 200
        if isinstance(answer, asyncio.Event):
            await answer.wait()
            answer = 200
        return web.Response(status=answer, text="receipt 42", headers={"Location": "/elsewhere"})

    @asynccontextmanager
    async def serving(self):
        app = web.Application()
        app.router.add_route("*", "/{kind}", self._answer)
        async with loopback(app) as url:
            self.url = url
            yield self
