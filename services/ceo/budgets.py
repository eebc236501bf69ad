"""The chairman's changes to budgets."""

from kingclaw.company.company import Company
from kingclaw.errors import BadInput, Conflict
from kingclaw.platform.bus import Endpoint
from kingclaw.platform.log.commands import change
from kingclaw.platform.log.request_ids import request_id
from kingclaw.platform.log.store import EventLog
from kingclaw.views.budgets import holds, limit_of
from proto import budgets, subjects
from proto.budgets import Amount, BudgetChanged, Changes, RaiseBudget, SetBudget
from proto.events import Event


def budget_endpoints(log: EventLog, company: Company) -> list[Endpoint]:
    async def raises(request: RaiseBudget) -> list[BudgetChanged]:
        name = request.budget and company.find_budget(request.budget)
        limits: dict[tuple[str, str], Amount] = {}
        for _, _, held in await holds(log):
            if name in (None, held.budget):
                most, this = limits.get((held.budget, held.period), held.raised), held.raised
                limits[held.budget, held.period] = Amount(
                    max(most.tokens, this.tokens), max(most.micro_usd, this.micro_usd)
                )
        return [BudgetChanged(*account, limit, request.by) for account, limit in limits.items()]

    async def setting(request: SetBudget) -> list[BudgetChanged]:
        name, period = company.find_budget(request.budget), request.flow or budgets.STANDING
        if request.tokens is None and request.usd is None:
            raise BadInput("give a limit in money, in tokens or in both")
        if request.flow and name != budgets.FLOW:
            raise BadInput("only the flow budget can be set for one flow")
        old = await limit_of(log, company, name, period)
        limit = Amount(
            old.tokens if request.tokens is None else request.tokens,
            old.micro_usd if request.usd is None else round(request.usd * budgets.MICRO),
        )
        return [BudgetChanged(name, period, limit, request.by)]

    async def handle(request: RaiseBudget | SetBudget) -> Changes:
        first_id = request_id(request)
        wanted: list[BudgetChanged] = []

        async def read() -> list[Event]:
            # After the stream, so that a change in between is a conflict and nothing is raised twice.
            events = await log.stream(budgets.STREAM)
            wanted[:] = await (raises(request) if isinstance(request, RaiseBudget) else setting(request))
            return events

        await change(log, budgets.STREAM, lambda _: wanted, first_id=first_id, actor=request.by, read=read)
        made = [
            event.body for event in await log.stream(budgets.STREAM) if first_id in (event.id, event.cause)
        ]
        if not made:
            raise Conflict("no work waits for that budget, so nothing was raised")
        return Changes([body for body in made if isinstance(body, BudgetChanged)])

    return [
        Endpoint(subjects.RAISE_BUDGET, RaiseBudget, handle),
        Endpoint(subjects.SET_BUDGET, SetBudget, handle),
    ]
