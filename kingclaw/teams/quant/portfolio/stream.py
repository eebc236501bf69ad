"""The one stream that orders everything that changes his risk."""

from collections.abc import Iterable

from kingclaw.sdk import EventLog, TeamStream
from kingclaw.teams.quant.portfolio.state import Portfolio, fold
from proto.events import Event

STREAM = TeamStream("portfolio")


def portfolio_of(events: Iterable[Event]) -> Portfolio:
    return fold(event.body for event in events)


async def read_portfolio(log: EventLog) -> Portfolio:
    return portfolio_of(await STREAM.read(log))
