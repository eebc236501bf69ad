import asyncio

from kingclaw.errors import Unavailable
from kingclaw.platform.batching import Batched


async def test_a_bad_item_fails_alone():
    async def invert(numbers):
        return [1 / number for number in numbers]

    first, bad, last = await asyncio.gather(*map(Batched(invert), [1, 0, 2]), return_exceptions=True)
    assert (first, type(bad), last) == (1, ZeroDivisionError, 0.5)


async def test_an_outage_fails_the_whole_batch_with_one_try():
    tries = []

    async def away(items):
        tries.append(items)
        raise Unavailable("down")

    outcomes = await asyncio.gather(*map(Batched(away), "ab"), return_exceptions=True)
    assert [*map(type, outcomes)] == [Unavailable] * 2 and tries == [["a", "b"]]
