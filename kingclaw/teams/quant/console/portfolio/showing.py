"""The rows of the Portfolio page."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from kingclaw.errors import Unavailable
from kingclaw.sdk import Button, EventLog, JobState, Words, approval_jobs, list_flows, read_flows
from kingclaw.sdk.console import PageContext
from kingclaw.teams.quant import paper
from kingclaw.teams.quant.portfolio.limits import NAMES
from kingclaw.teams.quant.portfolio.limits.wording import percent, setting
from kingclaw.teams.quant.portfolio.live.chat import answers
from kingclaw.teams.quant.portfolio.live.flows import ORDER
from kingclaw.teams.quant.portfolio.live.overview import StrategyView, overview, strategy_lines
from kingclaw.teams.quant.portfolio.live.wording import headline, status_text
from kingclaw.teams.quant.portfolio.report import Report
from kingclaw.teams.quant.portfolio.state import Portfolio
from kingclaw.teams.quant.portfolio.tickets.state import Ticket
from proto.views import Flow

_NEAR = Decimal("0.8")
_RUNS_LOOKED_AT = 5  # a run on a holiday has nothing to say


class Gauge(NamedTuple):
    label: str
    limit: str
    now: str = ""
    used: Decimal | None = None  # as a share of the limit

    @property
    def state(self) -> str:
        used = self.used or 0
        return "over" if used > 1 else "near" if used >= _NEAR else ""


class TicketRow(NamedTuple):
    state: Ticket
    title: str
    status: str
    approval: str | None
    buttons: Sequence[Button]


class OnPaper(NamedTuple):
    flow: Flow
    title: str
    since: str
    summary: str
    paused: bool


def gauges(report: Report, words: Words) -> list[Gauge]:
    """The limits that he has set, each against what `check.broken` measures."""
    limits, worth = report.portfolio.limits, report.worth
    measured = {"max_drawdown": ("", worth.drawdown)}
    if worth.value > 0:
        largest = next(iter(worth.positions.values()), None)
        measured["max_exposure"] = "", worth.exposure / worth.value
        measured["max_position"] = (
            (largest.holding.symbol, abs(largest.value) / worth.value) if largest else ("", Decimal(0))
        )
    found = []
    for name in (name for name in NAMES if getattr(limits, name)):
        gauge = Gauge(words(f"limits.{name}"), setting(limits, name, words))
        if name in measured:
            symbol, value = measured[name]
            gauge = gauge._replace(
                now=f"{symbol} {percent(value)}".strip(), used=value / getattr(limits, name)
            )
        found.append(gauge)
    return found


def live_strategies(portfolio: Portfolio, words: Words) -> list[tuple[StrategyView, list[str]]]:
    views = sorted(overview(portfolio).strategies, key=lambda each: each.halted)
    return [(each, [*strategy_lines(portfolio, each, words)]) for each in views]


async def pending_approvals(log: EventLog) -> dict[str, str]:
    """By ticket."""
    flows = await list_flows(log, ["awaiting_approval"], None, order=ORDER)
    return {flow.params["ticket"]: approval.id for flow in flows for approval in flow.pending}


def ticket(state: Ticket, portfolio: Portfolio, pending: Mapping[str, str], words: Words) -> TicketRow:
    title = headline(state.order, words)
    approval = state.approval or pending.get(state.order.id)
    buttons = answers(portfolio, state, words) if state.is_at_broker else []
    return TicketRow(state, title, status_text(state, words), approval, buttons)


async def paper_jobs(portfolio: Portfolio, context: PageContext) -> list[JobState]:
    """Of the strategies that are not also live, the newest first."""
    left_out = {"", *(each.id for each in portfolio.live.running)}
    jobs = [
        job
        for job in await approval_jobs(context.log, context.company)
        if job.spec.order == paper.ORDER and job.spec.params.get("strategy", "") not in left_out
    ]
    return sorted(jobs, key=lambda job: job.spec.params.get("since", ""), reverse=True)


async def on_paper(jobs: Sequence[JobState], context: PageContext) -> list[OnPaper]:
    named = {name for job in jobs for name in (job.spec.params["strategy"], job.said) if name}
    flows, found = await read_flows(context.log, named), []
    for job in jobs:
        if flow := flows.get(job.spec.params["strategy"]):
            summary = _gist(flows.get(job.said or "")) or await _earlier_summary(job, context)
            title, since = paper.describe(flow, context.words), job.spec.params.get("since", "")
            found.append(OnPaper(flow, title, since, summary, not job.spec.enabled))
    return found


def _gist(run: Flow | None) -> str:
    return run.result.gist if run and run.result else ""


async def _earlier_summary(job: JobState, context: PageContext) -> str:
    """Released: a run did not record that it had a result."""
    if job.last is None:
        return ""
    try:
        runs = await context.client.job_runs(job.id, limit=_RUNS_LOOKED_AT)
    except Unavailable:  # his holdings, and the button that halts, need no scheduler
        return context.words("portfolio_page.runs_unknown")
    names = [run.flow for run in runs if run.flow]
    flows = await read_flows(context.log, names)
    return next(filter(None, (_gist(flows.get(name)) for name in names)), "")
