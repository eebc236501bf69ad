"""Copies every event to JetStream for outside listeners. Nothing of ours depends on that copy."""

import msgspec
import nats.errors
from nats.js.api import StreamConfig
from nats.js.errors import NoStreamResponseError

from kingclaw.bus import Bus
from kingclaw.errors import Unavailable
from kingclaw.log.consumer import Consumer
from kingclaw.log.store import EventLog
from proto import subjects
from proto.events import Event

STREAM = StreamConfig(
    name=subjects.EVENTS_STREAM, subjects=[subjects.EVENTS], max_age=7 * 86400, max_bytes=2**28
)


def relay(log: EventLog, bus: Bus) -> Consumer:
    jetstream = bus.connection.jetstream()
    stream_exists = False

    async def publish(event: Event) -> None:
        nonlocal stream_exists
        payload = msgspec.json.encode(event)
        if len(payload) > bus.max_payload:
            payload = msgspec.json.encode(msgspec.structs.replace(event, data=msgspec.Raw(b"null")))
        try:
            if not stream_exists:
                await ensure_stream(bus)
                stream_exists = True
            await jetstream.publish(
                subjects.event(event.type), payload, headers={"Nats-Msg-Id": str(event.id)}
            )
        except (nats.errors.Error, NoStreamResponseError) as error:
            stream_exists = False  # NATS may have been wiped
            raise Unavailable(f"JetStream did not take an event: {error}") from None

    return Consumer("relay", log, publish)


async def ensure_stream(bus: Bus) -> None:
    """Create the stream if it is missing. One that exists keeps the limits that an operator gave it."""
    jetstream = bus.connection.jetstream()
    try:
        await jetstream.stream_info(subjects.EVENTS_STREAM)
    except nats.js.errors.NotFoundError:
        await jetstream.add_stream(STREAM)
