"""Copies every event to JetStream for outside listeners. Nothing of ours depends on that copy."""

import asyncio

import msgspec
import nats.errors
from nats.js.api import PubAck, StreamConfig
from nats.js.errors import NotFoundError

from kingclaw.bus import Bus
from kingclaw.errors import Unavailable
from kingclaw.log.consumer import Consumer
from kingclaw.log.store import EventLog
from proto import subjects
from proto.events import Event

STREAM = StreamConfig(
    name=subjects.EVENTS_STREAM, subjects=[subjects.EVENTS], max_age=7 * 86400, max_bytes=2**28
)
_HEADER_BYTES = 100
_ACK_SECONDS = 5


def relay(log: EventLog, bus: Bus) -> Consumer:
    jetstream = bus.connection.jetstream()
    room: int | None = None  # for one event; None until the stream is known to exist
    receipts: list[asyncio.Future[PubAck]] = []

    async def publish(event: Event) -> None:
        nonlocal room
        try:
            if room is None:
                limit = (await ensure_stream(bus)).max_msg_size or -1
                room = bus.max_payload if limit < 0 else min(bus.max_payload, limit - _HEADER_BYTES)
            payload = msgspec.json.encode(event)
            if len(payload) > room:
                payload = msgspec.json.encode(msgspec.structs.replace(event, data=msgspec.Raw(b"null")))
            headers = {"Nats-Msg-Id": str(event.id)}
            receipts.append(
                await jetstream.publish_async(subjects.event(event.type), payload, headers=headers)
            )
        except nats.errors.Error as error:
            raise refused(error) from None

    async def settle() -> None:
        try:
            async with asyncio.timeout(_ACK_SECONDS):
                for receipt in receipts:
                    await asyncio.shield(receipt)  # or stopping would cancel it for the last catch-up too
        except (nats.errors.Error, TimeoutError) as error:
            raise refused(error) from None
        receipts.clear()

    def refused(error: Exception) -> Unavailable:
        nonlocal room
        room = None  # NATS may have been wiped
        for receipt in receipts:
            if not receipt.cancel() and not receipt.cancelled():
                receipt.exception()  # seen, so that asyncio does not report it
        receipts.clear()
        return Unavailable(f"JetStream did not take an event: {error!r}")

    return Consumer("relay", log, publish, settle=settle)


async def ensure_stream(bus: Bus) -> StreamConfig:
    """Create the stream if it is missing. One that exists keeps the limits that an operator gave it."""
    jetstream = bus.connection.jetstream()
    try:
        return (await jetstream.stream_info(subjects.EVENTS_STREAM)).config
    except NotFoundError:
        return (await jetstream.add_stream(STREAM)).config
