"""The rows of the Portfolio page."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from kingclaw.errors import Unavailable
from kingclaw.sdk import Button, EventLog, Words, approval_jobs, list_flows, read_flow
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


async def on_paper(portfolio: Portfolio, context: PageContext) -> list[OnPaper]:
    """Those that are not also live."""
    live, found = {each.id for each in portfolio.live.running}, []
    for job in await approval_jobs(context.log, context.company):
        params = job.spec.params
        if job.spec.order != paper.ORDER or params.get("strategy", "") in {*live, ""}:
            continue
        if flow := await read_flow(context.log, params["strategy"]):
            title, summary = paper.describe(flow, context.words), await _latest_summary(job.id, context)
            found.append(OnPaper(flow, title, params.get("since", ""), summary, not job.spec.enabled))
    return found


async def _latest_summary(job: str, context: PageContext) -> str:
    try:
        runs = await context.client.job_runs(job, limit=_RUNS_LOOKED_AT)
    except Unavailable:  # his holdings, and the button that halts, need no scheduler
        return context.words("portfolio_page.runs_unknown")
    for run in runs:
        flow = await read_flow(context.log, run.flow) if run.flow else None
        if flow and flow.result and flow.result.gist:
            return flow.result.gist
    return ""
