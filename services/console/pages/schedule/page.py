"""Schedule: jobs, reminders, watches and alerts, with their runs."""

from urllib.parse import quote

from kingclaw.errors import BadInput, NotFound, unknown
from kingclaw.present import jobs as say
from kingclaw.present.shorten import shorten
from kingclaw.sdk.console import Done, Menu, Page, PageContext, View
from kingclaw.views.company import is_paused
from proto import cron
from services.console.pages.schedule import form

page = Page(
    __name__, "schedule", Menu("console_schedule.title", "/schedule", "schedule", 40), ["schedule.css"]
)

_RUNS, _MOST_RUNS = 10, 200


def _title(job: cron.Job) -> str:
    return shorten(job.name or job.task, 56)


def _address(job: cron.Job) -> str:
    return f"/schedule/{quote(job.id, safe='')}"


def _view(template: str, **values: object) -> View:
    return View(template, say=say, title_of=_title, address_of=_address, kind_of=form.kind_of, **values)


@page.get("/schedule")
async def every_job(context: PageContext) -> View:
    jobs = await context.client.jobs()
    groups = {kind: [job for job in jobs if form.kind_of(job) == kind] for kind in form.KINDS}
    kinds, paused = form.kinds_on_offer(context.company), await is_paused(context.log)
    return _view("jobs.html", groups=groups, kinds=kinds, paused=paused)


def _kind(context: PageContext) -> str:
    if (kind := context.path["kind"]) not in form.KINDS:
        raise NotFound(unknown("kind of job", kind, form.KINDS))
    return kind


@page.get("/schedule/add/{kind}")
async def blank_form(context: PageContext) -> View:
    return form.view(context.company, _kind(context))


@page.post("/schedule/add/{kind}")
async def add(context: PageContext) -> Done:
    job = await form.add(context, _kind(context))
    return Done(say.confirmation(job, context.company), _address(job))


@page.get("/schedule/{job}")
async def one_job(context: PageContext) -> View:
    client, limit = context.client, _MOST_RUNS if "all" in context.query else _RUNS
    job = await client.job(context.path["job"])
    runs = await client.job_runs(job.id, limit=min(limit + 1, _MOST_RUNS))
    guard = await client.why_guarded(job)
    return _view("job.html", job=job, runs=runs[:limit], more=len(runs) > limit, most=_MOST_RUNS, guard=guard)


@page.get("/schedule/{job}/edit")
async def filled_form(context: PageContext) -> View:
    job = await context.client.job(context.path["job"])
    if reason := await context.client.why_guarded(job):
        raise BadInput(reason)
    return form.view(context.company, form.kind_of(job), job)


@page.post("/schedule/{job}/edit")
async def edit(context: PageContext) -> Done:
    job = await form.edit(context, await context.client.job(context.path["job"]))
    return Done(say.confirmation(job, context.company), _address(job))


@page.post("/schedule/{job}/{switch:pause|resume}")
async def switch(context: PageContext) -> Done:
    enabled = context.path["switch"] == "resume"
    job = await context.client.edit_job(context.path["job"], enabled=enabled, key=context.key)
    return Done(say.confirmation(job, context.company))


@page.post("/schedule/{job}/remove")
async def remove(context: PageContext) -> Done:
    job = await context.client.remove_job(context.path["job"], key=context.key)
    return Done(say.removal(job, context.words), "/schedule")


@page.post("/schedule/{job}/run")
async def run(context: PageContext) -> Done:
    started = await context.client.run_job(context.path["job"], key=context.key)
    return Done(context.words("console_schedule.ran", outcome=say.outcome(started, context.words)))
