"""A price file in the log, with what its source said beside it, so that every replica checks it alike."""

import asyncio
import functools
from datetime import date
from typing import Any

import msgspec

from kingclaw.sdk import EventLog, Settings, ToolContext
from kingclaw.teams.quant.market.actions import Action
from kingclaw.teams.quant.market.check import Evidence, check_series
from kingclaw.teams.quant.market.instruments import Instrument
from kingclaw.teams.quant.market.prices import read_prices
from kingclaw.teams.quant.market.series import Series
from proto.plan import FileRef


class Note(msgspec.Struct, frozen=True):
    """A source's note as it is stored. Reading one loads no source."""

    kind: str
    day: date
    values: dict[str, Any] = {}
    warns: bool = False


class _Metadata(msgspec.Struct, frozen=True):
    actions: tuple[Action, ...] = ()
    actions_known: bool = False
    notes: tuple[Note, ...] = ()


class Checked(msgspec.Struct, frozen=True):
    file: FileRef
    series: Series
    notes: list[Note]


async def fetch_and_store(context: ToolContext, instrument: Instrument) -> FileRef:
    from kingclaw.lib.web.throttle import Throttle
    from kingclaw.teams.quant.sources.prices import fetch_prices

    log = context.log
    fetched = await fetch_prices(instrument, context.flow.as_of, Throttle(log.database), context.settings)
    metadata = msgspec.convert(fetched, _Metadata, from_attributes=True)
    return FileRef(
        fetched.name or instrument.symbol,
        await log.store_blob(fetched.csv),
        source=fetched.source,
        adjusted=fetched.adjusted,
        metadata=await log.store_blob(msgspec.json.encode(metadata)),
    )


async def fetch_series(instrument: Instrument, log: EventLog, settings: Settings) -> Series:
    """Up to the last close. It is not stored, which would add its whole history to the log each day."""
    from kingclaw.lib.web.throttle import Throttle
    from kingclaw.teams.quant.sources.prices import fetch_prices

    fetched = await fetch_prices(instrument, None, Throttle(log.database), settings)
    noted = tuple(note.day for note in fetched.notes)
    evidence = Evidence(fetched.actions, fetched.actions_known, fetched.adjusted, None, noted)
    return await asyncio.to_thread(
        lambda: check_series(read_prices(fetched.csv, instrument.symbol), instrument, evidence)
    )


async def load_checked(
    context: ToolContext, file: FileRef, instrument: Instrument, until: date | None, closed: date | None
) -> Checked:
    """Made from nothing later than `until`. `closed` is as in `Evidence`."""
    content, *stored = await context.log.blobs([file.hash, *filter(None, [file.metadata])])
    metadata = msgspec.json.decode(stored[0], type=_Metadata) if stored else _Metadata()
    notes = [note for note in metadata.notes if until is None or note.day <= until]
    noted = tuple(note.day for note in notes)
    evidence = Evidence(metadata.actions, metadata.actions_known, file.adjusted, closed, noted)
    return Checked(
        file, await asyncio.to_thread(_check, content, file.name, instrument, evidence, until), notes
    )


_read_prices = functools.lru_cache(maxsize=2)(read_prices)


@functools.lru_cache(maxsize=4)
def _check(
    content: bytes, name: str, instrument: Instrument, evidence: Evidence, until: date | None
) -> Series:
    prices = _read_prices(content, name)
    return check_series(prices.until(until) if until else prices, instrument, evidence)
