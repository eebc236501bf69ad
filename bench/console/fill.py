"""Fills a log with copies of the samples, under new ids and spread over a year."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta, tzinfo
from uuid import UUID, uuid5

import msgspec
import psycopg

from bench.console.samples import MIX, POST_COLUMNS, Sample
from kingclaw.cli.wiring import projections
from kingclaw.local.servers import Servers
from kingclaw.platform.log.projection import project
from kingclaw.teams.quant.score.calls import Settlement
from kingclaw.teams.quant.score.ledger import SETTLED
from proto.cron import JobFired
from proto.events import Event
from proto.ids import flow_id
from proto.memory import EntryWritten
from proto.task_events import FactRecorded

SPAN = timedelta(365)
SETTLES_AFTER = timedelta(14)

Row = tuple[object, ...]


class Copy:
    """A sample, so much earlier and under other names. With no `number`, it is the sample itself."""

    def __init__(self, sample: Sample, number: int | None = None, earlier: timedelta = timedelta()) -> None:
        self.sample, self.number, self.earlier = sample, number, earlier
        self.began = sample.flow.created_at - earlier
        self._names: dict[str, str] = {}
        if number is None:
            return
        for event in sample.events:
            if event.flow:
                self._names[event.flow] = flow_id(f"{event.flow}:{number}")
        for body in (event.body for event in sample.events):
            if isinstance(body, EntryWritten) and self.renamed(body.id) == body.id:
                self._names = {f'"{body.id}"': f'"{flow_id(f"{body.id}:{number}")}"'} | self._names
            elif isinstance(body, JobFired):
                self._names |= {body.key: f"{body.key}:{number}"}
                self._names[flow_id(body.key)] = flow_id(f"{body.key}:{number}")
        self._names[f'"day":"{sample.flow.created_at.date()}"'] = f'"day":"{self.began.date()}"'

    def renamed(self, text: str) -> str:
        for old, new in self._names.items():
            text = text.replace(old, new)
        return text

    def _id(self, old: UUID | None) -> UUID | None:
        return uuid5(old, str(self.number)) if old and self.number is not None else old

    def events(self) -> Iterator[Event]:
        for event in [*self.sample.events, *self._settlements()]:
            yield msgspec.structs.replace(
                event,
                id=self._id(event.id),
                stream=self.renamed(event.stream),
                flow=event.flow and self.renamed(event.flow),
                cause=self._id(event.cause),
                at=event.at - self.earlier,
                data=msgspec.Raw(self.renamed(bytes(event.data).decode())),
            )

    def _settlements(self) -> Iterator[Event]:
        """A job would have settled its calls, from prices that we do not have."""
        if self.earlier < SETTLES_AFTER or not self.sample.calls:
            return
        last = [event for event in self.sample.events if event.stream.startswith("task-")][-1]
        for call in self.sample.calls:
            day = self.began.date()
            settled = Settlement(call, "horizon", first=day, last=day + SETTLES_AFTER, price_return=0.02)
            fact = FactRecorded(SETTLED, call.key, msgspec.to_builtins(settled))
            data = msgspec.Raw(msgspec.json.encode(fact))
            yield msgspec.structs.replace(
                last, id=uuid5(last.id, call.key), type=fact.TYPE, schema_version=1, data=data
            )

    def posts(self) -> Iterator[Row]:
        for key, at, in_chat, topic, post in self.sample.posts:
            own = key if self.number is None else f"{self.renamed(key)}:{self.number}"
            yield 0, own, at - self.earlier, in_chat, topic, self.renamed(post)

    def accounts(self, zone: tzinfo) -> Iterator[tuple[str, str, list[int]]]:
        day = self.began.astimezone(zone).date().isoformat()
        for (budget, period), used in self.sample.spent.items():
            of_time = day[:7] if budget == "month" else day
            yield budget, self.renamed(period) if budget in ("flow", "task") else of_time, used


def a_year_of(samples: dict[str, Sample], flows: int) -> list[Copy]:
    """The samples themselves come last."""
    count = flows - len(samples)
    kinds = random.Random(0).choices([*MIX], [*MIX.values()], k=count)
    copies = [
        Copy(samples[kind], number, SPAN * (count - number) / count) for number, kind in enumerate(kinds)
    ]
    return [*copies, *map(Copy, samples.values())]


async def fill(
    servers: Servers, opening: Sequence[Event], copies: Sequence[Copy], blobs: Iterable[bytes], zone: tzinfo
) -> None:
    """Into an empty log, as its owner. The projections are then built by their own code."""
    with psycopg.connect(servers.database_url("owner"), autocommit=True) as owner, owner.cursor() as cursor:
        cursor.executemany("SELECT store_blob(%s)", [[blob] for blob in blobs])
        tables = {
            "events": _event_rows(opening, copies),
            "accounts": _account_rows(copies, zone),
            f"console_posts (position, {POST_COLUMNS})": (row for copy in copies for row in copy.posts()),
        }
        for table, rows in tables.items():
            with cursor.copy(f"COPY {table} FROM STDIN") as writer:
                for row in rows:
                    writer.write_row(row)
        owner.execute("ANALYZE")
        for user, projection in projections():
            async with servers.connect(user) as link:
                await project(link.log, projection)
        owner.execute("VACUUM ANALYZE")


def _event_rows(opening: Sequence[Event], copies: Sequence[Copy]) -> Iterator[Row]:
    def events() -> Iterator[Event]:
        earlier = copies[0].earlier if copies else timedelta()
        yield from (msgspec.structs.replace(event, at=event.at - earlier) for event in opening)
        for copy in copies:
            yield from copy.events()

    versions = Counter[str]()
    for position, e in enumerate(events(), 1):
        versions[e.stream] += 1
        place = position, e.id, e.stream, versions[e.stream], e.type, e.schema_version
        yield *place, e.flow, e.cause, e.actor, e.rehearsal, e.at, bytes(e.data).decode()


def _account_rows(copies: Sequence[Copy], zone: tzinfo) -> Iterator[Row]:
    accounts: dict[tuple[str, str], tuple[datetime, list[int]]] = {}
    for copy in copies:
        for budget, period, used in copy.accounts(zone):
            opened, before = accounts.get((budget, period), (copy.began, [0] * len(used)))
            accounts[budget, period] = opened, [a + b for a, b in zip(before, used, strict=True)]
    for key, (opened, used) in accounts.items():
        yield *key, opened, *used, 0, 0, None
