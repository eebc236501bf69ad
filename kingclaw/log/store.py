"""Appending and reading events, and the files and long texts that they refer to by hash."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from uuid import UUID, uuid4

import msgspec
import psycopg
from cachetools import TTLCache

from kingclaw.batching import Batched
from kingclaw.errors import BadInput, KingClawError, NotFound
from kingclaw.log.database import Database, Params
from kingclaw.log.reading import COLUMNS, FlowReader, Wanted, event_from
from kingclaw.text import scrub
from proto import subjects
from proto.budgets import TaskHeld
from proto.events import Body, Event
from proto.flow_events import ActionEnded, ApprovalRequested, FlowEnded, FlowEscalated

MAX_APPEND_BYTES = 64 * 2**20
MAX_BLOB_BYTES = 32 * 2**20
PAGE = 500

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


class _Pending(msgspec.Struct):
    stream: str
    json: bytes
    types: list[str]
    done: asyncio.Future[None]


def text_hash(text: str) -> str:
    """The hash under which `append` stores the text."""
    with suppress(UnicodeEncodeError):
        if "\x00" not in text:
            return hashlib.sha256(text.encode()).hexdigest()
    return hashlib.sha256(scrub(text).encode()).hexdigest()


def is_full(page: Sequence[Event]) -> bool:
    return len(page) == PAGE


def _storable(item: object) -> bytes:
    """JSON that Postgres accepts. Scrubbing walks every value, so it is left until it is needed."""
    with suppress(UnicodeEncodeError):
        if b"\\u0000" not in (encoded := msgspec.json.encode(item)):
            return encoded
    return msgspec.json.encode(scrub(msgspec.to_builtins(item)))


class EventLog:
    def __init__(self, database: Database, wake: Wake, observe: Observe | None = None) -> None:
        self._observe = observe
        self.database = database
        self._wake = wake
        self._streams = Batched(self._read_streams)
        self._flows = FlowReader(database)
        self._stored: TTLCache[str, bool] = TTLCache(
            4096, 5
        )  # the hashes of texts that need not be sent again
        self._queue: list[_Pending] = []
        self._committer: asyncio.Task[None] | None = None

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
        texts: Sequence[str] = (),
        claim: msgspec.Struct | None = None,
    ) -> None:
        """Commit `events` after version `expected`, with the `texts` that they name by `text_hash`.

        Raises VersionConflict, LeaseLost or Forbidden, and then nothing was written. With a `claim` on
        the budgets, the one event is the intent of a model call, and Crowded or Held may be raised too.
        """
        unsent = {digest: text for text in texts if (digest := text_hash(text)) not in self._stored}
        item = {
            "stream": stream,
            "expected": expected,
            "flow": flow,
            "actor": actor,
            "rehearsal": rehearsal,
            "fence": fence,
            "first_id": events[0].id,
            "claim": claim,
            "texts": [*unsent.values()],
            "events": [
                {
                    "id": event.id,
                    "type": event.body.TYPE,
                    "schema_version": event.body.SCHEMA_VERSION,
                    "cause": event.cause,
                    "data": event.body,
                }
                for event in events
            ],
        }
        encoded = _storable(item)
        if len(encoded) > MAX_APPEND_BYTES:
            raise BadInput(f"the events for {stream} are larger than {MAX_APPEND_BYTES >> 20} MiB")
        done: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._queue.append(_Pending(stream, encoded, [event.body.TYPE for event in events], done))
        if self._committer is None or self._committer.done():
            self._committer = asyncio.create_task(self._commit_queue())
        await done
        self._stored.update(dict.fromkeys(unsent, True))
        if self._observe:
            self._observe(events, stream, flow, actor)

    async def _commit_queue(self) -> None:
        """Whatever queued up during one commit shares the next."""
        while self._queue:
            count, size = 0, 0
            while count < len(self._queue) and size < MAX_APPEND_BYTES:
                size += len(self._queue[count].json)
                count += 1
            batch, self._queue = self._queue[:count], self._queue[count:]
            await self._commit(batch)

    async def _commit(self, batch: list[_Pending]) -> None:
        try:
            appends = f"[{b','.join(pending.json for pending in batch).decode()}]"
            rows = await self.database.query("SELECT outcome, woken FROM append(%s::json)", [appends])
        except Exception as error:
            for pending in batch:
                if len(batch) > 1 and isinstance(error, psycopg.Error):
                    await self._commit([pending])  # so that one bad append fails alone
                elif not pending.done.done():
                    pending.done.set_exception(error)
            return
        topics: set[str] = set()
        for pending, (outcome, woken) in zip(batch, rows, strict=True):
            if outcome == "ok":
                topics.update(pending.types, map(subjects.work, woken), [subjects.ANY])
                if _HALTS.intersection(pending.types):
                    topics.add(subjects.halted(pending.stream.removeprefix("flow-")))
            elif outcome == "held":
                topics.update([TaskHeld.TYPE, subjects.ANY])
            if pending.done.done():
                continue
            if outcome == "ok":
                pending.done.set_result(None)
            else:
                pending.done.set_exception(_REFUSALS[outcome](pending.stream))
        await self._wake(topics)

    async def head(self) -> int:
        [(position,)] = await self.database.query("SELECT coalesce(max(position), 0) FROM events")
        return int(position)

    async def version(self, stream: str) -> int:
        [(version,)] = await self.database.query(
            "SELECT max(version) FROM events WHERE stream = %s", [stream]
        )
        return int(version or 0)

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
        return await self._streams((stream, after))

    async def _read_streams(self, asked: list[tuple[str, int]]) -> list[list[Event]]:
        """Every task reads the profile, so the same read is often asked for many times at once."""
        found = {
            each: await self._select("stream = %s AND position > %s", each) for each in dict.fromkeys(asked)
        }
        return [[*found[each]] for each in asked]

    async def tail(self, stream: str, count: int) -> list[Event]:
        return await self._select(
            "stream = %s AND version > %s", [stream, await self.version(stream) - count]
        )

    async def flow(
        self, flow: str, types: Sequence[str] = (), *, stream: str | None = None, after: int = 0
    ) -> list[Event]:
        """A flow's events that have one of `types` or lie in `stream`."""
        wanted = Wanted(flow, " ".join(types), stream)
        return await (self._flows.after((wanted, after)) if after else self._flows.whole(wanted))

    async def _select(self, condition: str, params: Params) -> list[Event]:
        return [
            *map(event_from, await self.database.query(f"{_SELECT}{condition} ORDER BY position", params))
        ]

    async def store_blob(self, content: bytes) -> str:
        if len(content) > MAX_BLOB_BYTES:
            raise BadInput(f"a file may have {MAX_BLOB_BYTES >> 20} MiB at most")
        [(digest,)] = await self.database.query("SELECT store_blob(%b)", [content])
        return str(digest)

    async def require_blobs(self, hashes: Iterable[str]) -> None:
        for digest in hashes:
            if not await self.database.query("SELECT 1 FROM blobs WHERE hash = %s", [digest]):
                raise NotFound(f"no stored file has the hash {digest[:80]!r}")

    async def blobs(self, hashes: Sequence[str]) -> list[bytes]:
        found: dict[str, bytes] = dict(
            await self.database.query("SELECT hash, content FROM blobs WHERE hash = ANY(%s)", [list(hashes)])
        )
        if missing := set(hashes) - found.keys():
            raise KingClawError(f"the log has lost the stored file {min(missing)}")
        return [found[digest] for digest in hashes]
