"""Takes given words out of every table. The long search holds no lock; the change is one transaction."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import msgspec
from psycopg import sql

from kingclaw.errors import BadInput
from kingclaw.platform.file_text import Rewritten
from kingclaw.platform.log import erased_text
from kingclaw.platform.log.database import Connection, rows_of
from kingclaw.platform.log.projection import Projection, reset
from kingclaw.platform.log.reading import COLUMNS, event_from, is_readable
from kingclaw.platform.log.rewriting import bury, record, replace_data, rewriting
from kingclaw.platform.log.store import PAGE, TOMBSTONE
from kingclaw.platform.phrase import Phrase
from kingclaw.platform.text import replace_spans, to_json
from proto.attachments import attachments_of
from proto.erasure import ERASED, ERASED_STREAM, WordsErased
from proto.events import Body, Event, types
from proto.flow_events import ApprovalRequested, ApprovalWithdrawn, FilesAdded, FlowStarted
from proto.ids import flow_stream
from proto.plan import FileRef
from proto.task_events import FileFetched, FileKept, ModelReplied, Picture, TaskStarted, ToolReturned

# Given a flow's events as they now are, and the approvals whose packets held the words: what follows.
Consequences = Callable[[str, list[Event], set[str]], Sequence[Body]]
# Drops what was derived from the words and is no text, while the projections still hold them.
Forget = Callable[[Connection, Phrase], Awaitable[None]]
# The text that roles can read in a file whose bytes do not show it, such as a PDF. Empty for any other.
HiddenText = Callable[[bytes], str]

_BATCH_BYTES = 8 * 2**20
_EVENTS = f"SELECT {COLUMNS} FROM events WHERE "
# Read from the catalogue, so that a table which is added later is not forgotten.
_TEXT_COLUMNS = """
    SELECT relname::text, attname::text, atttypid::regtype::text
    FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
    WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' AND relname <> ALL(%s)
      AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
      AND atttypid IN ('text'::regtype, 'json'::regtype, 'jsonb'::regtype)
    ORDER BY 1, attnum"""
_WITH_FILES = types(FlowStarted, FilesAdded, FileFetched, FileKept)
_NOT_SEARCHED = ["events", "blobs", "migrations", "writers", "outside_cache"]
# A post that Discord shows is edited there too. One that was given up is not tried again.
_ALSO_SET = {"discord_posts": ", revision = revision + (message_id IS NOT NULL)::int"}
# A holder has the words in memory. As after a pause, its next append fails and the task is read afresh.
_TAKE_BACK_TASKS = "UPDATE leases SET fence = fence + 1, until = '-infinity'"


class Match(NamedTuple):
    place: str  # an event's type, `file`, or a table
    flow: str | None
    at: datetime | None
    excerpt: str
    name: str = ""  # of a file


@dataclass
class Matches:
    events: dict[int, Match] = field(default_factory=dict)  # by position
    files: dict[str, Match] = field(default_factory=dict)
    rows: list[Match] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.events or self.files or self.rows)


class Erasure:
    def __init__(
        self, connection: Connection, phrase: Phrase, projections: Sequence[Projection], hidden: HiddenText
    ) -> None:
        if phrase.find(ERASED):
            raise BadInput(f"{ERASED} is what erased words are replaced with, so it cannot be erased")
        self._connection = connection
        self._phrase = phrase
        self._projections = projections
        self._hidden = hidden
        self._copies: set[str] = set()  # the scaled pictures that models were shown
        self._position = 0  # how far the events have been searched
        self._searched: set[str] = set()  # blobs
        self._files: dict[str, tuple[str, Event]] = {}  # by hash: its name, and where it first came
        self.unread: dict[str, Match] = {}  # the files that could not be searched, or not all through
        self._matches = Matches()

    async def search(self) -> Matches:
        """What holds the words now. It goes on from the last search, and changes nothing."""
        await self._search_log()
        self._matches.rows = await self._columns(change=False)
        return self._matches

    async def erase(self, consequences: Consequences, forget: Forget) -> WordsErased:
        """The projections that held the words are left empty, for their owners to fill again."""
        connection, matches = self._connection, self._matches
        async with rewriting(connection):
            await self._search_log()
            touched = [*await self._rewrite_events(), *await self._rewrite_files()]
            await self._drop_reasoning({event.stream for event in touched})
            await connection.execute(_TAKE_BACK_TASKS)
            withdrawn = [
                name
                for flow, packets in _by_flow(touched).items()
                for name in await self._tell(flow, packets, consequences)
            ]
            rows = await self._columns(change=True)
            await connection.execute("DELETE FROM outside_cache")  # packed, and only a cache
            await self._reset_projections(forget)
            erased = WordsErased(len(matches.events), len(matches.files), len(rows), tuple(withdrawn))
            await record(connection, ERASED_STREAM, [erased])
        self._matches = Matches()
        return erased

    async def _events(self, condition: str, *params: object) -> list[Event]:
        return [*map(event_from, await rows_of(self._connection, _EVENTS + condition, params))]

    async def _search_log(self) -> None:
        while page := await self._events(f"position > %s ORDER BY position LIMIT {PAGE}", self._position):
            for event in page:
                if data := erased_text.of_event(event, self._phrase):
                    found = Match(event.type, event.flow, event.at, erased_text.excerpt(data))
                    self._matches.events[event.position] = found
                for file in _files_of(event):
                    self._files.setdefault(file.hash, (file.name, event))
                self._copies.update(picture.hash for picture in _pictures_of(event))
            self._position = page[-1].position
        async for name, content in self._unsearched_blobs():
            new = await self._erased(content)
            if new.content != content:
                self._matches.files[name] = self._file_match(name, erased_text.excerpt(new.text))
            digest = name.removesuffix(TOMBSTONE)
            if not new.is_whole and (digest in self._files or digest not in self._copies):
                self.unread[digest] = self._file_match(name, "")

    async def _erased(self, content: bytes) -> Rewritten:
        """A file that cannot be edited, and whose text holds the words, gives way to what text is left."""
        new = erased_text.of_file(content, self._phrase)
        text = "" if new.is_whole else await asyncio.to_thread(self._hidden, new.content)
        if spans := self._phrase.find(text):
            text = replace_spans(text, spans, ERASED)
            return Rewritten(text.encode(), text, is_whole=False)  # its pages may have been kept as pictures
        return new

    def _file_match(self, blob: str, excerpt: str) -> Match:
        if blob.removesuffix(TOMBSTONE) not in self._files:  # a prompt, or a file that no flow was given
            return Match("file", None, None, excerpt, "" if excerpt else blob[:12])
        name, event = self._files[blob.removesuffix(TOMBSTONE)]
        shown = replace_spans(name, self._phrase.find(name), ERASED)
        return Match("file", event.flow, event.at, excerpt, shown)

    async def _unsearched_blobs(self) -> AsyncIterator[tuple[str, bytes]]:
        batches, size = [list[str]()], 0
        for name, length in await rows_of(self._connection, "SELECT hash, octet_length(content) FROM blobs"):
            if name not in self._searched:
                if size > _BATCH_BYTES:
                    batches, size = [*batches, []], 0
                batches[-1].append(name)
                size += length
        for batch in batches:
            for name, content in await self._blobs(batch):
                yield name, content
            self._searched.update(batch)

    async def _blobs(self, names: list[str]) -> list[tuple[str, bytes]]:
        statement = "SELECT hash, content FROM blobs WHERE hash = ANY(%s)"
        return await rows_of(self._connection, statement, [names], binary=True)

    async def _rewrite_events(self) -> list[Event]:
        changed = []
        for position in self._matches.events:
            [event] = await self._events("position = %s", position)
            if data := erased_text.of_event(event, self._phrase):
                await replace_data(self._connection, position, data)
                changed.append(event)
                for digest in _made_by(event):
                    await bury(self._connection, digest, b"")
        return changed

    async def _rewrite_files(self) -> list[Event]:
        """Returns the packets and the starts of tasks that name one of them."""
        for wanted in self._matches.files:
            for name, content in await self._blobs([wanted]):
                if (new := (await self._erased(content)).content) != content:
                    await bury(self._connection, name, new)
            self._searched.discard(wanted)  # it may be stored again
        digests = {name.removesuffix(TOMBSTONE).encode() for name in self._matches.files}
        naming = (
            await self._events("type = ANY(%s)", types(ApprovalRequested, TaskStarted)) if digests else []
        )
        return [event for event in naming if digests.intersection(bytes(event.data).split(b'"'))]

    async def _drop_reasoning(self, streams: set[str]) -> None:
        """A provider's own items may hold the words encrypted, and are refused after an edit."""
        for event in await self._events("stream = ANY(%s) AND type = %s", [*streams], ModelReplied.TYPE):
            data = msgspec.json.decode(event.data)
            if isinstance(data, dict) and data.get("raw"):
                await replace_data(self._connection, event.position, to_json(data | {"raw": []}))

    async def _tell(self, flow: str, packets: set[str], consequences: Consequences) -> list[str]:
        bodies = consequences(flow, await self._events("flow = %s ORDER BY position", flow), packets)
        if bodies:
            await record(self._connection, flow_stream(flow), bodies, flow)
        return [body.approval for body in bodies if isinstance(body, ApprovalWithdrawn)]

    async def _columns(self, *, change: bool) -> list[Match]:
        skipped = [*_NOT_SEARCHED, *(table for each in self._projections for table in each.tables)]
        found = []
        for table, column, kind in await rows_of(self._connection, _TEXT_COLUMNS, [skipped]):
            names = sql.Identifier(table), sql.Identifier(column)
            select = sql.SQL("SELECT DISTINCT {1}::text FROM {0} WHERE {1} IS NOT NULL").format(*names)
            # By value, since a row may move between the two statements.
            update = sql.SQL("UPDATE {0} SET {1} = %s::{2} {3} WHERE {1}::text = %s").format(
                *names, sql.SQL(kind), sql.SQL(_ALSO_SET.get(table, ""))
            )
            for (text,) in await (await self._connection.execute(select)).fetchall():
                if new := erased_text.of_column(text, self._phrase):
                    found.append(Match(table, None, None, erased_text.excerpt(new)))
                    if change:
                        await self._connection.execute(update, [new, text])
        return found

    async def _reset_projections(self, forget: Forget) -> None:
        changed = {match.place for match in self._matches.events.values()}
        await forget(self._connection, self._phrase)
        for projection in self._projections:
            if changed.intersection(projection.types):
                await reset(self._connection, projection)


