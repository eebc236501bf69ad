"""Copies every event to JetStream for outside listeners. Nothing of ours depends on that copy."""

import asyncio
from contextlib import suppress

import msgspec
import nats.errors
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription
from nats.js.api import StreamConfig
from nats.js.errors import NotFoundError

from kingclaw.errors import Unavailable
from kingclaw.platform.bus import Bus
from kingclaw.platform.log.consumer import Consumer
from kingclaw.platform.log.store import EventLog
from proto import subjects
from proto.events import Event

STREAM = StreamConfig(
    name=subjects.EVENTS_STREAM, subjects=[subjects.EVENTS], max_age=7 * 86400, max_bytes=2**28
)
_HEADER_BYTES = 100
_ACK_SECONDS = 5


def relay(log: EventLog, bus: Bus) -> Consumer:
    sending = _Sending(bus)
    return Consumer("relay", log, sending.publish, settle=sending.settle)


class _Receipt(msgspec.Struct):
    error: dict[str, object] | None = None


class _Sending:
    """Counts JetStream's receipts in one inbox. The client's own way takes twice the CPU for each event."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._inbox: Subscription | None = None  # None until the stream is known to exist
        self._room = 0  # for one event
        self._receipts: asyncio.Queue[Msg] = asyncio.Queue()
        self._owed = 0

    async def publish(self, event: Event) -> None:
        try:
            inbox = self._inbox or await self._open()
            payload = msgspec.json.encode(event)
            if len(payload) > self._room:
                payload = msgspec.json.encode(msgspec.structs.replace(event, data=msgspec.Raw(b"null")))
            headers = {"Nats-Msg-Id": str(event.id)}
            await self._bus.connection.publish(subjects.event(event.type), payload, inbox.subject, headers)
            self._owed += 1
        except nats.errors.Error as error:
            raise await self._refused(repr(error)) from None

    async def settle(self) -> None:
        try:
            async with asyncio.timeout(_ACK_SECONDS):
                while self._owed and self._inbox:
                    reply = (await self._receipts.get()).data
                    receipt = msgspec.json.decode(reply, type=_Receipt) if reply else None
                    if receipt is None or receipt.error:
                        raise await self._refused(receipt.error if receipt else "there is no stream")
                    self._owed -= 1
        except TimeoutError:
            raise await self._refused("it did not answer") from None

    async def _open(self) -> Subscription:
        bus = self._bus
        limit = (await ensure_stream(bus)).max_msg_size or -1
        self._room = bus.max_payload if limit < 0 else min(bus.max_payload, limit - _HEADER_BYTES)
        self._receipts = asyncio.Queue()
        self._inbox = await bus.connection.subscribe(bus.connection.new_inbox(), cb=self._receipts.put)
        return self._inbox

    async def _refused(self, cause: object) -> Unavailable:
        """NATS may have been wiped. A new inbox also keeps late receipts from counting for other events."""
        inbox, self._inbox, self._owed = self._inbox, None, 0
        if inbox:
            with suppress(nats.errors.Error):
                await inbox.unsubscribe()
        return Unavailable(f"JetStream did not take an event: {cause}")


async def ensure_stream(bus: Bus) -> StreamConfig:
    """Create the stream if it is missing. One that exists keeps the limits that an operator gave it."""
    jetstream = bus.connection.jetstream()
    try:
        return (await jetstream.stream_info(subjects.EVENTS_STREAM)).config
    except NotFoundError:
        return (await jetstream.add_stream(STREAM)).config
