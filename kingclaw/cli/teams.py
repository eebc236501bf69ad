"""`kingclaw teams`, and the commands that teams add."""

import inspect
from collections.abc import Callable, Collection
from pkgutil import resolve_name
from typing import Any, cast

from typer.main import get_command

from kingclaw.channels.terminal import Terminal
from kingclaw.cli.command_scope import COMMAND_PROBLEMS, problems_of, read_company
from kingclaw.cli.runtime import Json, group
from kingclaw.company.company import Company
from kingclaw.company.teams import discover, foreign_code
from kingclaw.errors import BadInput
from kingclaw.lib.parts import Fact
from kingclaw.platform.settings import Settings
from kingclaw.sdk import Command


def teams(json: Json = False) -> None:
    """List the teams with their roles and orders, and say what is off or broken."""
    company = read_company()
    terminal, registry = Terminal(company, Settings().command, json), company.teams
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


def team_commands(taken: Collection[str]) -> list[Callable[..., Any]]:
    """No team can take the name of one of the core's, or of an earlier team's."""
    found: dict[str, Callable[..., Any]] = {}
    for team, each in discover().installed.items():
        for command in (extension for extension in each.extensions if isinstance(extension, Command)):
            if command.name in (*taken, *found):
                COMMAND_PROBLEMS[team] = (
                    f"the command {command.name} of the team {team} is not used: the name is taken"
                )
            else:
                found[command.name] = _command(command, team)
    return [*found.values()]


def _command(command: Command, team: str) -> Callable[..., Any]:
    try:
        with foreign_code():
            run = _with_terminal(resolve_name(command.function), team)
            run.__name__ = command.name
            get_command(group("", run))  # Typer would otherwise refuse it while it builds every other command
            return run
    except BadInput as error:
        problem = COMMAND_PROBLEMS[team] = f"the command {command.name} of the team {team} is broken: {error}"

    def broken() -> None:
        """Broken: run it to see why."""
        raise BadInput(problem)

    broken.__name__ = command.name
    return broken


def _with_terminal(function: Callable[..., Any], team: str) -> Callable[..., Any]:
    """The same function with `--json` in place of its first argument."""

    def run(json: bool, **arguments: Any) -> Any:
        company = read_company()
        company.require("team", team, company.teams.installed)
        return function(Terminal(company, Settings().command, json), **arguments)

    async def run_async(json: bool, **arguments: Any) -> None:
        await run(json, **arguments)

    wrapper: Any = run_async if inspect.iscoroutinefunction(function) else run
    json = inspect.Parameter("json", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=Json)
    _, *parameters = *inspect.signature(function, eval_str=True).parameters.values(), json
    wrapper.__signature__, wrapper.__doc__ = inspect.Signature(parameters), function.__doc__
    wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
    return cast(Callable[..., Any], wrapper)
