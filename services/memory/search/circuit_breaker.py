"""How long to wait for the embedder, and how long to leave it alone once it is down."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from time import monotonic
from typing import TypeVar

from kingclaw.errors import Unavailable
from kingclaw.platform.backoff import Backoff
from services.memory.embedding.base import Embedder, Vector

QUERY_SECONDS = 5.0
FIRST_QUERY_SECONDS = 20.0  # it has to load the model, perhaps on a busy machine
PAUSES = Backoff(1, 30)

T = TypeVar("T")


class CircuitBreaker:
    """Both calls raise Unavailable with the cause, at once if the embedder is known to be down."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._failures, self._resume_at = 0, 0.0
        self._overdue: set[asyncio.Task[Vector | None]] = set()
        self._asked = False
        self.failure: str | None = None

    async def embed(self, texts: Sequence[str]) -> list[Vector | None]:
        return await self._call(lambda: self._embedder.embed(texts))

    async def embed_query(self, text: str) -> Vector | None:
        # While one query is overdue, as during a download, the next ones do not wait too.
        if not self._overdue:
            task = asyncio.create_task(self._call(lambda: self._embedder.embed_query(text)))
            task.add_done_callback(self._settle)
            seconds, self._asked = QUERY_SECONDS if self._asked else FIRST_QUERY_SECONDS, True
            await asyncio.wait([task], timeout=seconds)
            if task.done():
                return task.result()
            self._overdue.add(task)
        raise Unavailable(f"the embedding model {self._embedder.name} is still loading, or slow to answer")

    def _settle(self, task: asyncio.Task[Vector | None]) -> None:
        self._overdue.discard(task)
        if not task.cancelled():
            task.exception()  # nobody may be left to read it, and `failure` has it

    async def _call(self, work: Callable[[], Awaitable[T]]) -> T:
        if monotonic() < self._resume_at:
            raise Unavailable(self.failure)
        try:
            result = await work()
        except Unavailable as error:
            self._resume_at = monotonic() + PAUSES.after(self._failures)  # a first failure brings none
            self._failures += 1
            self.failure = str(error)
            raise
        self._failures, self._resume_at, self.failure = 0, 0.0, None
        return result
