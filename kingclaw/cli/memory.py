"""`kingclaw memory`."""

import sys
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from kingclaw.channels.memory import remember, until_embedded
from kingclaw.cli import memory_folder as folder
from kingclaw.cli import wiring
from kingclaw.cli.command_scope import CommandScope, command_scope
from kingclaw.cli.memory_jsonl import MAX_FILE_BYTES, read_notes
from kingclaw.cli.runtime import Json, group
from kingclaw.errors import Conflict
from kingclaw.lib.dates import parse_moment
from kingclaw.lib.files import read_text
from kingclaw.lib.parts import Paragraph
from kingclaw.present import memory_markdown as markdown
from kingclaw.present.diff import diff_parts
from kingclaw.views.memory import read_entries, rules_for
from proto import memory as m

Agent = Annotated[str, typer.Option(metavar="ROLE", help="A role's name or title.")]
Moment = Annotated[str | None, typer.Option(metavar="TIME", help="Such as 2026-01-31 or 2026-01-31T09:00.")]
Folder = Annotated[Path, typer.Argument(metavar="DIR")]


@asynccontextmanager
async def _with_memory(json: bool) -> AsyncIterator[CommandScope]:
    async with (
        command_scope(json) as scope,
        wiring.memory_unless_up(scope.servers, scope.company, scope.link),
    ):
        yield scope


async def add(agent: Agent, text: str, json: Json = False) -> None:
    """Add an entry to a role's MEMORY.md. No role can change or retire it."""
    async with _with_memory(json) as scope:
        role = scope.company.find_role(agent)
        result = await scope.client.remember(role, text)
        _say(scope, result)
        scope.terminal.value({"id": result.id, "agent": role, "outcome": result.outcome})


async def forget(
    agent: Agent, entry_id: Annotated[str, typer.Argument(metavar="ID")], json: Json = False
) -> None:
    """Take an entry out of its file and out of search. It stays in the log."""
    async with _with_memory(json) as scope:
        result = await scope.client.forget(agent, entry_id)
        _say(scope, result)
        scope.terminal.value(result)


def _say(scope: CommandScope, result: m.Changed) -> None:
    words = scope.terminal.words
    scope.terminal.line(f"{words(f'memory.{result.outcome}')}{words('mark.colon')}{result.id}")


async def show(
    agent: Agent,
    at: Moment = None,
    everything: Annotated[bool, typer.Option("--all", help="Older daily notes too.")] = False,
    json: Json = False,
) -> None:
    """Print what a role knows, or knew at a past moment: his rules, MEMORY.md, dreams and recent notes."""
    async with command_scope(json) as scope:
        company = scope.company
        role, moment = company.find_role(agent), parse_moment(at, company.zone, end=True) if at else None
        entries = await read_entries(scope.link.log, role, moment)
        since = (moment.astimezone(company.zone).date() if moment else company.today) - timedelta(1)
        entries = [e for e in entries if everything or e.kind != "note" or e.day >= since]
        files = markdown.render(role, entries, company.zone)
        rules = await rules_for(scope.link.log, role, moment)
        his = [markdown.render_rules(rules, company.zone)] if rules else []
        scope.terminal.line("\n".join([*his, *files.values()]).rstrip())
        active = [e for e in entries if e.status == "active"]
        scope.terminal.value({"agent": role, "files": files, "entries": active, "rules": rules})


async def search(
    agent: Agent,
    query: Annotated[str, typer.Argument(help="With -, one query per line of stdin.")],
    limit: Annotated[int, typer.Option(min=1, max=100)] = 6,
    json: Json = False,
) -> None:
    """Search what a role may read."""
    queries = sys.stdin.buffer.read().decode("utf-8-sig", "replace").splitlines() if query == "-" else [query]
    async with _with_memory(json) as scope:
        role, terminal, results, warned = scope.company.find_role(agent), scope.terminal, [], False
        for text in queries:
            found = m.Found([])
            if text.strip() or query != "-":
                found = await scope.client.search_memory(text, role=role, limit=limit)
            results.append(found.hits)
            if found.notice and not warned:
                warned = True
                terminal.warn(found.notice)
            if not json:
                _print_hits(scope, text if query == "-" else "", found.hits)
        terminal.value(results if query == "-" else results[0])


