"""Budgets and spend. Money is in millionths of a US dollar, the currency of the price table."""

from datetime import date
from typing import Annotated

import msgspec

from proto.base import Record
from proto.events import Body
from proto.plan import CHAIRMAN
from proto.requests import Name, Request
from proto.work import Usage

STREAM = "company-budgets"
MICRO = 1_000_000
MAX_TOKENS, MAX_USD = 10**13, 10**7

# Any other budget is one role's day, named by `of_role`.
TASK, FLOW, DAY, MONTH, RESERVE = COMPANY_WIDE = ("task", "flow", "day", "month", "reserve")
ROLE, MODEL = "role/", "model/"
STANDING = ""  # the period of a limit that holds for every task, flow, day or month


def of_role(role: str) -> str:
    return ROLE + role


class Amount(Record, frozen=True, omit_defaults=False):
    tokens: int = 0
    micro_usd: int = 0


class TaskHeld(Body, frozen=True):
    """`append` writes it in place of a `task.model_requested` that a budget has no room for."""

    TYPE = "task.held"
    budget: str
    period: str  # a task, a flow, a day or a month
    limit: Amount
    spent: Amount
    wanted: Amount
    alert: bool  # the chairman has not yet been told of this budget

    @property
    def lacks_money(self) -> bool:
        return (
            self.spent.micro_usd + self.wanted.micro_usd > self.limit.micro_usd and self.wanted.micro_usd > 0
        )

    @property
    def raised(self) -> Amount:
        """Half as much again, and at least enough for the call that waits."""
        return Amount(
            max(self.limit.tokens * 3 // 2, self.spent.tokens + self.wanted.tokens),
            max(self.limit.micro_usd * 3 // 2, self.spent.micro_usd + self.wanted.micro_usd),
        )


class BudgetChanged(Body, frozen=True):
    """Of a standing limit and one for a single period, the later counts."""

    TYPE = "company.budget_changed"
    budget: str
    period: str
    limit: Amount
    by: str


class RaiseBudget(Request, frozen=True, kw_only=True):
    """For the periods in which work waits, and no others. With no `budget`, each that holds work up."""

    budget: Name | None = None
    by: Name = CHAIRMAN


class SetBudget(Request, frozen=True, kw_only=True):
    """A standing limit, or with `flow` the limit of that one flow. What is left out stays as it is."""

    budget: Name
    tokens: Annotated[int, msgspec.Meta(ge=0, le=MAX_TOKENS)] | None = None
    usd: Annotated[float, msgspec.Meta(ge=0, le=MAX_USD)] | None = None
    flow: Name | None = None
    by: Name = CHAIRMAN


class Changes(Record, frozen=True, omit_defaults=False):
    changes: list[BudgetChanged]


class Budget(msgspec.Struct):
    name: str
    limit: Amount  # for today or this month, with any raise
    spent: Amount | None  # None where each task or flow has its own
    waiting: int  # tasks


class FlowCost(msgspec.Struct):
    id: str
    title: str
    usage: Usage


class Costs(msgspec.Struct):
    month: str
    currency: str
    per_usd: float
    rate_as_of: date | None
    total: Usage
    projected: Amount | None  # for the month that is under way
    days: dict[str, Usage]
    roles: dict[str, Usage]
    models: dict[str, Usage]
    flows: list[FlowCost]  # the dearest of those that began in the month
    budgets: list[Budget]
