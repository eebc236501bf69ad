"""`kingclaw cron`."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Annotated

import typer

from kingclaw.cli import wiring
from kingclaw.cli.command_scope import CommandScope, command_scope
from kingclaw.cli.flow_driver import flow_driver
from kingclaw.cli.outcome import raise_if_failed, show_outcome
from kingclaw.cli.runtime import Json, group
from kingclaw.cli.work import Detach
from kingclaw.client import Client
from kingclaw.client.jobs import Options
from kingclaw.errors import BadInput, KingClawError
from kingclaw.platform.text import clip
from kingclaw.present import jobs as say
from proto import cron, subjects
from proto.deliverables import NOTHING

Id = Annotated[str, typer.Argument(metavar="ID", help="As `cron list` shows it, or the job's name.")]
Agent = Annotated[str | None, typer.Option(metavar="ROLE", help="A role's name or title.")]
Task = Annotated[
    str | None, typer.Option("--task", "--message", metavar="TEXT", help="What the role is told.")
]
Name = Annotated[str | None, typer.Option(metavar="TEXT", help="The title of its runs.")]
Cron = Annotated[
    str | None, typer.Option("--cron", metavar="EXPR", help='Five fields, such as "30 7 * * 1-5".')
]
Every = Annotated[str | None, typer.Option(metavar="LENGTH", help="Such as 30m, 6h or 1d.")]
At = Annotated[
    str | None, typer.Option(metavar="TIME", help="Once: 2027-01-31T09:00, or a delay such as 20m.")
]
Zone = Annotated[str | None, typer.Option("--tz", metavar="ZONE", help="The company's, unless given.")]
To = Annotated[str | None, typer.Option(metavar="channel:ID", help="Also post its results there.")]
Silent = Annotated[
    bool | None, typer.Option("--silent/--no-silent", help="Post no results. A failure still calls you.")
]
Watch = Annotated[
    str | None, typer.Option(metavar="URL", help="Call the role only when this page or feed has changed.")
]
Level = Annotated[str | None, typer.Option(metavar="P", help="The level of an alert.")]
CatchUp = Annotated[
    int | None, typer.Option(metavar="MINUTES", min=1, help="How late a run is still worth doing.")
]


@asynccontextmanager
async def with_scheduler(json: bool) -> AsyncIterator[CommandScope]:
    async with (
        command_scope(json) as scope,
        wiring.scheduler_unless_up(scope.servers, scope.company, scope.link),
    ):
        yield scope


async def add(
    agent: Agent = None,
    task: Task = None,
    expression: Cron = None,
    every: Every = None,
    at: At = None,
    tz: Zone = None,
    name: Name = None,
    to: To = None,
    silent: Silent = None,
    catch_up: CatchUp = None,
    disabled: Annotated[bool, typer.Option("--disabled", help="Add it switched off.")] = False,
    json: Json = False,
    remind: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Only say this to you, with no role and no model.")
    ] = None,
    watch: Watch = None,
    alert: Annotated[
        str | None,
        typer.Option(metavar="SYMBOL", help="Tell you once when it is past a level, with no model."),
    ] = None,
    below: Level = None,
    above: Level = None,
) -> None:
    """Add a job, a reminder, a watch or an alert. One that is already there is not added again."""
    if alert is not None:
        if agent or task or remind or not alert.strip():
            raise BadInput("an alert needs its symbol, and takes no --agent, --task or --remind")
    elif below is not None or above is not None:
        raise BadInput("--below and --above go with --alert SYMBOL")
    elif remind is not None:
        if agent or task or not remind.strip():
            raise BadInput("a reminder needs its words, and takes no --agent or --task")
    elif watch is None and (agent is None or task is None):
        raise BadInput("a job needs --agent ROLE and --task TEXT, or else --remind TEXT or --watch URL")
    options = Options(
        watch=watch,
        cron=expression,
        every=every,
        at=at,
        tz=tz,
        name=name,
        to=to,
        silent=silent,
        catch_up=catch_up,
        enabled=not disabled,
    )
    async with with_scheduler(json) as scope:
        client = scope.client
        if alert is not None:
            job = await client.add_alert(alert, below=below, above=above, **options)
        elif remind is not None:
            job = await client.add_reminder(remind, **options)
        elif watch is not None:
            job = await client.add_watch(watch, role=agent, task=task, **options)
        else:
            job = await client.add_job(agent or "", task or "", **options)
        await _show(scope, job, "added" if job.created else "exists")


async def edit(
    job_id: Id,
    agent: Agent = None,
    task: Task = None,
    expression: Cron = None,
    every: Every = None,
    at: At = None,
    tz: Zone = None,
    name: Name = None,
    to: To = None,
    silent: Silent = None,
    catch_up: CatchUp = None,
    json: Json = False,
    watch: Watch = None,
) -> None:
    """Change a job. Only a new schedule moves its next run."""
    options = Options(
        cron=expression,
        every=every,
        at=at,
        tz=tz,
        name=name,
        to=to,
        silent=silent,
        catch_up=catch_up,
        watch=watch,
    )
    if all(given is None for given in (agent, task, *options.values())):
        raise BadInput("say what to change, such as --cron EXPR or --task TEXT")
    await _change(lambda client: client.edit_job(job_id, role=agent, task=task, **options), "edited", json)


async def enable(job_id: Id, json: Json = False) -> None:
    """Switch a job on. It runs from now, and makes up for nothing."""
    await _change(lambda client: client.edit_job(job_id, enabled=True), "enabled", json)


async def disable(job_id: Id, json: Json = False) -> None:
    """Switch a job off."""
    await _change(lambda client: client.edit_job(job_id, enabled=False), "disabled", json)


async def rm(job_id: Id, json: Json = False) -> None:
    """Remove a job. Its history stays."""
    await _change(lambda client: client.remove_job(job_id), "removed", json)


async def list_(
    _: Annotated[bool, typer.Option("--all", help="Disabled jobs are listed with or without this.")] = False,
    json: Json = False,
) -> None:
    """List jobs, the next to run first."""
    async with with_scheduler(json) as scope:
        jobs = await scope.client.jobs()
        company, words = scope.company, scope.company.words
        rows = [
            [
                job.id,
                clip(job.name or job.task, 24),
                _who(job, scope),
                say.schedule(job, words),
                say.next_run(job, company.config.timezone, words),
                _standing(job, scope),
            ]
            for job in jobs
        ]
        scope.terminal.table(["id", "title", "role", "schedule", "next_run", "last_run"], rows)
        scope.terminal.value(jobs)
        await _warn_if_down(scope)


async def runs(
    job_id: Annotated[str, typer.Option("--id", metavar="ID")],
    limit: Annotated[int, typer.Option(min=1, max=200)] = 50,
    json: Json = False,
) -> None:
    """Show a job's history, newest first."""
    async with with_scheduler(json) as scope:
        found, words = await scope.client.job_runs(job_id, limit=limit), scope.company.words
        rows = [
            [say.moment(run.scheduled_for, words), run.flow or "", say.outcome(run, words)] for run in found
        ]
        scope.terminal.table(["time", "flow", "status"], rows)
        scope.terminal.value(found)