def _print_hits(scope: CommandScope, query: str, hits: list[m.Hit]) -> None:
    terminal = scope.terminal
    if query:
        terminal.heading(query)
    for hit in hits:
        retired = f"  {terminal.words('diff.retired')}" if hit.retired else ""
        flow = f"  → {hit.flow}" if hit.flow else ""
        terminal.line(f"{hit.score:.2f}  {hit.agent}/{hit.path}  {hit.id}{flow}{retired}", "cyan")
        terminal.parts([Paragraph(hit.text)])
    if not hits:
        terminal.line(terminal.words("terminal.none"))


async def load(
    agent: Agent, file: Annotated[Path, typer.Argument(metavar="FILE.jsonl")], json: Json = False
) -> None:
    """Add daily notes: one JSON object per line, with `text` and perhaps `id` and `date`. Safe to repeat."""
    text = read_text(file, MAX_FILE_BYTES)
    async with _with_memory(json) as scope:
        changes = read_notes(text, file.name, scope.company.zone)
        results = await remember(scope.link.bus, scope.company.find_role(agent), changes, bulk=True)
        terminal = scope.terminal
        with terminal.console.status(terminal.words("memory.embedding")):
            notice = await until_embedded(scope.link.bus)
        if notice:
            terminal.warn(f"searchable by keywords only for now: {notice}")
        _report(scope, [(file.name, result) for result in results])


async def export(directory: Folder, json: Json = False) -> None:
    """Write every role's Markdown files, to read or to edit and import."""
    async with command_scope(json) as scope:
        written = await folder.export(scope.link.log, scope.company, directory)
        scope.terminal.line(scope.terminal.words("memory.exported", count=len(written), folder=directory))
        scope.terminal.value({"files": written})


async def import_(directory: Folder, json: Json = False) -> None:
    """Take edited files back. An entry that has changed since the export is reported, and left as it is."""
    async with _with_memory(json) as scope:
        results = []
        for role, path, changes in await folder.edits(scope.link.log, scope.company, directory):
            changed = await remember(scope.link.bus, role, changes, from_file=True)
            results += [(path, result) for result in changed]
        _report(scope, results)


def _report(scope: CommandScope, results: list[tuple[str, m.Changed]]) -> None:
    counts = Counter(result.outcome for _, result in results)
    conflicts = [{"file": path, "id": result.id} for path, result in results if result.outcome == "conflict"]
    tally = {name: counts[name] for name in ("added", "corrected", "removed", "unchanged")}
    words = scope.terminal.words
    scope.terminal.line(
        words("mark.comma").join(f"{words(f'memory.{name}')} {n}" for name, n in tally.items())
    )
    scope.terminal.value(tally | {"conflicts": conflicts})
    if conflicts:
        named = "; ".join(f"{conflict['id']} in {conflict['file']}" for conflict in conflicts[:20])
        raise Conflict(
            f"conflict: these entries have changed since, and were left as they are: {named}. "
            "To change them, export to a new folder and edit them there"
        )


async def diff(
    since: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="Default: a day before --to.")
    ] = None,
    until: Annotated[str | None, typer.Option("--to", metavar="TIME", help="Default: now.")] = None,
    json: Json = False,
) -> None:
    """Print the State Diff between two moments. A date alone covers that whole day."""
    async with command_scope(json) as scope:
        changes = await scope.client.state_diff(since, until)
        scope.terminal.parts(diff_parts(changes, scope.company))
        scope.terminal.value(changes)


app = group("See and correct what the roles believe.", add, forget, show, search, load, export, import_, diff)
