"""Notes in JSON Lines."""

import json
from datetime import tzinfo

import msgspec

from kingclaw.errors import BadInput
from kingclaw.lib.dates import parse_moment
from kingclaw.platform.text import DECODE_ERRORS, explain, scrub
from proto.memory import Change

MAX_FILE_BYTES = 256 * 2**20
_SHAPE = 'each line must be one whole JSON object, such as {"text": "…"}'


class _Note(msgspec.Struct):
    text: str
    id: str | int | None = None
    date: str | None = None


def read_notes(text: str, name: str, zone: tzinfo) -> list[Change]:
    """All of the file is checked before any of it is stored. Other keys are ignored."""
    changes, first_seen = [], dict[str, tuple[int, str]]()
    for number, line in enumerate(text.replace("\r", "\n").split("\n"), 1):
        if not line.strip():
            continue
        try:
            fields = scrub(json.loads(line))
            if not isinstance(fields, dict):
                raise BadInput(_SHAPE)
            note = msgspec.convert({key.strip().lower(): value for key, value in fields.items()}, _Note)
            day = parse_moment(note.date, zone).astimezone(zone).date() if note.date else None
            given = {"text": note.text, "id": None if note.id in (None, "") else str(note.id)}
            change = msgspec.convert(given | {"kind": "note", "day": day}, Change)
            if change.id and (first := first_seen.setdefault(change.id, (number, note.text)))[1] != note.text:
                raise BadInput(f"line {first[0]} has the id {change.id!r} too")
        except json.JSONDecodeError as error:
            raise BadInput(f"{name}, line {number}, column {error.colno}: {_SHAPE}") from None
        except (*DECODE_ERRORS, ValueError, BadInput) as error:
            raise BadInput(f"{name}, line {number}: {explain(error)}") from None
        changes.append(change)
    if not changes:
        raise BadInput(f"{name} holds no notes")
    return changes
