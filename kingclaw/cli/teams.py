"""`kingclaw teams`, and the commands that teams add."""

import inspect
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pkgutil import resolve_name
from typing import Any, cast

import typer
from typer.main import get_command

from kingclaw.channels.terminal import Terminal
from kingclaw.cli.command_scope import COMMAND_PROBLEMS, command_scope, problems_of, read_company
from kingclaw.cli.flow_driver import FlowDriver, flow_driver
from kingclaw.cli.runtime import Json, add_commands, group
from kingclaw.client import Client
from kingclaw.company.company import Company
from kingclaw.company.teams import discover, foreign_code
from kingclaw.errors import BadInput, KingClawError
from kingclaw.lib.parts import Fact
from kingclaw.local.servers import has_log
from kingclaw.platform.settings import Settings
from kingclaw.sdk import Command, CommandGroup, CommandTerminal, Connection


async def teams(json: Json = False) -> None:
    """List the teams with their roles and orders, and say what is off or broken."""
    company = read_company()
    terminal, registry = Terminal(company, Settings().command, json), company.teams
    try:
        if has_log(Settings()):
            async with command_scope(json, company):  # which adds the hired roles
                pass
    except KingClawError as error:  # he runs this when something is wrong
        terminal.warn(terminal.words("staff.not_listed", cause=error))
    names = dict.fromkeys([*company.config.teams, *sorted(registry.off), *registry.broken])
    found = [_describe(name, company) for name in names]
    for team in found:
        terminal.heading(f"{team['name']} · {terminal.words('team.' + team['status'])}")
        terminal.parts(
            Fact(terminal.words(f"team.{key}"), ", ".join(team[key]))
            for key in ("roles", "orders")
            if team[key]
        )
    for what, name in company.unavailable:
        if what == "order" and not any(name in team["orders"] for team in found if team["status"] == "off"):
            terminal.warn(str(company.unknown(what, name, [])))
    show_problems(terminal)
    terminal.value(found)


def _describe(name: str, company: Company) -> dict[str, Any]:
    registry = company.teams
    team = registry.installed.get(name)
    roles = company.absent_roles if name in registry.off else company.roles
    orders = sorted(path.stem for path in team.folder.glob("orders/*.toml")) if team else []
    return {
        "name": name,
        "status": "off" if name in registry.off else "broken" if name in registry.broken else "on",
        "roles": [each for each, role in roles.items() if role.team == name],
        "orders": orders,
        "problem": registry.broken.get(name),
    }


def show_problems(terminal: Terminal) -> list[str]:
    problems = problems_of(terminal.company)
    if problems:
        terminal.heading(f"\n{terminal.words('team.problems')}")
        terminal.line("\n".join(problems), "red")
    return problems


def add_team_commands(app: typer.Typer, taken: Collection[str]) -> None:
    """No team can take the name of one of the core's, or of an earlier team's."""
    names = {*taken}
    for team, each in discover().installed.items():
        for command in (one for one in each.extensions if isinstance(one, Command | CommandGroup)):
            if command.name in names:
                COMMAND_PROBLEMS[team] = (
                    f"the command {command.name} of the team {team} is not used: the name is taken"
                )
            elif isinstance(command, Command):
                add_commands(app, _command(command.name, command.function, team))
            else:
                app.add_typer(_group(command, team), name=command.name)
            names.add(command.name)


def _group(command: CommandGroup, team: str) -> typer.Typer:
    parts = (_command(f"{command.name} {name}", each, team) for name, each in command.commands.items())
    app = group(command.description, *parts)
    for each in app.registered_commands:
        # So that -5 is an argument. A misspelt option is then one too many, which is still an error.
        each.context_settings = {"ignore_unknown_options": True}
    return app


def _command(typed: str, function: str, team: str) -> Callable[..., Any]:
    name = typed.split()[-1]
    try:
        with foreign_code():
            run = _with_terminal(resolve_name(function), team)
            run.__name__ = name
            get_command(group("", run))  # Typer would otherwise refuse it while it builds every other command
            return run
    except BadInput as error:
        problem = COMMAND_PROBLEMS[team] = f"the command {typed} of the team {team} is broken: {error}"

    def broken() -> None:
        """Broken: run it to see why."""
        raise BadInput(problem)

    broken.__name__ = name
    return broken


@asynccontextmanager
async def _connect(company: Company, json: bool) -> AsyncIterator[Connection]:
    async with command_scope(json, company) as scope, AsyncExitStack() as stack:
        drivers: list[FlowDriver] = []

        async def client() -> Client:
            if not drivers:  # a command that only reads starts no service
                drivers.append(await stack.enter_async_context(flow_driver(scope)))
            return drivers[0].client

        yield Connection(scope.link.log, scope.settings, client)


def _with_terminal(function: Callable[..., Any], team: str) -> Callable[..., Any]:
    """The same function with `--json` in place of its first argument."""

    def run(json: bool, **arguments: Any) -> Any:
        company = read_company()
        company.require("team", team, company.teams.installed)
        terminal = CommandTerminal(company, Settings().command, json, partial(_connect, company, json))
        return function(terminal, **arguments)

    async def run_async(json: bool, **arguments: Any) -> None:
        await run(json, **arguments)

    wrapper: Any = run_async if inspect.iscoroutinefunction(function) else run
    json = inspect.Parameter("json", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=Json)
    _, *parameters = *inspect.signature(function, eval_str=True).parameters.values(), json
    wrapper.__signature__, wrapper.__doc__ = inspect.Signature(parameters), function.__doc__
    wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
    return cast(Callable[..., Any], wrapper)
