"""The envelope that every event shares. The bodies are in the `*_events` modules."""

from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from typing import Any, ClassVar
from uuid import UUID

import msgspec

from proto.base import Record

Upcaster = Callable[[dict[str, Any]], dict[str, Any]]
BODIES: dict[str, type["Body"]] = {}


class Body(Record, frozen=True):
    """A new optional field needs nothing more. A change of meaning needs a new version and an upcaster."""

    TYPE: ClassVar[str]
    SCHEMA_VERSION: ClassVar[int] = 1
    UPCASTERS: ClassVar[dict[int, Upcaster]] = {}  # by the version that each turns into the next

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
        """The data as today's type, or None for a type that this release does not know.

        Raises msgspec.DecodeError if it does not fit, or has a meaning that only a later release knows.
        """
        if (kind := BODIES.get(self.type)) is None:
            return None
        if self.schema_version == kind.SCHEMA_VERSION:
            return msgspec.json.decode(self.data, type=kind)
        if self.schema_version not in kind.UPCASTERS:
            raise msgspec.ValidationError(
                f"{self.type} is of version {self.schema_version}; this release reads {kind.SCHEMA_VERSION}"
            )
        data = msgspec.json.decode(self.data)
        try:
            for version in range(self.schema_version, kind.SCHEMA_VERSION):
                data = kind.UPCASTERS[version](data)
        except (LookupError, TypeError, AttributeError) as error:
            raise msgspec.ValidationError(f"{self.type} does not fit its version: {error!r}") from None
        return msgspec.json.decode(msgspec.json.encode(data), type=kind)


def types(*bodies: type[Body]) -> list[str]:
    return [body.TYPE for body in bodies]
