"""What one model call asks of the budgets. `append` decides whether it may have it."""

from datetime import date, datetime, time, timedelta

import msgspec

from kingclaw.company.company import Company
from kingclaw.company.schema import CEO
from proto import budgets
from proto.flow_events import FlowStarted
from proto.work import Assignment, Usage


class Account(msgspec.Struct):
    budget: str
    period: str
    tokens: int | None = None  # the limits of the company files, for a budget that the chairman has not set
    micro_usd: int | None = None
    seconds: float | None = None  # until the next period
    waivable: bool = False


class Claim(msgspec.Struct):
    usage: Usage
    accounts: list[Account]  # widest first, which is the one that he is told of
    reserve: list[Account]  # empty unless the call answers him


def claim(company: Company, flow: FlowStarted, assignment: Assignment, model: str, usage: Usage) -> Claim:
    now = datetime.now(company.zone)
    today = now.date()
    day = today.isoformat(), today + timedelta(1)
    month = f"{today:%Y-%m}", (today.replace(day=1) + timedelta(31)).replace(day=1)

    def account(budget: str, period: str, ends: date | None = None) -> Account:
        limit = company.budget(budget)
        left = datetime.combine(ends, time(), company.zone).timestamp() - now.timestamp() if ends else None
        return Account(budget, period, limit.tokens, limit.micro_usd, left, waivable=ends is not None)

    accounts = [
        account(budgets.MONTH, *month),
        account(budgets.DAY, *day),
        account(budgets.of_role(assignment.role), *day),
        account(budgets.FLOW, flow.flow),
        account(budgets.TASK, assignment.task),
        Account(budgets.MODEL + model, today.isoformat()),
    ]
    answers_him = assignment.conversation or (flow.plan.order == "send" and flow.plan.steps[0].role == CEO)
    return Claim(usage, accounts, [account(budgets.RESERVE, *day)] if answers_him else [])
