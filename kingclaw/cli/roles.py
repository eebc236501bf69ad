"""`kingclaw roles`: who works here, and what the chairman has changed about them."""

from typing import Annotated

import msgspec
import typer

from kingclaw.cli.command_scope import CommandScope, command_scope
from kingclaw.cli.flow_driver import flow_driver
from kingclaw.cli.runtime import Json
from kingclaw.client.overview import employee
from kingclaw.company.staff import standing, with_changes
from kingclaw.company.staff_events import REQUEST, ROLES, ChangeRole, RoleChanged
from kingclaw.present import roles as present
from kingclaw.views.staff import changes_in


async def roles(
    role: Annotated[str | None, typer.Argument(help="Show this one, with its persona.")] = None,
    undo: Annotated[int | None, typer.Option(min=1, metavar="NUMBER", help="Undo this change first.")] = None,
    json: Json = False,
) -> None:
    """List the roles, hired ones too, and the history of your changes to them."""
    async with command_scope(json) as scope:
        name = role and (role if role in scope.company.staff.hired else scope.company.find_role(role))
        if undo:
            async with flow_driver(scope) as driver:
                await driver.client.request(REQUEST, ChangeRole(action="undo", number=undo), RoleChanged)
        await _show(scope, name)


async def _show(scope: CommandScope, only: str | None) -> None:
    terminal, events = scope.terminal, await ROLES.read(scope.link.log)
    company = with_changes(scope.company, changes_in(events))
    names = [name for name in company.roles if only in (None, name)]
    for name in names:
        team = company.title_of_team(company.roles[name].team)
        terminal.line(f"{name} · {company.title_of(name)} · {team} · {present.model_of(name, company)}")
        if only:
            terminal.line("\n".join(present.persona(name, company)))
    stands, history = standing(company.staff.changes), []
    terminal.heading(f"\n{terminal.words('staff.history' if events else 'staff.no_history')}")
    for event, change, line in zip(
        events, company.staff.changes, present.history(events, company), strict=True
    ):
        if only in (None, change.role):
            terminal.line(line)
            entry = {"number": event.version, "at": event.at, "by": event.actor, "type": event.type}
            history.append(entry | {"stands": event.version in stands} | msgspec.to_builtins(change))
    for note in present.notes(company):
        terminal.line(note, "yellow")
    listed = [employee(name, company) for name in names]
    terminal.value({"roles": listed, "history": history, "notes": company.staff.notes})
