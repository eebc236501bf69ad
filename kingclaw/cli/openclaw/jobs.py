"""OpenClaw's jobs as requests to the scheduler."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from kingclaw.cli.openclaw import scripts, timing
from kingclaw.cli.openclaw.config import table_in
from kingclaw.cli.openclaw.home import Home
from kingclaw.cli.openclaw.store import Delivery, Job, stored_jobs
from kingclaw.company.company import Company
from kingclaw.company.schedules import read_schedule, read_zone
from kingclaw.errors import BadInput, KingClawError
from kingclaw.platform.text import DECODE_ERRORS, clip, explain
from proto.cron import AddJob

Note = Callable[..., None]  # lists what one job loses, by the key of the reason

ACTOR = "openclaw"
_DISCORD_CHANNEL = re.compile(r"(?:discord:)?(?:channel:(\d{1,20})|<#(\d{1,20})>|(\d{17,20}))")
_PAYLOAD_KEPT = {"kind", "message", "text", "deliver", "channel", "to", "bestEffortDeliver"}


def read_jobs(home: Home, company: Company, now: datetime) -> list[AddJob]:
    """A job that cannot be brought over is added to `home.left`, and holds up no other."""
    requests = []
    for key, label, fields in keyed_jobs(home):
        try:
            if request := _request(fields, key, label, home, company, now):
                requests.append(request)
        except DECODE_ERRORS as error:
            home.leave(label, "unreadable", cause=explain(error))
        except KingClawError as error:
            home.leave(label, "refused", cause=error)
    if requests and home.config.table("cron").get("enabled") is False:
        home.leave("cron.enabled: false", "all_off")
        return [replace(request, enabled=False) for request in requests]
    return requests


def keyed_jobs(home: Home) -> Iterator[tuple[str, str, Any]]:
    """Each stored job, after the key of its request and what a listing calls it."""
    by_id: dict[str, tuple[int, Any]] = {}
    for number, fields in enumerate(stored_jobs(home), 1):
        own = isinstance(fields, dict) and (fields.get("id") or fields.get("jobId"))
        by_id[str(own or number)] = number, fields
    for job_id, (number, fields) in by_id.items():
        label = f"job {number}"
        if isinstance(fields, dict):
            label = f"job {clip(home.clean(str(fields.get('name') or job_id), label), 60)}"
        yield f"openclaw:{job_id}"[:200], label, fields


def _request(fields: Any, key: str, label: str, home: Home, company: Company, now: datetime) -> AddJob | None:
    job = msgspec.convert(fields, Job, strict=False)
    if (reason := why_no_role_can(job)) not in (None, "needs_script"):
        home.leave(label, str(reason))
        return None
    when = job.schedule
    if timing.kind_of(when) == "at" and timing.moment(when.at or when.at_ms or "") <= now:
        home.leave(label, "past")
        return None
    notes: list[Callable[[], None]] = []  # kept back, since a job that is refused loses nothing more

    def note(reason: str, **details: object) -> None:
        notes.append(partial(home.leave, label, reason, **details))

    owner = (job.agent_id or home.default_agent).strip().lower()
    roles = {name.lower(): agent.role for name, agent in home.agents.items()}
    request = AddJob(
        key=key,
        agent=roles.get(owner) or company.find_role(owner),
        task=home.clean(job.payload.message or job.payload.text or "", label),
        name=label.removeprefix("job ") if job.name else None,
        enabled=job.enabled,
        seed=True,
        by=ACTOR,
    )
    request = _with_delivery(_with_schedule(request, job, home, company, note), job, note)
    if reason:
        note(reason)
        request = replace(request, enabled=False)
    if rest := table_in(fields, "payload").keys() - _PAYLOAD_KEPT:
        note("job_settings", names=", ".join(sorted(rest)))
    read_schedule(request.cron, request.every, request.at, request.tz, company.config.timezone, now)
    request = msgspec.convert(msgspec.to_builtins(request), AddJob)
    for tell in notes:
        tell()
    return request


def why_no_role_can(job: Job) -> str | None:
    """Each of these would be a task that he pays for in vain."""
    kind, when = job.payload.kind.lower(), job.schedule
    task = (job.payload.message or job.payload.text or "").strip()
    if task.startswith("__openclaw_") or "[managed-by=" in (job.description or ""):
        return "internal"
    if kind in ("command", "script") or scripts.is_command(task):
        return "script"
    if kind not in ("agentturn", "systemevent"):
        return "no_equivalent"
    if job.trigger or timing.kind_of(when) not in ("cron", "every", "at"):
        return "not_by_clock"
    return "needs_script" if scripts.names_program(task) else None


def _with_schedule(request: AddJob, job: Job, home: Home, company: Company, note: Note) -> AddJob:
    when = job.schedule
    request = replace(request, tz=when.tz or None)
    match timing.kind_of(when):
        case "at":
            return replace(request, at=timing.moment(when.at or when.at_ms or "").isoformat())
        case "every":
            start = job.created_at_ms if when.anchor_ms is None else when.anchor_ms
            anchor = None if start is None else timing.moment(start)
            return replace(request, every=f"{(when.every_ms or 0) / 1000:.0f}s", anchor=anchor)
    return replace(request, cron=timing.expression(when), tz=when.tz or _zone(job, home, company, note))


def _zone(job: Job, home: Home, company: Company, note: Note) -> str | None:
    """For a job that names none. None is the company's."""
    ours = company.config.timezone
    zones = [ours, "UTC"]
    with suppress(BadInput):
        zones.append(read_zone(str(home.config.table("agents", "defaults").get("userTimezone", ours))))
    if (zone := timing.zone_shown_by(job, zones)) is None:
        note("zone", zone=ours)
    return None if zone == ours else zone


def _with_delivery(request: AddJob, job: Job, note: Note) -> AddJob:
    old = job.payload
    delivery = job.delivery or Delivery("none" if old.deliver is False else None, old.channel, old.to)
    mode, channel = ((text or "").strip().lower() for text in (delivery.mode, delivery.channel))
    if mode == "none":
        return replace(request, silent=True)
    to = f"channel:{delivery.thread_id}" if delivery.thread_id else str(delivery.to or "").strip()
    in_discord = mode != "webhook" and channel in ("", "last", "discord")
    if in_discord and (found := _DISCORD_CHANNEL.fullmatch(to)):
        return replace(request, to=f"channel:{found[found.lastindex or 0]}")
    if to or not in_discord:
        note("delivery")
    return request
