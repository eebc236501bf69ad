"""Which posts each event causes, and where. Every post has a key, so an event may be handled twice."""

from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from kingclaw.chat.replies import replies_to_end
from kingclaw.company.schema import CEO, SECRETARY, Company
from kingclaw.log.consumer import SAVE_POSITION, Consumer
from kingclaw.log.store import EventLog
from kingclaw.present import documents, overview
from kingclaw.present.parts import Document, Paragraph, Section
from kingclaw.views.company import is_paused
from kingclaw.views.dossier import Dossier, load_dossier
from kingclaw.views.flows import list_flows
from proto import company_events as ce
from proto import flow_events as fe
from proto.deliverables import GATED
from proto.events import Event, types
from proto.views import OPEN, Flow
from proto.work import Output
from services.discord_bridge import cards
from services.discord_bridge.markup import literal
from services.discord_bridge.outbox import Outbox
from services.discord_bridge.places import channel_ids, message_of, place_of
from services.discord_bridge.voice import posts_of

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
    fe.FlowEscalated,
    fe.FlowResumed,
    fe.FlowEnded,
)
_OF_COMPANY = types(ce.CompanyPaused, ce.CompanyResumed, ce.ProfileSaved)


def approval_key(approval: str) -> str:
    return f"approval:{approval}"


