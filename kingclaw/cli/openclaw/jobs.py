"""OpenClaw's jobs as requests to the scheduler."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from typing import Any

import msgspec

from kingclaw.cli.openclaw.home import MAX_FILE_BYTES, Home
from kingclaw.company.company import Company
from kingclaw.company.schedules import read_schedule
from kingclaw.errors import BadInput, KingClawError
from kingclaw.lib.files import read_text
from kingclaw.platform.text import DECODE_ERRORS, clip, explain
from proto.cron import AddJob


class _Schedule(msgspec.Struct, rename="camel"):
    kind: str
    expr: str = ""
    tz: str | None = None
    every_ms: float = 0
    at: str = ""


class _Payload(msgspec.Struct):
    kind: str
    message: str = ""
    text: str = ""


class _Delivery(msgspec.Struct):
    mode: str = ""
    channel: str | None = None
    to: str | None = None


class _Job(msgspec.Struct, rename="camel"):
    schedule: _Schedule
    payload: _Payload
    name: str | None = None
    agent_id: str | None = None
    enabled: bool = True
    delivery: _Delivery | None = None


class _Store(msgspec.Struct):
    jobs: list[msgspec.Raw]


def read_jobs(home: Home, company: Company, now: datetime) -> list[AddJob]:
    """A job that cannot be brought over is added to `home.left`, and holds up no other."""
    requests: dict[str, AddJob] = {}
    for number, raw in enumerate(_stored(home), 1):
        label = f"job {number}"
        try:
            fields = msgspec.json.decode(raw, type=dict[str, Any])
            job_id = str(fields.get("id") or fields.get("jobId") or number)
            label = f"job {clip(home.clean(str(fields.get('name') or job_id), label), 60)}"
            request = _request(
                msgspec.convert(fields, _Job), f"openclaw:{job_id}"[:200], label, home, company
            )
            read_schedule(request.cron, request.every, request.at, request.tz, company.config.timezone, now)
            requests[job_id] = msgspec.convert(msgspec.to_builtins(request), AddJob)
        except DECODE_ERRORS as error:
            home.leave(label, "unreadable", cause=explain(error))
        except KingClawError as error:
            home.leave(label, "refused", cause=error)
    return [*requests.values()]


def _stored(home: Home) -> Iterator[bytes]:
    """The database comes last, so that it wins over a file that an upgrade left behind."""
    file, database = home.folder / "cron" / "jobs.json", home.folder / "state" / "openclaw.sqlite"
    try:
        if file.exists():
            yield from map(bytes, msgspec.json.decode(read_text(file, MAX_FILE_BYTES), type=_Store).jobs)
    except (BadInput, *DECODE_ERRORS) as error:
        home.leave(file, "unreadable", cause=explain(error))
    try:
        if database.exists():
            with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
                yield from (
                    row[0] or b""
                    for row in connection.execute("SELECT CAST(job_json AS BLOB) FROM cron_jobs")
                )
    except sqlite3.Error as error:
        home.leave(database, "unreadable", cause=error)


def _request(job: _Job, key: str, label: str, home: Home, company: Company) -> AddJob:
    when, owner = job.schedule, job.agent_id or home.default_agent
    if when.kind not in ("cron", "every", "at"):
        raise BadInput(f"a schedule of the kind {clip(when.kind, 40)!r} has no equivalent here")
    if job.payload.kind not in ("agentTurn", "systemEvent"):
        raise BadInput(f"a payload of the kind {clip(job.payload.kind, 40)!r} has no equivalent here")
    delivery, to = job.delivery or _Delivery(), None
    if delivery.channel in (None, "discord") and re.fullmatch(r"channel:\d{1,20}", delivery.to or ""):
        to = delivery.to
    elif delivery.to:
        home.leave(label, "delivery")
    return AddJob(
        key=key,
        agent=home.agents[owner].role if owner in home.agents else company.find_role(owner),
        task=home.clean(job.payload.message or job.payload.text, label),
        name=label.removeprefix("job ") if job.name else None,
        # OpenClaw allows a leading field of seconds.
        cron=re.sub(r"^\s*\d+\s+(?=(\S+\s+){4}\S+\s*$)", "", when.expr) if when.kind == "cron" else None,
        every=f"{when.every_ms / 1000:.0f}s" if when.kind == "every" else None,
        at=when.at if when.kind == "at" else None,
        tz=when.tz or None,
        enabled=job.enabled,
        to=to,
        seed=True,
        by="openclaw",
    )
