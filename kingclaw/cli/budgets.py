"""`kingclaw costs` and `kingclaw budget`."""

from typing import Annotated

import typer

from kingclaw.chat.budgets import read_limit
from kingclaw.cli.desk import desk_of
from kingclaw.cli.runtime import Json, group
from kingclaw.cli.visit import Visit, visiting
from kingclaw.present.costs import budget_table, changed, costs_document
from kingclaw.views.budgets import holds, read_budgets, read_costs
from proto.budgets import BudgetChanged

_NAMES = "task, flow, day, month, reserve, or a role."


async def costs(
    month: Annotated[str | None, typer.Option(metavar="YYYY-MM", help="An earlier month.")] = None,
    json: Json = False,
) -> None:
    """Show what the models have cost, by day, role, model and flow."""
    async with visiting(json) as visit:
        found = await read_costs(visit.link.log, visit.company, month)
        visit.terminal.document(costs_document(found, visit.company))
        visit.terminal.value(found)


async def list_(json: Json = False) -> None:
    """List the budgets, with what is spent of each and how many tasks wait."""
    async with visiting(json) as visit:
        found = await read_budgets(visit.link.log, visit.company)
        visit.terminal.parts([budget_table(found, visit.company)])
        visit.terminal.value(found)


async def raise_(
    name: Annotated[str | None, typer.Argument(help=f"{_NAMES} Left out, each that is spent.")] = None,
    json: Json = False,
) -> None:
    """Add half to a budget that holds work up, for this task, flow, day or month alone."""
    async with visiting(json) as visit, desk_of(visit) as desk:
        _show(visit, await desk.client.raise_budget(name))
        if not desk.resident:
            visit.terminal.notice("terminal.not_up")


async def set_(
    name: Annotated[str, typer.Argument(help=_NAMES)],
    limit: Annotated[str, typer.Argument(help='Such as 500 in your currency, 15USD, or "20M tokens".')],
    json: Json = False,
) -> None:
    """Set a budget from now on, in money or in tokens."""
    async with visiting(json) as visit:
        tokens, usd = read_limit(limit, visit.company)
        async with desk_of(visit) as desk:
            waited = await holds(visit.link.log)
            _show(visit, await desk.client.set_budget(name, tokens=tokens, usd=usd))
            if waited and not desk.resident:
                visit.terminal.notice("terminal.not_up")


def _show(visit: Visit, changes: list[BudgetChanged]) -> None:
    for change in changes:
        visit.terminal.line(changed(change, visit.company))
    visit.terminal.value(changes)


app = group("See and change the budgets.", list_, raise_, set_)
