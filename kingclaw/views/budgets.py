"""Reading budgets and spend, from the accounts that `append` keeps."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from kingclaw.company.company import Company
from kingclaw.errors import BadInput
from kingclaw.platform.log.store import EventLog
from proto import budgets
from proto.budgets import Amount, Budget, Costs, FlowCost, TaskHeld
from proto.views import Flow, Task
from proto.work import Usage

DEAREST_FLOWS = 20

Work = TypeVar("Work", Flow, Task)

# The fields of `Usage` that are columns of `accounts`. The class may have more.
COUNTERS = ("calls", "input_tokens", "cached_tokens", "output_tokens", "micro_usd", "unpriced", "estimated")
_USAGE = ", ".join(COUNTERS)
_DAYS = f"SELECT budget, period, {_USAGE} FROM accounts WHERE budget = ANY(%s) AND period BETWEEN %s AND %s"
_OF_WORK = f"""
    SELECT budget, period, {_USAGE} FROM accounts
    WHERE budget = 'flow' AND period = ANY(%s) OR budget = 'task' AND period = ANY(%s)"""
# Steps from each name to the next along the key, and so past all the accounts of tasks and flows.
_NAMES = """
    WITH RECURSIVE names AS (
        SELECT min(budget) AS name FROM accounts
        UNION ALL
        SELECT (SELECT min(budget) FROM accounts WHERE budget > name) FROM names WHERE name IS NOT NULL
    ) SELECT name FROM names WHERE name = 'day' OR strpos(name, '/') > 0"""
_FLOWS = f"""
    SELECT period,
           (SELECT data #>> '{{plan,title}}' FROM events WHERE stream = 'flow-' || period AND version = 1),
           {_USAGE}
    FROM (SELECT * FROM accounts WHERE budget = 'flow' AND opened >= %s AND opened < %s AND calls > 0
          ORDER BY micro_usd DESC, input_tokens + output_tokens DESC LIMIT %s) AS dearest"""
_LIMIT = """
    SELECT tokens, micro_usd FROM allowances WHERE budget = %s AND period IN (%s, '')
    ORDER BY position DESC LIMIT 1"""


class Hold(NamedTuple):
    flow: str
    conversation: str | None
    held: TaskHeld


def usage_from(row: Iterable[int]) -> Usage:
    """From a row of the `COUNTERS`."""
    return msgspec.convert(dict(zip(COUNTERS, row, strict=True)), Usage)


async def holds(log: EventLog) -> list[Hold]:
    """One for each task that waits for a budget now, oldest first."""
    rows = await log.database.query(
        "SELECT flow, conversation, held::text FROM leases "
        "WHERE held_until > now() AND held IS NOT NULL ORDER BY position"
    )
    return [Hold(flow, talk, msgspec.json.decode(held, type=TaskHeld)) for flow, talk, held in rows]


async def hold_of(log: EventLog, flow: str) -> TaskHeld | None:
    return next((hold.held for hold in await holds(log) if hold.flow == flow), None)


async def limit_of(log: EventLog, company: Company, budget: str, period: str) -> Amount:
    rows = await log.database.query(_LIMIT, [budget, period])
    return Amount(*rows[0]) if rows else company.budget(budget)


async def spent_on(log: EventLog, budget: str, period: str) -> Usage:
    rows = await log.database.query(_DAYS, [[budget], period, period])
    return usage_from(rows[0][2:]) if rows else Usage()


async def has_answered(log: EventLog, model: str) -> bool:
    """Whether a model of this name has ever done work for the company."""
    query = "SELECT 1 FROM accounts WHERE budget = %s AND output_tokens > 0 LIMIT 1"
    return bool(await log.database.query(query, [budgets.MODEL + model]))


async def with_spend(log: EventLog, flows: Sequence[Flow]) -> list[Flow]:
    """The flows with the usage that the accounts hold, and their tasks too. Those given are not changed.

    A view alone counts only the tasks that handed in a result. One query at most adds the rest.
    """
    short = {flow.id: flow for flow in flows if _lacks_spend(flow)}
    if not short:
        return [*flows]
    tasks = [task.id for flow in short.values() for task in flow.tasks]
    rows = await log.database.query(_OF_WORK, [[*short], tasks])
    accounts = {(budget, period): dict(zip(COUNTERS, used, strict=True)) for budget, period, *used in rows}

    def booked(work: Work, budget: str) -> Work:
        return replace(work, usage=replace(work.usage, **accounts.get((budget, work.id), {})))

    return [
        replace(booked(flow, budgets.FLOW), tasks=[booked(task, budgets.TASK) for task in flow.tasks])
        if flow.id in short
        else flow
        for flow in flows
    ]


def _lacks_spend(flow: Flow) -> bool:
    """A queued task has made no call, and a rehearsal has no accounts."""
    unfinished = any(task.status not in ("queued", "completed") for task in flow.tasks)
    return not flow.rehearsal and (unfinished or bool(flow.damage))


async def read_costs(log: EventLog, company: Company, month: str | None = None) -> Costs:
    now = datetime.now(company.zone)
    first = now.replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    if month is not None:
        if not (typed := re.fullmatch(r"(2\d{3})[-/.](0?[1-9]|1[0-2])", month.strip())):
            raise BadInput(f"write the month like {now:%Y-%m}, not {month[:40]!r}")
        first = first.replace(int(typed[1]), int(typed[2]))
    month, end = f"{first:%Y-%m}", (first + timedelta(31)).replace(day=1)

    query = log.database.query
    days: dict[str, Usage] = {}
    sums: dict[str, Usage] = defaultdict(Usage)
    names = [name for (name,) in await query(_NAMES)]
    for budget, day, *used in await query(f"{_DAYS} AND calls > 0", [names, f"{month}-01", f"{month}-31"]):
        sums[budget] += usage_from(used)
        if budget == budgets.DAY:
            days[day] = usage_from(used)

    def dearest(kind: str) -> dict[str, Usage]:
        ranked = sorted(sums.items(), key=lambda item: (-item[1].micro_usd, -item[1].tokens))
        return {name.removeprefix(kind): used for name, used in ranked if name.startswith(kind)}

    total, prices = sums[budgets.DAY], company.prices
    flows = await query(_FLOWS, [first, end, DEAREST_FLOWS])
    return Costs(
        month=month,
        currency=prices.currency,
        per_usd=prices.per_usd,
        rate_as_of=None if prices.currency == "USD" else prices.rates[prices.currency].as_of,
        total=total,
        projected=project(total, int(min(days)[-2:]), now, end) if days and first <= now < end else None,
        days=dict(sorted(days.items())),
        roles=dearest(budgets.ROLE),
        models=dearest(budgets.MODEL),
        flows=[FlowCost(flow, title or flow, usage_from(used)) for flow, title, *used in flows],
        budgets=await read_budgets(log, company),
    )


def project(total: Usage, first_day: int, now: datetime, end: datetime) -> Amount:
    """At the pace since the month's first day with any spend. Less than a day counts as a whole one."""
    elapsed = now - now.replace(day=first_day, hour=0, minute=0, second=0, microsecond=0)
    factor = 1 + (end - now) / max(elapsed, timedelta(1))
    return Amount(round(total.tokens * factor), round(total.micro_usd * factor))


async def read_budgets(log: EventLog, company: Company) -> list[Budget]:
    today, waiting = company.today.isoformat(), [hold.held.budget for hold in await holds(log)]
    periods = {budgets.MONTH: today[:7], budgets.DAY: today, budgets.RESERVE: today}
    periods |= {budgets.FLOW: budgets.STANDING, budgets.TASK: budgets.STANDING}
    periods |= {budgets.of_role(role): today for role in company.roles}
    found = []
    for name, period in periods.items():
        used = await spent_on(log, name, period) if period else None
        spent = Amount(used.tokens, used.micro_usd) if used else None
        found.append(Budget(name, await limit_of(log, company, name, period), spent, waiting.count(name)))
    return found