async def was_ever_erased(connection: Connection) -> bool:
    return bool(await rows_of(connection, "SELECT 1 FROM events WHERE stream = %s LIMIT 1", [ERASED_STREAM]))


def _files_of(event: Event) -> list[FileRef]:
    if event.type not in _WITH_FILES or not is_readable(event):
        return []
    if isinstance(body := event.body, FlowStarted | FilesAdded):
        return [*body.files.values()]
    return [body.file] if isinstance(body, FileFetched | FileKept) else []


def _pictures_of(event: Event) -> Sequence[Picture]:
    if event.type not in types(TaskStarted, ToolReturned) or not is_readable(event):
        return ()
    return event.body.pictures if isinstance(event.body, TaskStarted | ToolReturned) else ()


def _made_by(event: Event) -> list[str]:
    """The pictures that a tool made of its arguments. The words may be set on them, where no search reads."""
    if event.type != ToolReturned.TYPE or not is_readable(event):
        return []
    result = event.body.result if isinstance(event.body, ToolReturned) else None
    return [file.hash for file in attachments_of(result or {}) if file.picture]


def _by_flow(events: list[Event]) -> dict[str, set[str]]:
    """Their flows, each with the approvals that they request."""
    flows: dict[str, set[str]] = {}
    for event in events:
        if event.flow:
            packets = flows.setdefault(event.flow, set())
            if is_readable(event) and isinstance(event.body, ApprovalRequested):
                packets.add(event.body.approval)
    return flows
