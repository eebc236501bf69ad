"""Calls that arrive while one round trip is under way share the next, so load makes each of them cheaper."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Sequence
from typing import Generic, TypeVar

from kingclaw.errors import Unavailable

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)
Result = TypeVar("Result")


class Batched(Generic[Item, Result]):
    """`work` gives one result for each item, and begins after the call, so no result is stale.

    It must be safe to repeat: a batch that fails is tried again one by one, so that a bad item fails alone.
    A batch is closed once the `weight` of its items reaches `most`.
    """

    def __init__(
        self,
        work: Callable[[list[Item]], Awaitable[Sequence[Result]]],
        most: int = 500,
        weight: Callable[[Item], int] = lambda _: 1,
    ) -> None:
        self._work = work
        self._most = most
        self._weight = weight
        self._waiting: list[tuple[Item, asyncio.Future[Result]]] = []
        self._task: asyncio.Task[None] | None = None

    async def __call__(self, item: Item) -> Result:
        done: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, done))
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._serve())
        return await done

    async def _serve(self) -> None:
        while self._waiting:
            count, weight = 0, 0
            while count < len(self._waiting) and weight < self._most:
                weight += self._weight(self._waiting[count][0])
                count += 1
            batch, self._waiting = self._waiting[:count], self._waiting[count:]
            await self._run(batch)

    async def _run(self, batch: list[tuple[Item, asyncio.Future[Result]]]) -> None:
        try:
            for (_, done), result in zip(batch, await self._work([item for item, _ in batch]), strict=True):
                if not done.done():
                    done.set_result(result)
        except Exception as error:
            for item, done in batch:
                if len(batch) > 1 and not isinstance(error, Unavailable):
                    await self._run([(item, done)])
                elif not done.done():
                    done.set_exception(error)


def shared(read: Callable[[list[Key]], Awaitable[Sequence[Result]]]) -> Batched[Key, Result]:
    """Batched reads, of which those that ask for the same thing get the same answer. Nobody may change it."""

    async def read_each_once(asked: list[Key]) -> list[Result]:
        keys = [*dict.fromkeys(asked)]
        found = dict(zip(keys, await read(keys), strict=True))
        return [found[key] for key in asked]

    return Batched(read_each_once)
