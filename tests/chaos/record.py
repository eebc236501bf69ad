"""All that a run leaves behind, as plain data for the checker."""

import json
from dataclasses import dataclass

from kingclaw.cli.wiring import projections
from kingclaw.views.transcript import Prompt
from proto import task_events as te
from tests.chaos.workload import Diary

# A shelf's number is arbitrary, so its name stands in.
_ROWS = "SELECT to_jsonb(t)::text FROM {} AS t"
_SHELVED = """
    SELECT (to_jsonb(t) || jsonb_build_object('shelf', name))::text
    FROM {} AS t LEFT JOIN search_shelves ON search_shelves.id = shelf"""
_QUERIES = {
    "search_shelves": "SELECT (to_jsonb(t) - 'id')::text FROM {} AS t",
    "search_documents": _SHELVED,
    "search_postings": _SHELVED,
}
_WORKING = ("leases", "reservations", "accounts", "parked", "discord_posts")


@dataclass
class Record:
    events: list
    briefs: dict  # by task, as its model was shown it
    tables: dict  # working state
    live: dict  # the rows of each projection's tables
    rebuilt: dict
    calls: list  # as the model saw them
    deliveries: list  # as the webhook saw them
    posts: list  # as Discord shows them
    diary: Diary
    faults: list
    lease_seconds: float
    crashes: list
    words: object

    def of(self, *kinds):
        names = {kind.TYPE for kind in kinds}
        return [event for event in self.events if event.type in names]


def read_projections(connection):
    return {
        table: sorted(row for (row,) in connection.execute(_QUERIES.get(table, _ROWS).format(table)))
        for _, projection in projections()
        for table in projection.tables
    }


def read_working_state(connection):
    return {
        table: [json.loads(row) for (row,) in connection.execute(_ROWS.format(table))] for table in _WORKING
    }


def read_briefs(connection, events):
    blobs = dict(connection.execute("SELECT hash, content FROM blobs").fetchall())
    return {
        event.body.task: Prompt("", [], [blobs[part].decode() for part in event.body.brief]).brief
        for event in events
        if isinstance(event.body, te.TaskStarted) and event.body.brief
    }
