"""Which events the chairman is told of."""

from collections.abc import AsyncIterator
from dataclasses import replace
from itertools import chain

from kingclaw.channels.notices import cards
from kingclaw.channels.notices.company import budget_changed, budget_spent, company_news
from kingclaw.channels.notices.flows import flow_news
from kingclaw.channels.notices.kinds import Card, Notice
from kingclaw.channels.notices.outages import waiting_news
from kingclaw.channels.notices.problems import OF_PROBLEMS, problem_news, problems_now
from kingclaw.channels.notices.teams import told_by_teams, with_buttons
from kingclaw.company.company import Company
from kingclaw.platform.log.store import EventLog
from kingclaw.views.dossier import load_dossier
from kingclaw.views.flows import list_flows, read_flow
from proto import budgets, cron
from proto import company_events as ce
from proto import flow_events as fe
from proto.erasure import SecretRemoved
from proto.events import Event, types
from proto.memory import MemoryOverflowed
from proto.problems import ProblemClosed
from proto.task_events import TaskWaiting
from proto.views import OPEN

_OF_FLOWS = types(
    fe.FlowStarted,
    fe.StepStarted,
    fe.StepCompleted,
    fe.StepsReset,
    fe.DiscussionConcluded,
    fe.ApprovalRequested,
    fe.ApprovalDecided,
    fe.ApprovalWithdrawn,
    fe.ActionDue,
    fe.ActionEnded,
    fe.ActionDismissed,
    fe.FlowEscalated,
    fe.FlowResumed,
    fe.FlowSteered,
    fe.FlowRestored,
    fe.FlowEnded,
)
_OF_COMPANY = types(
    ce.CompanyPaused,
    ce.CompanyResumed,
    ce.ProfileSaved,
    MemoryOverflowed,
    SecretRemoved,
    cron.JobAdded,
    cron.JobRemoved,
    cron.JobSkipped,
    cron.JobFinished,
    cron.JobReminded,
    budgets.TaskHeld,
    budgets.BudgetChanged,
    TaskWaiting,
)
TOLD = _OF_FLOWS + _OF_COMPANY + OF_PROBLEMS


def all_told(company: Company) -> list[str]:
    """`TOLD`, and the types that its teams tell of."""
    return [*dict.fromkeys(chain(TOLD, *told_by_teams(company).values()))]


def notices_of(
    event: Event, log: EventLog, company: Company, *, recent: bool = True
) -> AsyncIterator[Notice]:
    """For an event of a type in `TOLD`. One that is not `recent` gives only cards, and word of budgets.

    They come one at a time, so a notice that cannot be made does not hold back the cards before it.
    """
    return (_of_flow if event.type in _OF_FLOWS else _of_company)(event, log, company, recent)


async def open_matters(log: EventLog, company: Company) -> AsyncIterator[Notice]:
    """Open problems and the cards of the open flows, oldest first, for a medium that skips the history."""
    for notice in await problems_now(log, company):
        yield notice
    for flow in reversed(await list_flows(log, OPEN, None)):
        if flow.damage:
            continue  # he is told of it as a parked stream
        dossier = await load_dossier(log, flow.id)
        for card in await cards.progress(dossier.view, log, company):
            yield card
        for event in dossier.events:
            async for card in cards.requests(event, dossier, log, company):
                yield card


async def _of_flow(event: Event, log: EventLog, company: Company, recent: bool) -> AsyncIterator[Notice]:
    assert event.flow is not None
    dossier = await load_dossier(log, event.flow)
    for card in await cards.progress(dossier.view, log, company, even_if_over=recent):
        yield card
    async for card in cards.requests(event, dossier, log, company, even_if_over=recent):
        yield card
    if recent:
        for news in await flow_news(event, dossier, log, company):
            for notice in await with_buttons(news, dossier.view, log, company):
                yield notice


async def _of_company(event: Event, log: EventLog, company: Company, recent: bool) -> AsyncIterator[Notice]:
    recent = recent or isinstance(event.body, cron.JobReminded)  # however late, it is never dropped
    if isinstance(event.body, budgets.TaskHeld) and (flow := await read_flow(log, event.flow or "")):
        for card in await cards.progress(flow, log, company):
            yield card
        if event.body.alert:
            yield await budget_spent(event, event.body, flow, log, company)
    elif isinstance(event.body, TaskWaiting):
        for news in await waiting_news(event, event.body, log, company):
            yield news
    elif isinstance(event.body, budgets.BudgetChanged):
        yield budget_changed(event, event.body, company)
    elif recent and (notice := company_news(event, company) or problem_news(event, company)):
        yield notice
    for card in await _cards_outdated_by(event, log, company):
        yield card


async def _cards_outdated_by(event: Event, log: EventLog, company: Company) -> list[Card]:
    outdated: list[Card] = []
    if isinstance(event.body, ce.CompanyPaused | ce.CompanyResumed | budgets.BudgetChanged | ProblemClosed):
        for running in await list_flows(log, ["running"], None):
            outdated += await cards.progress(running, log, company)
    elif isinstance(event.body, cron.JobAdded | cron.JobRemoved):  # a packet names the job that it replaces
        for waiting in await list_flows(log, ["awaiting_approval"], None):
            outdated += await cards.pending_packets(await load_dossier(log, waiting.id), log, company)
        return [replace(card, due=False) for card in outdated]
    return outdated
