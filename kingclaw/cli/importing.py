"""`kingclaw import`."""

from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from kingclaw.channels.memory import remember
from kingclaw.channels.terminal import Terminal
from kingclaw.cli import wiring
from kingclaw.cli.command_scope import CommandScope, read_company
from kingclaw.cli.cron import with_scheduler
from kingclaw.cli.runtime import Json, group
from kingclaw.errors import BadInput, Conflict, NotFound
from kingclaw.lib.files import write_file
from kingclaw.platform.settings import Settings
from kingclaw.platform.text import clip
from proto import cron, subjects

if TYPE_CHECKING:
    from kingclaw.cli.openclaw.home import Home


class Count(msgspec.Struct):
    found: int
    added: int | None = None  # unknown in a dry run


async def openclaw(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="OpenClaw's home, usually ~/.openclaw.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what it would do, and change nothing.")
    ] = False,
    json: Json = False,
) -> None:
    """Bring over the roster, personas, memory, jobs and skills, but no secret. Safe to repeat."""
    from kingclaw.cli.openclaw import home, jobs, roles, skills

    settings, company = Settings(), read_company()
    source = home.Home(folder, company)
    wanted, files = (
        jobs.read_jobs(source, company, datetime.now(UTC)),
        roles.new_files(source, company, settings.home),
    )
    taught = skills.read_skills(source, company, settings)
    kinds = Counter(change.kind for agent in source.agents.values() for change in agent.changes)
    counts = {
        "memory": Count(kinds["memory"] + kinds["dream"]),
        "notes": Count(kinds["note"]),
        "jobs": Count(len(wanted)),
        "skills": Count(len(taught)),
    }
    is_up = False
    if not dry_run:
        for path in sorted(files):  # personas come first, since a role without one does not load
            write_file(path, files[path].encode())
        async with (
            with_scheduler(json) as scope,
            wiring.memory_unless_up(scope.servers, scope.company, scope.link),
        ):
            added = await _remember(scope, source)
            added["jobs"], is_up = await _schedule(scope, source, wanted), await scope.company_is_up()
            added["skills"] = await skills.bring_over(scope, source, taught)
        counts = {name: Count(count.found, added[name]) for name, count in counts.items()}

    terminal, words = Terminal(company, settings.command, json), company.words
    terminal.heading(words("import.dry_run" if dry_run else "import.done"))
    for agent in source.agents.values():
        role = words("mark.aside", text=agent.role, aside=words("import.new")) if agent.is_new else agent.role
        terminal.line(f"  {agent.id} → {role}")
    for name, count in {"files": Count(len(files)), **counts}.items():
        new = "" if count.added is None else words("import.added", count=count.added)
        terminal.line(words(f"import.{name}", count=count.found) + new)
    if source.left:
        terminal.heading(words("import.left"))
        terminal.line("\n".join(f"  {each.what}{words('mark.colon')}{each.why}" for each in source.left))
    if files and is_up:
        terminal.notice("import.restart")
    roster = {agent.id: agent.role for agent in source.agents.values()}
    terminal.value(
        {"dry_run": dry_run, "roles": roster, "files": [*map(str, files)], **counts, "skipped": source.left}
    )


async def _remember(scope: CommandScope, source: "Home") -> Counter[str]:
    added: Counter[str] = Counter()
    for agent in source.agents.values():
        try:
            results = await remember(scope.link.bus, agent.role, agent.changes, author="openclaw", bulk=True)
        except NotFound:
            source.leave(f"agent {agent.id}", "new_role")
            continue
        for change, result in zip(agent.changes, results, strict=True):
            added["notes" if change.kind == "note" else "memory"] += result.outcome == "added"
    return added


async def _schedule(scope: CommandScope, source: "Home", wanted: list[cron.AddJob]) -> int:
    from kingclaw.cli.openclaw import earlier, scripts

    bus, words, added = scope.link.bus, scope.company.words, 0
    made = await earlier.mend(scope, source, wanted)
    before = (await bus.request(subjects.CRON_LIST, cron.ListJobs(), cron.Jobs)).jobs
    listed, seen = {job.id: job for job in before}, set()
    for request in wanted:
        label = f"job {clip(request.name or request.task, 60)}"
        if request.key in made and made[request.key] not in listed:
            continue  # he has removed it
        try:
            job = listed.get(made.get(request.key, "")) or await bus.request(
                subjects.CRON_ADD, request, cron.Job
            )
        except (BadInput, Conflict, NotFound) as error:
            source.leave(label, "new_role" if isinstance(error, NotFound) else "refused", cause=error)
            continue
        if job.created:
            added += 1
            _warn_of_doubles(scope, job, before)
        elif job.id in seen:
            source.leave(label, "same_job", job=job.id)
        elif job.enabled and not request.enabled and not scripts.names_program(request.task):
            source.leave(label, "enabled", job=job.id)
        elif request.silent and not job.silent:
            source.leave(label, "posts", job=job.id)
        if job.enabled and job.lacks:
            lacks = words("mark.comma").join(words.get(f"need.{need}", need) for need in job.lacks)
            source.leave(label, "lacks", lacks=lacks)
        seen.add(job.id)
    return added


def _warn_of_doubles(scope: CommandScope, job: cron.Job, before: list[cron.Job]) -> None:
    for other in (each for each in before if each.enabled and each.agent == job.agent):
        if other.task == job.task and other.id in scope.company.jobs:
            scope.terminal.notice("import.beside", job=job.id, other=other.id)
        elif job.name and other.name == job.name:  # it has been changed in OpenClaw since the last import
            scope.terminal.notice("import.twice", job=job.id, other=other.id)


app = group("Move in from another product.", openclaw)
