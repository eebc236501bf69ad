"""A connection to both servers."""

from typing import NamedTuple

from kingclaw.platform.bus import Bus
from kingclaw.platform.log.store import EventLog


class Link(NamedTuple):
    """One user's connections."""

    log: EventLog
    bus: Bus
