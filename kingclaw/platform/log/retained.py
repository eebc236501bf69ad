"""The copy of recent events that JetStream keeps for outside listeners."""

import nats.errors
from nats.js.errors import NotFoundError

from kingclaw.errors import Unavailable
from kingclaw.platform.bus import Bus
from proto import subjects


async def purge_retained(bus: Bus) -> None:
    """All of it. A listener that was behind reads the rest from the log."""
    try:
        await bus.connection.jetstream().purge_stream(subjects.EVENTS_STREAM)
    except NotFoundError:
        pass
    except nats.errors.Error as error:
        # A request that the login may not make is never answered.
        raise Unavailable(
            f"the words are gone from Postgres, but NATS has not purged {subjects.EVENTS_STREAM} ({error}); "
            "run this again with a login that may, or wait 7 days for its events to expire"
        ) from None
