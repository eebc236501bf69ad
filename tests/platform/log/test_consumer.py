import asyncio
from functools import partial

import pytest

from kingclaw.errors import Unavailable
from kingclaw.platform import loop
from kingclaw.platform.log import consumer
from kingclaw.platform.log.consumer import Consumer
from tests.platform.log.writing import note, started, write


class Handler:
    """Keeps the text of each note, and raises for those in `failing`."""

    def __init__(self, **failing):
        self.failing = failing
        self.seen = []
        self.news = asyncio.Queue()

    async def __call__(self, event):
        if error := self.failing.get(event.body.note):
            raise error
        self.seen.append(event.body.note)
        self.news.put_nowait(event.body.note)


def notes(log, handler, **options):
    return Consumer("test", log, handler, types=["flow.resumed"], **options)


def parked(owner):
    return owner.execute("SELECT stream, error FROM parked").fetchall()


@pytest.fixture
def eager_retries(monkeypatch):
    monkeypatch.setattr(consumer, "RETRY_PARKED_SECONDS", 0)


async def test_a_consumer_goes_on_from_its_saved_position_with_its_types_only(ceo):
    await write(ceo, "f", started("f"), note("a"))
    first = notes(ceo, before := Handler())
    await first.catch_up()
    await first.save()
    await write(ceo, "f", note("b"))
    await notes(ceo, after := Handler()).catch_up()
    assert (before.seen, after.seen) == (["a"], ["b"])


async def test_a_consumer_saves_its_position_when_it_stops(ceo, bus, owner):
    await write(ceo, "f", note("a"))
    running = notes(ceo, Handler())
    async with running.running(bus):
        await running.catch_up()
    assert owner.execute("SELECT name, position FROM consumers").fetchall() == [("test", 1)]


@pytest.mark.parametrize("by", ["wake-up", "sweep"])
async def test_either_a_wake_up_or_the_sweep_alone_delivers_news(ceo, open_log, bus, monkeypatch, by):
    monkeypatch.setattr(consumer, "repeating", partial(loop.repeating, every=0.02 if by == "sweep" else 3600))
    writer = ceo if by == "sweep" else await open_log("ceo", wake=bus.wake)
    handler = Handler()
    async with notes(ceo, handler).running(bus), asyncio.timeout(30):
        for text in "abc":
            await write(writer, "f", note(text))
            assert await handler.news.get() == text


async def test_a_bad_event_parks_only_its_own_stream_until_a_retry_works(ceo, owner, eager_retries):
    await write(ceo, "f", note("f1"), note("f2"), note("f3"))
    await write(ceo, "g", note("g1"))
    reading = notes(ceo, handler := Handler(f2=ValueError("bad")))
    await reading.catch_up()
    await write(ceo, "f", note("f4"))
    await write(ceo, "g", note("g2"))
    await reading.catch_up()
    assert handler.seen == ["f1", "g1", "g2"]
    assert parked(owner) == [("flow-f", "ValueError('bad')")]

    handler.failing.clear()
    await write(ceo, "f", note("f5"))
    await reading.catch_up()
    assert handler.seen[3:] == ["f2", "f3", "f4", "f5"]
    assert parked(owner) == []


async def test_a_parked_stream_is_tried_again_at_start_up(ceo):
    await write(ceo, "f", note("a"), note("b"), note("c"))
    first = notes(ceo, Handler(b=ValueError()))
    await first.catch_up()
    await first.save()
    await notes(ceo, handler := Handler()).catch_up()
    assert handler.seen == ["b", "c"]


async def test_a_stream_that_another_replica_unparked_is_not_skipped_for_ever(ceo, eager_retries):
    await write(ceo, "f", note("a"))
    survivor = notes(ceo, handler := Handler(a=ValueError()))
    await survivor.catch_up()
    await notes(ceo, Handler()).catch_up()
    handler.failing.clear()
    await write(ceo, "f", note("b"))
    await survivor.catch_up()
    assert handler.seen == ["a", "b"]


async def test_an_outage_parks_nothing_and_loses_nothing(ceo, owner):
    await write(ceo, "f", note("a"), note("b"))
    reading = notes(ceo, handler := Handler(a=Unavailable("down")))
    with pytest.raises(Unavailable):
        await reading.catch_up()
    await reading.save()
    assert (handler.seen, parked(owner)) == ([], [])
    await notes(ceo, handler := Handler()).catch_up()
    assert handler.seen == ["a", "b"]


async def test_lanes_run_together_and_each_in_order(ceo):
    await write(ceo, "f", note("f1"), note("f2"))
    await write(ceo, "g", note("g1"))
    handler = Handler()

    async def slow_on_f1(event):
        if event.body.note == "f1":
            await handler.news.get()
        await handler(event)

    async with asyncio.timeout(30):
        await notes(ceo, slow_on_f1, lane=lambda event: event.flow).catch_up()
    assert handler.seen == ["g1", "f1", "f2"]


async def test_background_work_outlives_a_failure():
    rounds, again = iter([ValueError("once")]), asyncio.Event()

    async def work():
        if error := next(rounds, None):
            raise error
        again.set()

    async with loop.repeating("test", work, every=0.01), asyncio.timeout(30):
        assert await again.wait()
