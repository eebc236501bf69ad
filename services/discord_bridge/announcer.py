"""Follows the log for the bridge. Every post has a key, so an event may be handled twice."""

from datetime import UTC, datetime, timedelta

from kingclaw.company.company import Company
from kingclaw.company.schema import CEO
from kingclaw.platform.log.consumer import SAVE_POSITION, Consumer
from kingclaw.platform.log.store import EventLog
from kingclaw.views.dossier import load_dossier
from kingclaw.views.flows import list_flows
from proto import company_events as ce
from proto import flow_events as fe
from proto.events import Event, types
from proto.memory import MemoryOverflowed
from proto.views import OPEN
from services.discord_bridge import cards
from services.discord_bridge.board import Board
from services.discord_bridge.budget_news import OF_BUDGETS, announce_budget
from services.discord_bridge.job_news import OF_JOBS, announce_job
from services.discord_bridge.news import News
from services.discord_bridge.outbox import Outbox

NAME = "discord"
# After a longer absence, only what still needs him is posted.
NEWS_LASTS = timedelta(days=7)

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
    fe.FlowRestored,
    fe.FlowEnded,
)
_OF_COMPANY = types(ce.CompanyPaused, ce.CompanyResumed, ce.ProfileSaved, MemoryOverflowed)


class Announcer:
    def __init__(self, log: EventLog, company: Company, outbox: Outbox) -> None:
        self._log = log
        self._company = company
        self._outbox = outbox
        self._board = Board(log, company, outbox)
        self._news = News(log, company, outbox)

    def consumer(self) -> Consumer:
        return Consumer(NAME, self._log, self._announce, types=_OF_FLOWS + _OF_COMPANY + OF_JOBS + OF_BUDGETS)

    async def begin(self) -> None:
        """The first time, post what is pending and skip the history."""
        query, company = self._log.database.query, self._company
        if await query("SELECT 1 FROM consumers WHERE name = %s", [NAME]):
            return
        head = await self._log.head()
        hello = cards.speech(company.words("discord.hello"), CEO, company, markdown=False)
        await self._outbox.add("hello", company.channels.routes.dashboard, *hello)
        for flow in reversed(await list_flows(self._log, OPEN, None)):
            dossier = await load_dossier(self._log, flow.id)
            await self._board.show_progress(dossier.view)
            for event in dossier.events:
                await self._board.show_request(event, dossier)
        await query(SAVE_POSITION, [NAME, head])

    async def _announce(self, event: Event) -> None:
        recent = datetime.now(UTC) - event.at < NEWS_LASTS
        if event.type in OF_BUDGETS:
            await announce_budget(event, self._log, self._company, self._outbox, self._board)
            return
        if event.type in OF_JOBS:
            if recent:
                await announce_job(event, self._company, self._outbox)
            return
        if event.type in _OF_COMPANY:
            if recent:
                await self._news.of_company(event)
            if isinstance(event.body, ce.CompanyPaused | ce.CompanyResumed):
                for flow in await list_flows(self._log, ["running"], None):
                    await self._board.show_progress(flow)
            return
        assert event.flow is not None
        dossier = await load_dossier(self._log, event.flow)
        await self._board.show_progress(dossier.view, even_if_over=recent)
        await self._board.show_request(event, dossier, even_if_over=recent)
        if recent:
            await self._news.of_flow(event, dossier)
