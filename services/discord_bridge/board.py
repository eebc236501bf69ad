"""Cards that show the present state, and are edited as it changes: progress, packets and escalations.

A card is posted while its matter is open, or `even_if_over`. One that is already there is always updated.
"""

from msgspec.structs import replace

from kingclaw.company.company import Company
from kingclaw.platform.log.store import EventLog
from kingclaw.views.budgets import hold_of, spent_on
from kingclaw.views.company import is_paused
from kingclaw.views.dossier import Dossier
from proto import flow_events as fe
from proto.actions import TROUBLE
from proto.budgets import FLOW
from proto.events import Event
from proto.views import Flow
from services.discord_bridge import action_card, cards, requests
from services.discord_bridge.outbox import Outbox
from services.discord_bridge.places import place_of
from services.discord_bridge.post import Post


def approval_key(approval: str) -> str:
    return f"approval:{approval}"


class Board:
    def __init__(self, log: EventLog, company: Company, outbox: Outbox) -> None:
        self._log = log
        self._company = company
        self._routes = company.channels.routes
        self._outbox = outbox

    async def show_progress(self, flow: Flow, *, even_if_over: bool = False) -> None:
        if flow.is_turn or flow.order == "send":
            return
        if flow.unattended and not (flow.unattended.trigger and flow.usage.calls):
            return  # a job's result says enough, and a check that finds nothing is no news
        if not flow.rehearsal:  # the account also has the tasks that are under way, or were withdrawn
            flow = replace(flow, usage=await spent_on(self._log, FLOW, flow.id))
        held = await hold_of(self._log, flow.id) is not None
        card = cards.progress(flow, await is_paused(self._log), self._company, held=held)
        place = place_of(flow.origin) or self._routes.dashboard
        await self._show(f"progress:{flow.id}", place, card, new=flow.is_open or even_if_over)

    async def show_request(self, event: Event, dossier: Dossier, *, even_if_over: bool = False) -> None:
        """The card of the approval or escalation that the event opens or settles."""
        if isinstance(event.body, fe.ActionDue | fe.ActionEnded | fe.ActionDismissed | fe.FlowEnded):
            await self._show_unsettled(dossier, even_if_over)
        match event.body:
            case fe.ActionDue() | fe.ActionEnded() | fe.ActionDismissed() as acted:
                key, card = approval_key(acted.approval), self._packet(acted.approval, dossier)
            case fe.ApprovalRequested() | fe.ApprovalDecided() | fe.ApprovalWithdrawn() as about:
                key, card = approval_key(about.approval), self._packet(about.approval, dossier)
            case fe.FlowEscalated() | fe.FlowResumed() | fe.FlowEnded() if raised := _raised(event, dossier):
                key, card = f"escalation:{raised.id}", self._escalation(raised, dossier)
            case fe.FlowRestored():
                for approval in dossier.view.pending:
                    await self._ask_again(approval.id, dossier)
                return
            case _:
                return
        opens = isinstance(event.body, fe.ApprovalRequested | fe.FlowEscalated)
        await self._show(key, self._routes.approvals, card, new=card.ping or (opens and even_if_over))

    async def _show_unsettled(self, dossier: Dossier, even_if_over: bool) -> None:
        approvals = {approval.id: approval for approval in dossier.view.approvals}
        for event in dossier.events:
            if isinstance(ended := event.body, fe.ActionEnded) and ended.outcome in TROUBLE:
                card = action_card.unsettled(ended, approvals[ended.approval], dossier.view, self._company)
                key = f"action:{ended.approval}:{ended.attempt}"
                await self._show(key, self._routes.approvals, card, new=card.ping or even_if_over)

    async def _show(self, key: str, place: str, card: Post, *, new: bool) -> None:
        if new:
            await self._outbox.add(key, place, card)
        await self._outbox.edit(key, card)

    async def _ask_again(self, approval: str, dossier: Dossier) -> None:
        """As a new message: the old one may show a decision that the backup lacks, which he should see."""
        await self._show(
            approval_key(approval), self._routes.approvals, self._packet(approval, dossier), new=True
        )
        await self._outbox.repost(approval_key(approval))

    def _packet(self, approval_id: str, dossier: Dossier) -> Post:
        approval = next(each for each in dossier.view.approvals if each.id == approval_id)
        asked = {e.body.approval: e.body for e in dossier.events if isinstance(e.body, fe.ApprovalRequested)}
        return requests.packet(asked[approval_id].packet, approval, self._company)

    def _escalation(self, raised: Event, dossier: Dossier) -> Post:
        assert isinstance(raised.body, fe.FlowEscalated)
        later = (event.body for event in dossier.events if event.position > raised.position)
        outcome = next((body for body in later if isinstance(body, fe.FlowResumed | fe.FlowEnded)), None)
        return requests.escalation(dossier.view, raised.body, outcome, self._company)


def _raised(event: Event, dossier: Dossier) -> Event | None:
    """The flow's latest escalation as of this event."""
    so_far = (each for each in reversed(dossier.events) if each.position <= event.position)
    return next((each for each in so_far if each.type == fe.FlowEscalated.TYPE), None)