async def run(job_id: Id, detach: Detach = False, json: Json = False) -> None:
    """Run a job now. Its schedule goes on as it was."""
    async with command_scope(json) as scope, flow_driver(scope) as driver:
        driver.check_models()
        started, flow = await scope.client.run_job(job_id), None
        if started.flow and started.status not in ("failed", "skipped"):
            flow = await driver.client.flow(started.flow)
            if detach:
                driver.leave(flow)
            else:
                flow = await driver.see_through(flow)
            history = await scope.client.job_runs(job_id)
            started = next(each for each in history if each.flow == flow.id)
            if not (flow.result and flow.result.type == NOTHING):
                await show_outcome(scope, flow)
            elif started.status != "failed":
                scope.terminal.line(scope.company.words("jobs.nothing"))
        elif started.lacks:
            scope.terminal.line(say.lacking(job_id, started.lacks, scope.company.words))
        else:
            scope.terminal.line(say.outcome(started, scope.company.words))
        scope.terminal.value(started)
    if flow:
        raise_if_failed(flow)
    if started.status == "failed":
        raise KingClawError(f"the run failed: {started.reason}")


async def _change(change: Callable[[Client], Awaitable[cron.Job]], done: str, json: bool) -> None:
    async with with_scheduler(json) as scope:
        await _show(scope, await change(scope.client), done)


async def _show(scope: CommandScope, job: cron.Job, done: str) -> None:
    terminal, words = scope.terminal, scope.company.words
    terminal.line(words(f"cron.{done}_job", id=job.id, title=clip(job.name or job.task, 60)))
    if job.alert and job.enabled:
        terminal.line(words("alert.always"))
        await _warn_if_down(scope)
    elif job.next_run:
        terminal.line(words("cron.next", time=say.next_run(job, scope.company.config.timezone, words)))
        if job.lacks:
            terminal.line(say.lacking(job.name or job.task, job.lacks, words), "yellow")
        await _warn_if_down(scope)
    elif done in ("added", "exists") and not job.enabled:
        terminal.notice("cron.is_off", id=job.id)
    terminal.value(job)


def _who(job: cron.Job, scope: CommandScope) -> str:
    if job.remind or job.alert:
        return scope.company.words("remind.kind" if job.remind else "alert.kind")
    return scope.company.title_of(job.agent)


def _standing(job: cron.Job, scope: CommandScope) -> str:
    words = scope.company.words
    if job.last_run:
        return say.outcome(job.last_run, words)
    return words("mark.comma").join(words.get(f"need.{need}", need) for need in job.lacks)


async def _warn_if_down(scope: CommandScope) -> None:
    if not await scope.link.bus.is_up(subjects.SCHEDULER_SERVICE):
        scope.terminal.notice("cron.not_up")


app = group("Schedule work.", add, list_, edit, enable, disable, rm, run, runs)
