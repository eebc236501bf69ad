from typing import Annotated

from kingclaw.present.costs import amount, budget_name, costs_document
from kingclaw.present.plain import plain_text
from kingclaw.sdk import ToolContext
from kingclaw.views.budgets import read_costs
from proto.base import doc


async def costs(
    context: ToolContext, month: Annotated[str | None, doc("Like 2026-03; null for this month.")] = None
) -> dict[str, object]:
    """What the models have cost, by day, role, model and flow, with a projection and the budgets."""
    company = context.company
    found = await read_costs(context.log, company, month)
    limits = {budget_name(each.name, company): amount(each.limit, company) for each in found.budgets}
    return {"report": plain_text(costs_document(found, company), company.words), "budgets": limits}
