"""The intent that comes before code asks a source about his symbols. One covers a day's requests."""

from collections.abc import Collection
from datetime import UTC, date

from kingclaw.sdk import TeamContext, TeamStream
from proto.events import Body, Event

STREAM = TeamStream("sources")
_RECENT = 50


class SourcesWanted(Body, frozen=True):
    """On this day, by UTC, sources may be asked for `what` of these symbols. Asking changes nothing there."""

    TYPE = "team.sources.wanted"
    day: date
    what: str
    symbols: tuple[str, ...]


async def commit_intent(context: TeamContext, what: str, symbols: Collection[str]) -> None:
    day = context.now.astimezone(UTC).date()

    def decide(events: list[Event]) -> list[Body]:
        intents = (event.body for event in events[-_RECENT:] if isinstance(event.body, SourcesWanted))
        covered = {
            symbol for each in intents if (each.day, each.what) == (day, what) for symbol in each.symbols
        }
        return [SourcesWanted(day, what, new)] if (new := tuple(sorted({*symbols} - covered))) else []

    if wanted := decide(await context.log.tail(STREAM.stream, _RECENT)):
        await context.change(STREAM, decide, key=repr(wanted))
