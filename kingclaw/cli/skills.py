"""`kingclaw skills`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from kingclaw.channels.terminal import Terminal
from kingclaw.cli.command_scope import CommandScope, command_scope
from kingclaw.cli.flow_driver import flow_driver
from kingclaw.cli.runtime import Json, group
from kingclaw.company.company import Company
from kingclaw.company.skills import wording
from kingclaw.company.skills.lacks import lacks, with_found
from kingclaw.company.skills.record import EVERY_ROLE, Key, of_role, read_skills
from kingclaw.company.skills.requests import ADD, REMOVE, AddSkills, RemoveSkill, SkillsChanged
from kingclaw.company.skills.skill import Refusal, Skill, Toolchain
from kingclaw.errors import BadInput
from kingclaw.local.skill_toolchain import toolchain_for

if TYPE_CHECKING:
    from kingclaw.company.skills.loading import Loaded


class Row(msgspec.Struct):
    name: str
    description: str
    agents: list[str]  # empty for every role
    usable: bool
    lacks: list[str]
    files: list[str]


def _row(skill: Skill, roles: tuple[str, ...], toolchain: Toolchain, company: Company) -> Row:
    lacking = min((lacks(skill, role, toolchain, company) for role in roles), key=len)
    agents = [] if EVERY_ROLE in roles else [*roles]
    paths = [file.path for file in skill.files]
    return Row(skill.name, skill.description, agents, not lacking, [*lacking.values()], paths)


async def add(
    folder: Annotated[
        Path,
        typer.Argument(metavar="FOLDER", help="A skill's folder, a folder of them, a zip or a SKILL.md."),
    ],
    agent: Annotated[
        list[str] | None, typer.Option(help="A role that gets it. Without one, all but the reviewer do.")
    ] = None,
    anyway: Annotated[
        bool, typer.Option("--anyway", help="Count only the needs that it declares, not those in its text.")
    ] = False,
    json: Json = False,
) -> None:
    """Add a skill, or replace the one of that name. It works from the next task on."""
    async with command_scope(json) as scope:
        company, terminal, rows = scope.company, scope.terminal, []
        loaded, is_one = _load(scope, folder.expanduser(), anyway)
        toolchain = await toolchain_for([each.skill for each in loaded], company, scope.settings)
        async with flow_driver(scope) as driver:
            for each in loaded:
                skill = with_found(await each.store(scope.link.log), toolchain)
                request = AddSkills(skills=(skill,), roles=tuple(agent or ()))
                reply = await driver.client.request(ADD.name, request, ADD.reply)
                _tell(terminal, reply)
                rows.append(_row(skill, reply.roles, toolchain, company))
        if not anyway and not all(row.usable for row in rows):
            terminal.line(terminal.words("skills.try_anyway"), "dim")
        terminal.value(rows[0] if is_one else rows)


def _load(scope: CommandScope, path: Path, anyway: bool) -> tuple[list["Loaded"], bool]:
    """With whether there was only one. Of several, one that is refused is named, and stops no other."""
    from kingclaw.company.skills import loading, sources

    words, loaded = scope.company.words, dict[str, loading.Loaded]()

    def refused(label: object, refusal: Refusal) -> str:
        return words("skills.refused", label=label, why=refusal.why(words))

    try:
        if not (found := sources.in_path(path)):
            raise Refusal("none")
    except Refusal as refusal:
        raise BadInput(refused(path, refusal)) from None
    problems = []
    for source in found:
        try:
            each = loading.load(source, scope.link.log.secrets.blank_file, anyway=anyway)
            if loaded.setdefault(each.skill.name, each) is not each:
                raise Refusal("same_name", each.skill.name)
        except Refusal as refusal:
            problems.append(refused(source.label, refusal))
    if not loaded:
        raise BadInput("\n".join(problems))
    for problem in problems:
        scope.terminal.warn(problem)
    return [*loaded.values()], len(found) == 1


def _tell(terminal: Terminal, reply: SkillsChanged) -> None:
    [skill], company = reply.skills, terminal.company
    key = "skills.added" if reply.changed else "skills.unchanged"
    terminal.line(terminal.words(key, name=skill.name, roles=wording.whose(reply.roles, company)))
    for line in wording.cautions(skill, reply.roles, skill.found, company):
        terminal.line(f"  {line}", "yellow")
    for line in wording.changes(skill, company):
        terminal.warn(f"  {line}")


async def list_(
    agent: Annotated[str | None, typer.Option(help="Only those that this role has.")] = None,
    json: Json = False,
) -> None:
    """List the skills, and say of each that cannot work here what it lacks."""
    async with command_scope(json) as scope:
        company, terminal = scope.company, scope.terminal
        given = await read_skills(scope.link.log)
        toolchain = await toolchain_for(given.values(), company, scope.settings)
    if agent:
        role = company.find_role(agent)
        given = {Key(name, role): skill for name, skill in of_role(given, role).items()}
    for key, skill in given.items():
        terminal.heading(
            terminal.words("skills.entry", name=key.name, roles=wording.whose([key.role], company))
        )
        terminal.line(f"  {skill.description}")
        for line in wording.cautions(skill, [key.role], toolchain, company):
            terminal.line(f"  {line}", "yellow")
    if not given:
        terminal.line(terminal.words("skills.none_yet", command=terminal.command))
    terminal.value([_row(skill, (key.role,), toolchain, company) for key, skill in given.items()])


async def rm(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    agent: Annotated[str | None, typer.Option(help="Only from this role, if it was given by name.")] = None,
    json: Json = False,
) -> None:
    """Remove a skill, from all that have it."""
    async with command_scope(json) as scope, flow_driver(scope) as driver:
        reply = await driver.client.request(REMOVE.name, RemoveSkill(name=name, role=agent), REMOVE.reply)
    [skill], company, terminal = reply.skills, scope.company, scope.terminal
    terminal.line(
        terminal.words("skills.removed", name=skill.name, roles=wording.whose(reply.roles, company))
    )
    terminal.value(_row(skill, reply.roles, skill.found, company))


app = group("Teach the roles: skills, in the SKILL.md folder form.", add, list_, rm)
