"""Ends an alert once its team has told him."""

from contextlib import suppress

import msgspec

from kingclaw.errors import NotFound
from proto import cron
from proto.events import Event
from services.scheduler.store import SCHEDULER, JobStore


class _Met(msgspec.Struct):
    job: str


async def end_alert(event: Event, store: JobStore) -> None:
    with suppress(NotFound):  # he has removed it, or another replica has
        await store.change(
            msgspec.json.decode(event.data, type=_Met).job,
            lambda job: [cron.JobRemoved(job.id, job.spec.title, met=True)] if job.spec.alert else [],
            SCHEDULER,
        )
