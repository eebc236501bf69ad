"""Jobs and their runs, in words."""

from collections.abc import Iterable
from datetime import datetime

from kingclaw.lib.words import Words
from kingclaw.platform.text import clip
from proto import cron


def moment(at: datetime, words: Words) -> str:
    """On the clock of its own zone."""
    return f"{at:%Y-%m-%d} {words('cron.weekdays').split()[at.weekday()]} {at:%H:%M}"


def schedule(job: cron.Job | cron.Schedule, words: Words) -> str:
    if job.every:
        size, unit = next(
            u for u in [(86_400, "d"), (3600, "h"), (60, "m"), (1, "s")] if job.every % u[0] == 0
        )
        return words("cron.every", length=f"{job.every // size}{unit}")
    return job.cron or words("cron.once")


def next_run(job: cron.Job, home_zone: str, words: Words) -> str:
    if job.next_run is None:
        return words("cron.over" if job.enabled else "cron.disabled")
    return moment(job.next_run, words) + ("" if job.tz == home_zone else f" {job.tz}")


def outcome(run: cron.Run, words: Words) -> str:
    notes = [
        words("cron.times", count=run.count) if run.count > 1 else "",
        words("cron.overlap") if run.cause == "overlap" else "",
        *(words.get(f"need.{need}", need) for need in run.lacks),
        *(words(f"cron.{flag}") for flag in ("manual", "late", "resumed") if getattr(run, flag)),
        clip(run.reason, 100),
    ]
    status = words("diff.dropped" if run.dropped else f"status.{run.status}")
    aside = words("mark.comma").join(filter(None, notes))
    return words("mark.aside", text=status, aside=aside) if aside else status


def lacking(title: str, lacks: Iterable[cron.Need], words: Words) -> str:
    return "\n".join(
        [words("cron.lacking", title=clip(title, 80)), *(words.get(f"need.{n}_how", n) for n in lacks)]
    )