class Announcer:
    def __init__(self, log: EventLog, company: Company, outbox: Outbox) -> None:
        self._log = log
        self._company = company
        self._words = company.words
        self._routes = company.channels.routes
        self._outbox = outbox

    def consumer(self) -> Consumer:
        return Consumer(NAME, self._log, self._announce, types=_OF_FLOWS + _OF_COMPANY)

    async def begin(self) -> None:
        """The first time, post what is pending and skip the history."""
        query = self._log.database.query
        if await query("SELECT 1 FROM consumers WHERE name = %s", [NAME]):
            return
        head = await self._log.head()
        hello = cards.speech(self._words("discord.hello"), CEO, self._company, markdown=False)
        await self._outbox.add("hello", self._routes.dashboard, *hello)
        for flow in reversed(await list_flows(self._log, OPEN, None)):
            await self._keep_cards(await load_dossier(self._log, flow.id), news=False)
        await query(SAVE_POSITION, [NAME, head])

    async def report_parked(self) -> None:
        rows = await self._log.database.query("SELECT consumer, stream, position, error FROM parked")
        for consumer, stream, position, error in rows:
            text = self._words("discord.parked", stream=stream, consumer=consumer, reason=error)
            await self._outbox.add(
                f"parked:{consumer}:{position}", self._routes.errors, cards.notice(text, self._company)
            )

    async def _announce(self, event: Event) -> None:
        news = datetime.now(UTC) - event.at < NEWS_LASTS
        if event.type in _OF_COMPANY:
            if news:
                await self._company_changed(event)
            return
        assert event.flow is not None
        dossier = await load_dossier(self._log, event.flow)
        await self._keep_progress(dossier.view, news)
        if news:
            await self._tell(event, dossier)
        await self._keep_requests(event, dossier, news)

    # Cards show the present state, and are edited as it changes.

    async def _keep_cards(self, dossier: Dossier, *, news: bool) -> None:
        await self._keep_progress(dossier.view, news)
        for event in dossier.events:
            await self._keep_requests(event, dossier, news)

    async def _keep_progress(self, flow: Flow, news: bool) -> None:
        if not (flow.is_turn or flow.order == "send"):
            card = cards.progress(flow, await is_paused(self._log), self._company)
            if news or flow.is_open:
                await self._outbox.add(
                    f"progress:{flow.id}", place_of(flow.origin) or self._routes.dashboard, card
                )
            await self._outbox.edit(f"progress:{flow.id}", card)

    async def _keep_requests(self, event: Event, dossier: Dossier, news: bool) -> None:
        """The card of the approval or escalation that the event opens or settles."""
        flow = dossier.view
        match event.body:
            case fe.ApprovalRequested() | fe.ApprovalDecided() | fe.ApprovalWithdrawn() as about:
                approval = next(each for each in flow.approvals if each.id == about.approval)
                bodies = (each.body for each in dossier.events)
                asked = next(
                    b for b in bodies if isinstance(b, fe.ApprovalRequested) and b.approval == approval.id
                )
                key, card = approval_key(approval.id), cards.packet(asked, approval, self._company)
            case fe.FlowEscalated() | fe.FlowResumed() | fe.FlowEnded():
                raised = [
                    e
                    for e in dossier.events
                    if e.type == fe.FlowEscalated.TYPE and e.position <= event.position
                ]
                if not raised or not isinstance(last := raised[-1].body, fe.FlowEscalated):
                    return
                later = (e.body for e in dossier.events if e.position > raised[-1].position)
                outcome = next((b for b in later if isinstance(b, fe.FlowResumed | fe.FlowEnded)), None)
                key, card = (
                    f"escalation:{raised[-1].id}",
                    cards.escalation(flow, last, outcome, self._company),
                )
            case _:
                return
        if card.ping or (news and isinstance(event.body, fe.ApprovalRequested | fe.FlowEscalated)):
            await self._outbox.add(key, self._routes.approvals, card)
        await self._outbox.edit(key, card)

    # News is posted once.

    async def _tell(self, event: Event, dossier: Dossier) -> None:
        flow, words, company = dossier.view, self._words, self._company
        title = documents.titled(flow, words)
        match event.body:
            case fe.StepCompleted(task=task):
                await self._finished(dossier, task)
            case fe.StepsReset(feedback=feedback) if feedback and feedback.author in company.roles:
                text, heading = documents.revision(feedback, company), words("discord.sent_back", title=title)
                post = cards.notice(text, company, feedback.author, flow, heading, cards.AMBER)
                await self._outbox.add(f"revision:{event.id}", company.channel_of(feedback.role), post)
            case fe.DiscussionConcluded() as concluded:
                await self._minutes(event, concluded, dossier)
            case fe.ApprovalRequested():
                await self._point_to_approvals(event, flow, "awaiting_approval")
            case fe.FlowEscalated() as raised:
                role = dossier.started.plan.step(raised.step).role if raised.cause == "failed" else CEO
                post = cards.notice(documents.escalation(flow, raised, words), company, role, flow, title)
                await self._outbox.add(f"error:{event.id}", self._routes.errors, post)
                await self._point_to_approvals(event, flow, "escalated")
            case fe.ApprovalDecided(approval=approval_id, note=note):
                decided = overview.decided(next(a for a in flow.approvals if a.id == approval_id), words)
                heading, _, action = decided.partition("\n")
                await self._decision(event, heading, f"{note}\n{action}", flow)
            case fe.FlowResumed(note=note):
                await self._decision(event, words("chat.resumed", title=title), note, flow)
            case fe.FlowEnded() as ended:
                await self._ended(event, ended, dossier)

    async def _finished(self, dossier: Dossier, task: str) -> None:
        """Work that has a review gate is posted only once it has passed."""
        given, output = dossier.assignments[task], dossier.output(task)
        assert output is not None
        if given.kind == "spawn" and output.type not in GATED:
            await self._work(dossier, output)
        elif (
            given.kind == "review" and given.step.endswith(".review") and output.content["verdict"] == "pass"
        ):
            [step] = dossier.started.plan.step(given.step).reviews
            for earlier in given.inputs:
                if dossier.assignments[earlier].step == step and (work := dossier.output(earlier)):
                    await self._work(dossier, work, self._words("discord.reviewed", summary=output.gist))

    async def _work(self, dossier: Dossier, output: Output, closing: str = "") -> None:
        flow, given, company = dossier.view, dossier.assignments[output.task], self._company
        document = documents.work_document(flow, output, company, company.today)
        step = "" if flow.order == "spawn" else f"{dossier.started.plan.step(given.step).title} · "
        document = document._replace(title=step + flow.title, footer=self._words("discord.relayed"))
        post = cards.report(
            document, given.role, flow, company, closing=closing, curve=output.content.get("curve")
        )
        await self._outbox.add(f"work:{output.task}", company.channel_of(given.role), post)

    async def _minutes(self, event: Event, concluded: fe.DiscussionConcluded, dossier: Dossier) -> None:
        flow, company, words = dossier.view, self._company, self._words
        roles = {task: dossier.assignments[task].role for task in concluded.turns}

        def section(task: str) -> Section:
            output, step = dossier.output(task), dossier.started.plan.step(dossier.assignments[task].step)
            heading = words("mark.aside", text=step.title, aside=company.title_of(roles[task]))
            return Section(heading, [Paragraph(output.gist if output else "")])

        async def post(place: str, role: str, leading: str) -> None:
            sections = [section(leading), *(section(task) for task in concluded.turns if task != leading)]
            labels = documents.labels(flow.rehearsal, flow.params, flow.files, words)
            document = Document(words("discord.discussion", topic=concluded.topic), labels, sections)
            await self._outbox.add(
                f"minutes:{event.id}:{place}", place, cards.report(document, role, flow, company)
            )

        await post(self._routes.minutes, SECRETARY, concluded.turns[-1])
        teams = {company.roles[role].team for role in roles.values() if role in company.roles}
        for place in sorted(
            {company.channels.discussions[team] for team in teams & company.channels.discussions.keys()}
        ):
            await post(place, roles[concluded.conclusion], concluded.conclusion)

    async def _ended(self, event: Event, ended: fe.FlowEnded, dossier: Dossier) -> None:
        flow, words = dossier.view, self._words
        if ended.status == "cancelled" and not flow.is_turn:
            stopped = words("chat.cancelled", title=documents.titled(flow, words))
            await self._decision(event, stopped, ended.reason, flow)
        elif ended.status == "cancelled" and ended.by is None:
            cause = documents.failure(flow.tasks[0], ended.reason, words)
            post = cards.notice(cause, self._company, flow.steps[0].role, flow)
            # One broken key fails every message, and once a day is enough to say so.
            key = f"error:turn:{flow.tasks[0].error_code}:{self._company.today}"
            await self._outbox.add(key, self._routes.errors, post)
        if place := place_of(flow.origin):
            about = dossier.started.about or next(iter(dossier.started.inputs), None)
            for number, reply in enumerate(await replies_to_end(event, dossier, self._log, self._company)):
                reply_to = None if number else message_of(flow.origin)
                posts = await posts_of(
                    reply, self._company, self._log, reply_to=reply_to, flow=flow, about=about
                )
                await self._outbox.add(f"answer:{flow.id}:{number}", place, *posts)

    async def _point_to_approvals(self, event: Event, flow: Flow, status: str) -> None:
        approvals = (await channel_ids(self._log.database)).get(self._routes.approvals)
        if (place := place_of(flow.origin)) and place != str(approvals):
            link = f"<#{approvals}>" if approvals else f"#{self._routes.approvals}"
            title, state = literal(documents.titled(flow, self._words)), self._words(f"status.{status}")
            text = self._words("discord.go_to", title=title, status=state, channel=link)
            [post] = cards.speech(text, CEO, self._company, markdown=True, flow=flow.id, silent=True)
            await self._outbox.add(
                f"pointer:{event.id}", place, replace(post, reply_to=message_of(flow.origin))
            )

    async def _company_changed(self, event: Event) -> None:
        words = self._words
        if isinstance(event.body, ce.ProfileSaved):
            lines = overview.profile_lines(event.body.profile, words)
            await self._decision(event, words("discord.profile_saved"), "\n".join(lines))
            return
        paused = isinstance(event.body, ce.CompanyPaused)
        await self._decision(event, words("discord.paused" if paused else "discord.unpaused"), "")
        for flow in await list_flows(self._log, ["running"], None):
            await self._keep_progress(flow, news=False)

    async def _decision(self, event: Event, title: str, details: str, flow: Flow | None = None) -> None:
        text = f"{details.strip()}\n{self._company.moment(event.at)}".strip()
        post = cards.notice(text, self._company, SECRETARY, flow, title, cards.GREY)
        await self._outbox.add(f"decision:{event.id}", self._routes.decisions, post)
