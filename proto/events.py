"""The envelope that every event shares. The bodies are in the `*_events` modules."""

from datetime import datetime
from functools import cached_property
from typing import ClassVar
from uuid import UUID

import msgspec

from proto.base import Record

BODIES: dict[str, type["Body"]] = {}


class Body(Record, frozen=True):
    TYPE: ClassVar[str]
    SCHEMA_VERSION: ClassVar[int] = 1

    def __init_subclass__(cls) -> None:
        BODIES[cls.TYPE] = cls


class Event(msgspec.Struct, frozen=True, dict=True):
    position: int
    id: UUID
    stream: str
    version: int
    type: str
    schema_version: int
    flow: str | None
    cause: UUID | None
    actor: str
    rehearsal: bool
    at: datetime
    data: msgspec.Raw

    @cached_property
    def body(self) -> Body | None:
        """The typed data, or None for a type that this release does not know."""
        kind = BODIES.get(self.type)
        return msgspec.json.decode(self.data, type=kind) if kind else None


def types(*bodies: type[Body]) -> list[str]:
    return [body.TYPE for body in bodies]
