"""Adding and editing a job."""

from hashlib import sha256

from kingclaw.client.jobs import Options
from kingclaw.company.company import Company
from kingclaw.company.job_rules import AlertKind
from kingclaw.errors import BadInput, Conflict
from kingclaw.lib.web.guard import Refused, parse_url
from kingclaw.present.jobs import schedule
from kingclaw.sdk.console import PageContext, View
from proto import cron
from services.console.pages.schedule import timing
from services.console.pages.schedule.timing import Timing

KINDS = ("job", "reminder", "watch", "alert")


def kind_of(job: cron.Job) -> str:
    return "alert" if job.alert else "reminder" if job.remind else "watch" if job.watch else "job"


def kinds_on_offer(company: Company) -> list[str]:
    return [kind for kind in KINDS if kind != "alert" or company.teams.every(AlertKind)]


def view(company: Company, kind: str, job: cron.Job | None = None) -> View:
    usual = {"reminder": Timing("once"), "watch": Timing("every", length="6")}.get(kind, Timing())
    when = timing.timing_of(job) if job else usual
    texts = {"name": job.name, "task": job.task, "role": job.agent, "watch": job.watch or ""} if job else {}
    shown: dict[str, object] = {**texts, "when": timing.options_of(when)}
    return View(
        "form.html",
        live=False,
        kind=kind,
        kinds=kinds_on_offer(company),
        job=job,
        when=when,
        now_is=job and schedule(job, company.words),
        timing=timing,
        texts=texts,
        shown={f"shown_{name}": _digest(value) for name, value in shown.items()} if job else {},
    )


async def add(context: PageContext, kind: str) -> cron.Job:
    client, field = context.client, context.field
    options = Options(key=context.key, name=field("name").strip() or None)
    if kind == "alert":
        level, is_above = _required(context, "level"), field("side") == "above"
        below, above = (None, level) if is_above else (level, None)
        return await client.add_alert(_required(context, "subject"), below=below, above=above, **options)
    options |= timing.checked(_timing(context), context.company.config.timezone, context.words)
    if kind == "reminder":
        return await client.add_reminder(_required(context, "task"), **options)
    if kind == "watch":
        url = _required(context, "watch")
        return await client.add_watch(url, role=field("role"), task=field("task").strip(), **options)
    return await client.add_job(_required(context, "role"), _required(context, "task"), **options)


async def edit(context: PageContext, job: cron.Job) -> cron.Job:
    """Only what he changed is sent, so a form that has been open a while undoes nothing."""

    def changed(name: str) -> str | None:
        if not context.field_list(name) or _digest(context.field(name)) == context.field(f"shown_{name}"):
            return None
        return context.field(name) if name == "name" else _required(context, name)

    options, when = Options(key=context.key, name=changed("name"), watch=changed("watch")), _timing(context)
    if when.repeat != timing.KEEP and _digest(timing.options_of(when)) != context.field("shown_when"):
        options |= timing.checked(when, job.tz, context.words)
    try:
        return await context.client.edit_job(job.id, role=changed("role"), task=changed("task"), **options)
    except Conflict:
        raise Conflict(context.words("console_schedule.twin")) from None


def _timing(context: PageContext) -> Timing:
    field = context.field
    return Timing(
        repeat=field("repeat", timing.KEEP),
        at=field("at"),
        time=field("time"),
        days=tuple(context.field_list("days")),
        date=field("date"),
        length=field("length"),
        unit=field("unit"),
    )


def _required(context: PageContext, name: str) -> str:
    if not (value := context.field(name).strip()):
        raise BadInput(context.words(f"console_schedule.needs_{name}"))
    if name == "watch":
        try:
            parse_url(value)
        except Refused:
            raise BadInput(context.words("console_schedule.needs_watch")) from None
    return value


def _digest(value: object) -> str:
    return sha256(str(value).encode()).hexdigest()[:16]
