"""An OpenAI-compatible embeddings server on loopback. Texts on one topic get the same direction."""

import asyncio
from contextlib import asynccontextmanager

from aiohttp import web

from tests.support.loopback import loopback

TOPICS = [("槓桿", "leverage"), ("廣告", "advert"), ("部署", "deploy")]


class FakeEmbeddings:
    def __init__(self):
        self.requests = []  # (model, texts, the Authorization header)
        self.reply = None  # a function of the texts; the response that it gives replaces the vectors
        self.extra_dimensions = 0
        self.reached, self.open = asyncio.Event(), asyncio.Event()
        self.open.set()

    def texts(self, model="fake"):
        return [text for name, texts, _ in self.requests if name == model for text in texts]

    def config(self, model="fake"):
        return f'[embedding]\nmodel = "{model}"\nbase_url = "{self.url}"\n'

    def vector(self, text):
        topics = [3.0 * any(word in text for word in words) for words in TOPICS]
        return [*topics, 1.0, *[0.0] * self.extra_dimensions]

    async def _embed(self, request):
        body = await request.json()
        self.requests.append((body["model"], body["input"], request.headers.get("Authorization")))
        self.reached.set()
        await self.open.wait()
        if self.reply and (response := self.reply(body["input"])) is not None:
            return response
        data = [{"index": n, "embedding": self.vector(text)} for n, text in enumerate(body["input"])]
        return web.json_response({"data": data[::-1]})  # only `index` says which is which

    @asynccontextmanager
    async def serving(self):
        app = web.Application()
        app.router.add_post("/v1/embeddings", self._embed)
        async with loopback(app) as url:
            self.url = f"{url}/v1"
            try:
                yield self
            finally:
                self.open.set()
