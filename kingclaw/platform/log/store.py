"""Appending and reading events, and the files and long texts that they refer to by hash."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar
from uuid import UUID, uuid4

import msgspec
from cachetools import TTLCache

from kingclaw.errors import BadInput, KingClawError, NotFound
from kingclaw.platform.batching import Batched, shared
from kingclaw.platform.log.database import Database, Params
from kingclaw.platform.log.reading import COLUMNS, Wanted, event_from, read
from kingclaw.platform.secrets import Secrets
from kingclaw.platform.text import scrub, storable
from proto import subjects
from proto.budgets import TaskHeld
from proto.erasure import ERASED_STREAM
from proto.events import Body, Event
from proto.flow_events import ActionEnded, ApprovalRequested, FlowEnded, FlowEscalated

MAX_APPEND_BYTES = 64 * 2**20
MAX_BLOB_BYTES = 32 * 2**20
PAGE = 500
# After a blob's hash, it names what the owner has left of it: the text less some words, or nothing.
TOMBSTONE = ".left"
_BATCH_BYTES = 8 * 2**20
_KEPT_BYTES, _KEPT_SECONDS = 64 * 2**20, 5

State = TypeVar("State")

Wake = Callable[[Iterable[str]], Awaitable[None]]
# Is told of each committed append: its events, stream, flow and actor.
Observe = Callable[[Sequence["NewEvent"], str, str | None, str], None]

_SELECT = f"SELECT {COLUMNS} FROM events WHERE "
# One row of nulls carries the head when no event fits.
_PAGE = """
    SELECT head, page.* FROM (SELECT coalesce(max(position), 0) AS head FROM events) AS log
    LEFT JOIN LATERAL (
        {} position > %(after)s AND position <= head {} ORDER BY position LIMIT {}
    ) AS page ON true"""
_VERSIONS = """
    SELECT (SELECT coalesce(max(version), 0) FROM events WHERE stream = name)
    FROM unnest(%s::text[]) AS name"""
_BLOBS = "SELECT hash, content FROM blobs WHERE hash = ANY(%s)"
_READABLE = """
    SELECT left(hash, 64) FROM blobs WHERE hash = ANY(%s) AND (length(hash) = 64 OR content <> '')"""
_HALTS = {FlowEnded.TYPE, FlowEscalated.TYPE, ApprovalRequested.TYPE, ActionEnded.TYPE}


class VersionConflict(Exception):
    """Someone else wrote to the stream first. Read it again and decide again."""


class LeaseLost(Exception):
    """The task was withdrawn or taken over, so its holder must stop."""


class Forbidden(Exception):
    """This database user does not write that kind of stream or event, or the event belongs elsewhere."""


class Crowded(Exception):
    """A budget has room for the call only once others in flight have settled. Ask again."""


class Held(Exception):
    """A budget is spent. `task.held` was written in place of the intent, and the lease is given up."""


_REFUSALS = {
    "conflict": VersionConflict,
    "lost": LeaseLost,
    "forbidden": Forbidden,
    "crowded": Crowded,
    "held": Held,
}


class NewEvent(msgspec.Struct, frozen=True):
    body: Body
    id: UUID = msgspec.field(default_factory=uuid4)
    cause: UUID | None = None


class _Pending(NamedTuple):
    stream: str
    json: bytes
    types: list[str]


class _Folded(NamedTuple):
    position: int
    state: Any
    size: int


def text_hash(text: str) -> str:
    """The hash under which `append` stores the text."""
    with suppress(UnicodeEncodeError):
        if "\x00" not in text:
            return hashlib.sha256(text.encode()).hexdigest()
    return hashlib.sha256(scrub(text).encode()).hexdigest()


def is_full(page: Sequence[Event]) -> bool:
    return len(page) == PAGE


def append_item(
    stream: str, expected: int, events: Sequence[NewEvent], **fields: object
) -> dict[str, object]:
    """One item of what the SQL function `append` takes."""
    return {
        "stream": stream,
        "expected": expected,
        "events": [
            {
                "id": event.id,
                "type": event.body.TYPE,
                "schema_version": event.body.SCHEMA_VERSION,
                "cause": event.cause,
                "data": storable(event.body),
            }
            for event in events
        ],
        **fields,
    }


class EventLog:
    def __init__(
        self, database: Database, wake: Wake, observe: Observe | None = None, secrets: Secrets | None = None
    ) -> None:
        self.secrets = secrets or Secrets()
        self._observe = observe
        self.database = database
        self._wake = wake
        self._read = shared(partial(read, database))
        self._commit = Batched(self._commit_all, _BATCH_BYTES, lambda pending: len(pending.json))
        self._stored: TTLCache[str, bool] = TTLCache(4096, _KEPT_SECONDS)  # texts that need not be sent again
        self._folded: TTLCache[tuple[str, object], _Folded] = TTLCache(
            _KEPT_BYTES, _KEPT_SECONDS, getsizeof=lambda folded: folded.size
        )

    async def append(
        self,
        stream: str,
        expected: int,
        events: Sequence[NewEvent],
        *,
        actor: str,
        flow: str | None = None,
        rehearsal: bool = False,
        fence: int | None = None,
        texts: Mapping[str, str] | None = None,
        claim: msgspec.Struct | None = None,
    ) -> None:
        """Commit `events` after version `expected`, with the `texts` that they name, each by its `text_hash`.

        Raises VersionConflict, LeaseLost or Forbidden, and then nothing was written. With a `claim` on
        the budgets, the one event is the intent of a model call, and Crowded or Held may be raised too.
        """
        unsent = {digest: text for digest, text in (texts or {}).items() if digest not in self._stored}
        item = append_item(
            stream,
            expected,
            events,
            flow=flow,
            actor=actor,
            rehearsal=rehearsal,
            fence=fence,
            claim=claim,
            texts=[*unsent.values()],
        )
        encoded = storable(item).encode()
        if len(encoded) > MAX_APPEND_BYTES:
            raise BadInput(f"the events for {stream} are larger than {MAX_APPEND_BYTES >> 20} MiB")
        outcome = await self._commit(_Pending(stream, encoded, [event.body.TYPE for event in events]))
        if outcome != "ok":
            raise _REFUSALS[outcome](stream)
        self._stored.update(dict.fromkeys(unsent, True))
        if self._observe:
            self._observe(events, stream, flow, actor)

    async def _commit_all(self, batch: list[_Pending]) -> list[str]:
        appends = f"[{b','.join(pending.json for pending in batch).decode()}]"
        rows = await self.database.query("SELECT outcome, woken FROM append(%s::jsonb)", [appends])
        topics: set[str] = set()
        for pending, (outcome, woken) in zip(batch, rows, strict=True):
            if outcome == "ok":
                topics.update(pending.types, map(subjects.work, woken), [subjects.ANY])
                if _HALTS.intersection(pending.types):
                    topics.add(subjects.halted(pending.stream.removeprefix("flow-")))
            elif outcome == "held":
                topics.update([TaskHeld.TYPE, subjects.ANY])
        await self._wake(topics)
        return [outcome for outcome, _ in rows]

    async def head(self) -> int:
        [(position,)] = await self.database.query("SELECT coalesce(max(position), 0) FROM events")
        return int(position)

    async def version(self, stream: str) -> int:
        [version] = await self.versions([stream])
        return version

    async def versions(self, streams: Iterable[str]) -> list[int]:
        return [version for (version,) in await self.database.query(_VERSIONS, [[*streams]])]

    async def stream_of(self, event_id: UUID) -> str | None:
        """The stream that holds this event, if it has been written."""
        rows = await self.database.query("SELECT stream FROM events WHERE id = %s", [event_id])
        return rows[0][0] if rows else None

    async def page(
        self, after: int, *, flow: str | None = None, types: Sequence[str] | None = None
    ) -> tuple[list[Event], int]:
        """The next events, and the position to go on from. It is `after` again once all is read."""
        condition = "" if flow is None else " AND flow = %(flow)s"
        condition += "" if types is None else " AND type = ANY(string_to_array(%(types)s, ' '))"
        params = {"after": after, "flow": flow, "types": " ".join(types or ())}
        rows = await self.database.query(_PAGE.format(_SELECT, condition, PAGE), params)
        events = [event_from(row[1:]) for row in rows if row[1] is not None]
        return events, events[-1].position if is_full(events) else max(rows[0][0], after)

    async def stream(self, stream: str, after: int = 0) -> list[Event]:
        return [*await self._read(Wanted(None, "", stream, after))]

    async def tail(self, stream: str, count: int) -> list[Event]:
        return await self._select(
            "stream = %s AND version > %s", [stream, await self.version(stream) - count]
        )

    async def flow(
        self, flow: str, types: Sequence[str] = (), *, stream: str | None = None, after: int = 0
    ) -> list[Event]:
        """A flow's events that have one of `types` or lie in `stream`."""
        return [*await self._read(Wanted(flow, f" {' '.join(types)} ", stream, after))]

    async def folded(
        self, flow: str, types: Sequence[str], fold: Callable[[State | None, list[Event]], State]
    ) -> State | None:
        """What `fold` makes of a flow's events of these types. It must not change the state that it is given.

        Events become visible in order, and only an erasure changes them. Until one, what was folded a moment
        ago is still the beginning of the answer. Every call asks Postgres for the rest, and for erasures.
        """
        wanted = Wanted(flow, f" {' '.join(types)} ", None, 0, ERASED_STREAM)
        position, state, size = self._folded.get((flow, fold), (0, None, 0))
        events = await self._read(wanted._replace(after=position))
        if any(event.stream == ERASED_STREAM for event in events):
            events, state, size = await self._read(wanted) if position else events, None, 0
        # Another call may have folded some of them meanwhile.
        elif events and (newer := self._folded.get((flow, fold))) and newer.position > position:
            position, state, size = newer
            events = [event for event in events if event.position > position]
        if own := [event for event in events if event.stream != ERASED_STREAM]:
            state = fold(state, own)
            size += sum(3 * len(event.data) + 1000 for event in own)  # with what is decoded from them
            if size < _KEPT_BYTES // 8:
                self._folded[flow, fold] = _Folded(events[-1].position, state, size)
        return state

    async def _select(self, condition: str, params: Params) -> list[Event]:
        return [
            *map(event_from, await self.database.query(f"{_SELECT}{condition} ORDER BY position", params))
        ]

    async def store_blob(self, content: bytes) -> str:
        """Returns the hash of what was stored, which is the content with its secrets blanked."""
        if len(content) > MAX_BLOB_BYTES:
            raise BadInput(f"a file may have {MAX_BLOB_BYTES >> 20} MiB at most")
        content = await asyncio.to_thread(self.secrets.blank_file, content)
        [(digest,)] = await self.database.query("SELECT store_blob(%b)", [content])
        return str(digest)

    async def readable_blobs(self, hashes: Iterable[str]) -> set[str]:
        """Those that were stored and have not expired."""
        names = [name for digest in hashes for name in (digest, digest + TOMBSTONE)]
        rows = await self.database.query(_READABLE, [names]) if names else []
        return {digest for (digest,) in rows}

    async def require_blobs(self, hashes: Iterable[str]) -> None:
        wanted = set(hashes)
        if missing := wanted - await self.readable_blobs(wanted):
            raise NotFound(f"no stored file has the hash {min(missing)[:80]!r}")

    async def blobs(self, hashes: Sequence[str]) -> list[bytes]:
        """Of one that words were erased from, what is left. Raises NotFound for a file that has expired."""
        found: dict[str, bytes] = dict(await self.database.query(_BLOBS, [list(hashes)]))
        if buried := [digest + TOMBSTONE for digest in hashes if digest not in found]:
            for name, remains in await self.database.query(_BLOBS, [buried]):
                if not remains:
                    raise NotFound("that file was old, and has been removed; it would have to be given again")
                found[name.removesuffix(TOMBSTONE)] = remains
        if missing := set(hashes) - found.keys():
            raise KingClawError(f"the log has lost the stored file {min(missing)}")
        return [found[digest] for digest in hashes]
