"""The day's and the month's spend, against their budgets."""

from typing import NamedTuple

from kingclaw.company.company import Company
from kingclaw.platform.log.store import EventLog
from kingclaw.present import costs
from kingclaw.views.budgets import limit_of, spent_on
from proto import budgets


class Spend(NamedTuple):
    period: str
    cost: str
    limit: str
    share: float  # of the money or of the tokens, whichever is nearer its limit


async def read_spend(log: EventLog, company: Company) -> list[Spend]:
    today, found = company.today.isoformat(), []
    for budget, period in ((budgets.DAY, today), (budgets.MONTH, today[:7])):
        used, limit = await spent_on(log, budget, period), await limit_of(log, company, budget, period)
        of_money, of_tokens = used.micro_usd / max(limit.micro_usd, 1), used.tokens / max(limit.tokens, 1)
        binding = costs.money(limit.micro_usd, company)
        if of_tokens > of_money:
            binding = f"{limit.tokens:,} tokens"
        found.append(Spend(budget, costs.cost(used, company), binding, max(of_money, of_tokens)))
    return found
