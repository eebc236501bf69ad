"""Jobs and their runs, in words."""

import re
from collections.abc import Iterable
from datetime import date, datetime
from zoneinfo import ZoneInfo

from kingclaw.company.company import Company
from kingclaw.lib.words import Words
from kingclaw.platform.text import clip
from kingclaw.present import schedules
from proto import cron

_UNREAD = {
    "gone": r"HTTP 4(04|10)",
    "refused": r"HTTP 4(01|03|29|51)",
    "private": r"not a public address|not a web address|user name or password",
    "no_text": r"has no text|not text|not an RSS",
    "too_large": r"larger than|has over",
}


def moment(at: datetime, words: Words) -> str:
    """On the clock of its own zone."""
    return f"{at:%Y-%m-%d} {words('cron.weekdays').split()[at.weekday()]} {at:%H:%M}"


def coming(at: datetime, today: date, words: Words) -> str:
    """A moment ahead, as briefly as leaves no doubt."""
    days = (at.date() - today).days
    if days in (0, 1):
        return words("when.tomorrow" if days else "when.today", time=f"{at:%H:%M}")
    return moment(at, words)[5:].replace("-", "/") if 0 < days < 365 else moment(at, words)


def schedule(job: cron.Job | cron.Schedule, words: Words, zone: ZoneInfo | None = None) -> str:
    """Given the company's `zone`, it has the time of a single run, and names any other zone."""
    if not (job.cron or job.every or job.at):
        return words("alert.schedule")
    if job.every:
        return schedules.interval(job.every, words)
    if job.cron:
        when = schedules.expression(job.cron, words)
        return f"{when} {job.tz}" if zone and job.tz and job.tz != zone.key else when
    return moment(job.at.astimezone(zone), words) if zone and job.at else words("cron.once")


def why_unread(failure: str, words: Words) -> str:
    """A fetch's error, as he would put it."""
    return words(f"watch.{next((why for why, sign in _UNREAD.items() if re.search(sign, failure)), 'down')}")


def next_run(job: cron.Job, home_zone: str, words: Words) -> str:
    if job.alert and job.enabled:
        return words("alert.waiting")
    if job.next_run is None:
        return words("cron.over" if job.enabled else "cron.disabled")
    return moment(job.next_run, words) + ("" if job.tz == home_zone else f" {job.tz}")


def confirmation(job: cron.Job, company: Company) -> str:
    """What he is told in a conversation once a job has been added or changed."""
    words, title = company.words, clip(job.name or job.task, 60)
    if job.alert and job.enabled:
        return words("alert.set", title=clip(job.task, 60))
    if job.next_run is None:
        return words("job_set.over" if job.enabled else "job_set.paused", title=title)
    time = coming(job.next_run.astimezone(company.zone), company.today, words)
    kind = "reminder" if job.remind else "watch" if job.watch else "job"
    when = time if job.at else schedule(job, words, company.zone)
    line = words(f"job_set.{kind}", title=title, when=when, role=company.title_of(job.agent))
    if not job.at:
        line = words("mark.aside", text=line, aside=words("job_set.next", time=time))
    address = job.watch if job.watch and job.watch not in title else ""
    return "\n".join(filter(None, [line, address, lacking(title, job.lacks, words) if job.lacks else ""]))


def removal(job: cron.Job, words: Words) -> str:
    return words("job_set.removed", title=clip(job.name or job.task, 60))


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
