from contextlib import suppress

import msgspec
import nats.js.errors
import pytest

from kingclaw.errors import Unavailable
from kingclaw.platform.log.relay import relay
from proto.subjects import EVENTS_STREAM
from tests.platform.log.writing import everything, note, started, write


@pytest.fixture
async def jetstream(bus):
    jetstream = bus.connection.jetstream()
    with suppress(nats.js.errors.NotFoundError):  # the server is shared with the tests before
        await jetstream.delete_stream(EVENTS_STREAM)
    yield jetstream
    with suppress(nats.js.errors.NotFoundError):
        await jetstream.delete_stream(EVENTS_STREAM)


async def relayed(jetstream):
    count = (await jetstream.stream_info(EVENTS_STREAM)).state.messages
    messages = [await jetstream.get_msg(EVENTS_STREAM, n + 1) for n in range(count)]
    return [{"subject": message.subject, **msgspec.json.decode(message.data)} for message in messages]


async def test_every_event_is_relayed_once_even_if_the_position_was_never_saved(ceo, bus, jetstream):
    await write(ceo, "f", started("f"), note("台積電"))
    await relay(ceo, bus).catch_up()
    await write(ceo, "g", started("g"))
    await relay(ceo, bus).catch_up()
    assert await relayed(jetstream) == [
        {"subject": f"kingclaw.events.{event.type}", **msgspec.json.decode(msgspec.json.encode(event))}
        for event in await everything(ceo)
    ]


async def test_the_relay_goes_on_after_nats_is_wiped(ceo, bus, jetstream, owner):
    relaying = relay(ceo, bus)
    await write(ceo, "f", note("before"))
    await relaying.catch_up()
    await jetstream.delete_stream(EVENTS_STREAM)
    await write(ceo, "f", note("after"))
    with pytest.raises(Unavailable):
        await relaying.catch_up()
    await relaying.catch_up()
    assert [event["data"]["note"] for event in await relayed(jetstream)] == ["after"]
    assert owner.execute("SELECT * FROM parked").fetchall() == []


async def test_an_event_too_large_for_nats_is_relayed_without_its_data(ceo, bus, jetstream):
    limit = bus.connection.max_payload
    await write(ceo, "f", note("x" * limit), note("x" * (limit - 300)), note("small"))
    await relay(ceo, bus).catch_up()
    assert [(event["position"], event["data"]) for event in await relayed(jetstream)] == [
        (1, None),
        (2, None),
        (3, {"by": "chairman", "note": "small"}),
    ]


async def test_an_operators_limits_on_the_stream_are_kept_and_block_nothing(ceo, bus, jetstream):
    await jetstream.add_stream(name=EVENTS_STREAM, subjects=["kingclaw.events.>"], max_msg_size=10_000)
    await write(ceo, "f", note("x" * 10_000), note("small"))
    await relay(ceo, bus).catch_up()
    assert [bool(event["data"]) for event in await relayed(jetstream)] == [False, True]
    assert (await jetstream.stream_info(EVENTS_STREAM)).config.max_msg_size == 10_000


async def test_an_event_that_jetstream_refuses_is_sent_again(ceo, bus, jetstream):
    stream = {"name": EVENTS_STREAM, "subjects": ["kingclaw.events.>"], "discard": "new"}
    await jetstream.add_stream(**stream, max_msgs=1)
    await write(ceo, "f", note("first"), note("second"))
    relaying = relay(ceo, bus)
    with pytest.raises(Unavailable, match="maximum messages"):
        await relaying.catch_up()
    await jetstream.update_stream(**stream)
    await relaying.catch_up()
    assert [event["data"]["note"] for event in await relayed(jetstream)] == ["first", "second"]
