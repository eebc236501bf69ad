"""`kingclaw costs` and `kingclaw budget`."""

from typing import Annotated

import typer

from kingclaw.channels.chat.budgets import read_limit
from kingclaw.cli.command_scope import CommandScope, command_scope
from kingclaw.cli.flow_driver import flow_driver
from kingclaw.cli.runtime import Json, group
from kingclaw.present.costs import budget_table, changed, costs_document
from kingclaw.views.budgets import holds
from proto.budgets import BudgetChanged

_NAMES = "task, flow, day, month, reserve, or a role."


async def costs(
    month: Annotated[str | None, typer.Option(metavar="YYYY-MM", help="An earlier month.")] = None,
    json: Json = False,
) -> None:
    """Show what the models have cost, by day, role, model and flow."""
    async with command_scope(json) as scope:
        found = await scope.client.costs(month)
        scope.terminal.document(costs_document(found, scope.company))
        scope.terminal.value(found)


async def list_(json: Json = False) -> None:
    """List the budgets, with what is spent of each and how many tasks wait."""
    async with command_scope(json) as scope:
        found = await scope.client.budgets()
        scope.terminal.parts([budget_table(found, scope.company)])
        scope.terminal.value(found)


async def raise_(
    name: Annotated[str | None, typer.Argument(help=f"{_NAMES} Left out, each that is spent.")] = None,
    json: Json = False,
) -> None:
    """Add half to a budget that holds work up, for this task, flow, day or month alone."""
    async with command_scope(json) as scope, flow_driver(scope) as driver:
        _show(scope, await driver.client.raise_budget(name))
        if not driver.resident:
            scope.terminal.notice("terminal.not_up")


async def set_(
    name: Annotated[str, typer.Argument(help=_NAMES)],
    limit: Annotated[str, typer.Argument(help='Such as 500 in your currency, 15USD, or "20M tokens".')],
    json: Json = False,
) -> None:
    """Set a budget from now on, in money or in tokens."""
    async with command_scope(json) as scope:
        tokens, usd = read_limit(limit, scope.company)
        async with flow_driver(scope) as driver:
            waited = await holds(scope.link.log)
            _show(scope, await driver.client.set_budget(name, tokens=tokens, usd=usd))
            if waited and not driver.resident:
                scope.terminal.notice("terminal.not_up")


def _show(scope: CommandScope, changes: list[BudgetChanged]) -> None:
    for change in changes:
        scope.terminal.line(changed(change, scope.company))
    scope.terminal.value(changes)


app = group("See and change the budgets.", list_, raise_, set_)
