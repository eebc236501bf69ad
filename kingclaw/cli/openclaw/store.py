"""OpenClaw's jobs as it stores them: in a JSON file, or in later versions in SQLite."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import msgspec

from kingclaw.cli.openclaw.config import read_json5, table_in
from kingclaw.cli.openclaw.home import MAX_FILE_BYTES, Home
from kingclaw.errors import BadInput
from kingclaw.platform.text import scrub


class Schedule(msgspec.Struct, rename="camel"):
    """`cron` and `at_ms` are older names."""

    kind: str = ""
    expr: str | None = None
    cron: str | None = None
    tz: str | None = None
    every_ms: float | None = None
    anchor_ms: float | None = None
    at: str | float | None = None
    at_ms: str | float | None = None


class Payload(msgspec.Struct):
    """Older versions kept the delivery here."""

    kind: str
    message: str | None = None
    text: str | None = None
    deliver: bool | None = None
    channel: str | None = None
    to: str | int | None = None


class Delivery(msgspec.Struct, rename="camel"):
    mode: str | None = None
    channel: str | None = None
    to: str | int | None = None
    thread_id: str | int | None = None


class State(msgspec.Struct, rename="camel"):
    next_run_at_ms: float | None = None


class Job(msgspec.Struct, rename="camel"):
    schedule: Schedule
    payload: Payload
    name: str | None = None
    description: str | None = None
    agent_id: str | None = None
    enabled: bool = True
    created_at_ms: float | None = None
    delivery: Delivery | None = None
    trigger: Any = None
    state: State | None = None


def stored_jobs(home: Home) -> Iterator[Any]:
    """The database comes last, so that it wins over a file that an upgrade left behind."""
    written = home.config.table("cron").get("store")
    file, database = home.jobs_file, home.folder / "state" / "openclaw.sqlite"
    if file:
        try:
            yield from _in_file(file)
        except BadInput as error:
            home.leave(file, "unreadable", cause=error)
    elif written and not database.exists():
        home.leave(f"cron.store: {written}", "no_file")
    if database.exists():
        try:
            yield from _in_database(database)
        except sqlite3.Error as error:
            home.leave(database, "unreadable", cause=error)


def _in_file(file: Path) -> Iterator[Any]:
    content, states = read_json5(file, MAX_FILE_BYTES), {}
    if not isinstance(jobs := content.get("jobs") if isinstance(content, dict) else content, list):
        raise BadInput("it has no list of jobs")
    with suppress(BadInput):  # only some versions keep it, and it is only a hint of the time zone
        states = table_in(read_json5(file.with_name(f"{file.stem}-state.json"), MAX_FILE_BYTES), "jobs")
    for job in jobs:
        job_id = str(job.get("id")) if isinstance(job, dict) else ""
        yield _with_state(job, table_in(states.get(job_id), "state"))


def _in_database(database: Path) -> Iterator[Any]:
    with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
        connection.row_factory, connection.text_factory = sqlite3.Row, bytes
        for row in map(dict, connection.execute("SELECT * FROM cron_jobs")):
            yield _with_state(_decoded(row.get("job_json")), _decoded(row.get("state_json")))


def _with_state(job: Any, state: Any) -> Any:
    return job | {"state": state} if state and isinstance(job, dict) else job


def _decoded(column: Any) -> Any:
    try:
        return scrub(json.loads(column))
    except (TypeError, ValueError, RecursionError):
        return None  # which is then listed as no job
