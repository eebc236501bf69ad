import asyncio

import pytest

from kingclaw.platform.batching import Batched
from tests.platform.log.writing import note, started, write


async def test_a_flow_that_was_read_a_moment_ago_is_never_stale(ceo, open_log):
    other = await open_log("ceo")
    await write(ceo, "f", started("f"))
    for count in range(1, 4):
        events = await other.flow("f", stream="flow-f")
        assert [event.version for event in events] == [*range(1, count + 1)]
        events.clear()  # a reader's list is its own
        await write(ceo, "f", note())


async def test_reads_that_share_a_query_each_get_their_own_events(ceo):
    for flow in "ab":
        await write(ceo, flow, started(flow), note())
    found = await asyncio.gather(
        ceo.flow("a", stream="flow-a"),
        ceo.flow("b", ["flow.started"]),
        ceo.flow("no\x00such", ["flow.started"]),
        ceo.flow("b", stream="flow-b", after=3),
        ceo.flow("a", stream="flow-a"),
    )
    assert [[event.position for event in events] for events in found] == [[1, 2], [3], [], [4], [1, 2]]


async def test_a_call_that_arrives_during_a_round_waits_for_the_next_and_a_failure_ends_only_its_round():
    rounds, begun, release = [], asyncio.Event(), asyncio.Event()

    async def work(items):
        rounds.append(items)
        begun.set()
        await release.wait()
        return [10 // item for item in items]

    batched = Batched(work)
    first = asyncio.create_task(batched(0))
    await begun.wait()
    later = asyncio.gather(batched(2), batched(5))
    release.set()
    with pytest.raises(ZeroDivisionError):
        await first
    assert (await later, rounds) == ([5, 2], [[0], [2, 5]])
