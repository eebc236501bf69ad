"""What the models have cost, and the budgets."""

from datetime import date, timedelta
from typing import NamedTuple

from kingclaw.channels.chat.budgets import read_limit
from kingclaw.company.company import Company
from kingclaw.errors import BadInput
from kingclaw.present import costs
from kingclaw.sdk.console import Done, PageContext, View
from kingclaw.views.budgets import holds
from proto.budgets import COMPANY_WIDE, Budget, BudgetChanged, Costs
from proto.work import Usage


class Bar(NamedTuple):
    label: str
    href: str
    cost: str
    size: int


class Limit(NamedTuple):
    name: str
    title: str
    limit: str
    tokens: str
    spent: str
    share: float | None  # of its money or its tokens, whichever is nearer the end
    waiting: int


async def show_costs(context: PageContext) -> View:
    company = context.company
    found = await context.client.costs(context.query.get("month"))
    first = date.fromisoformat(f"{found.month}-01")
    later = first + timedelta(31)
    return View(
        "costs.html",
        month=found.month,
        earlier=f"{first - timedelta(1):%Y-%m}",
        later=f"{later:%Y-%m}" if later.replace(day=1) <= company.today else "",
        total=costs.cost(found.total, company) if found.total.calls else "",
        document=costs.costs_document(found, company),
        charts=_charts(found, company),
    )


async def show_tokens(context: PageContext) -> View:
    found = await context.client.costs(context.query.get("month"))
    return View("tokens.html", month=found.month, document=costs.costs_document(found, context.company))


def _charts(found: Costs, company: Company) -> dict[str, list[Bar]]:
    def bar(label: str, used: Usage, href: str = "") -> Bar:
        return Bar(label, href, costs.cost(used, company), used.micro_usd)

    def page_of(role: str) -> str:
        return f"/company/roles/{role}" if role in company.roles else ""

    return {
        "days": [bar(day[5:].replace("-", "/"), used) for day, used in reversed(found.days.items())],
        "roles": [bar(company.title_of(role), used, page_of(role)) for role, used in found.roles.items()],
        "flows": [bar(flow.title, flow.usage, f"/flows/{flow.id}") for flow in found.flows],
        "models": [bar(model, used) for model, used in found.models.items()],
    }


async def show_budgets(context: PageContext) -> View:
    company = context.company
    limits = [_limit(budget, company) for budget in await context.client.budgets()]
    held = {hold.held.budget: costs.held(hold.held, company) for hold in await holds(context.log)}
    return View(
        "budgets.html",
        held=held,
        of_company=[each for each in limits if each.name in COMPANY_WIDE],
        of_roles=[each for each in limits if each.name not in COMPANY_WIDE],
    )


def _limit(budget: Budget, company: Company) -> Limit:
    limit, spent = budget.limit, budget.spent
    return Limit(
        budget.name,
        company.title_of(role)
        if (role := budget.name.partition("/")[2])
        else costs.budget_name(budget.name, company),
        costs.money(limit.micro_usd, company),
        f"{limit.tokens:,}",
        costs.money(spent.micro_usd, company) if spent else "",
        max(spent.micro_usd / (limit.micro_usd or 1), spent.tokens / (limit.tokens or 1)) if spent else None,
        budget.waiting,
    )


async def set_budget(context: PageContext) -> Done:
    try:
        tokens, usd = read_limit(context.field("limit"), context.company)
    except BadInput:
        currency = context.company.prices.currency
        raise BadInput(context.words("console_company.bad_limit", currency=currency)) from None
    changes = await context.client.set_budget(
        context.field("budget"), tokens=tokens, usd=usd, key=context.key
    )
    return _changed(changes, context.company)


async def raise_budget(context: PageContext) -> Done:
    return _changed(
        await context.client.raise_budget(context.field("budget"), key=context.key), context.company
    )


def _changed(changes: list[BudgetChanged], company: Company) -> Done:
    return Done("\n".join(costs.changed(change, company) for change in changes))
