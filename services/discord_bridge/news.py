"""What is posted once when something happens, and where."""

from msgspec.structs import replace

from kingclaw.channels.chat.replies import replies_to_end
from kingclaw.company.company import Company
from kingclaw.company.schema import CEO, SECRETARY
from kingclaw.lib.parts import Document, Paragraph, Section
from kingclaw.platform.log.store import EventLog
from kingclaw.present import actions, documents, overview
from kingclaw.views.dossier import Dossier
from kingclaw.views.jobs import PAPER
from proto import company_events as ce
from proto import flow_events as fe
from proto.deliverables import CONSOLIDATES, GATED
from proto.events import Event
from proto.memory import MemoryOverflowed
from proto.views import Flow
from proto.work import Output
from services.discord_bridge import cards
from services.discord_bridge.job_news import stoppable
from services.discord_bridge.markup import literal
from services.discord_bridge.outbox import Outbox
from services.discord_bridge.places import channel_ids, message_of, place_of
from services.discord_bridge.voice import posts_of


class News:
    def __init__(self, log: EventLog, company: Company, outbox: Outbox) -> None:
        self._log = log
        self._company = company
        self._words = company.words
        self._routes = company.channels.routes
        self._outbox = outbox

    async def of_company(self, event: Event) -> None:
        words = self._words
        match event.body:
            case ce.ProfileSaved(profile=profile):
                lines = overview.profile_lines(profile, words)
                await self._decision(event, words("discord.profile_saved"), "\n".join(lines))
            case ce.CompanyPaused():
                await self._decision(event, words("discord.paused"), "")
            case ce.CompanyResumed():
                await self._decision(event, words("discord.unpaused"), "")
            case MemoryOverflowed(role=role, omitted=omitted):
                text = words("memory.overflowed", role=self._company.title_of(role), omitted=omitted)
                post = cards.notice(text, self._company, role, colour=cards.AMBER)
                await self._outbox.add(f"error:{event.id}", self._routes.errors, post)

    async def of_flow(self, event: Event, dossier: Dossier) -> None:
        flow, words, company = dossier.view, self._words, self._company
        title = documents.titled(flow, words)
        match event.body:
            case fe.StepCompleted(task=task):
                await self._finished(event, dossier, task)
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
                lines = [documents.escalation(flow, raised, words)]
                lines += [words("cron.fails_quietly")] if flow.unattended and raised.cause == "failed" else []
                post = cards.notice("\n".join(lines), company, role, flow, title)
                await self._outbox.add(f"error:{event.id}", self._routes.errors, post)
                await self._point_to_approvals(event, flow, "escalated")
            case fe.ApprovalDecided(approval=approval_id, note=note):
                approval = next(a for a in flow.approvals if a.id == approval_id)
                heading, _, action = overview.decided(approval, words).partition("\n")
                action = "" if approval.connector else action  # its outcome is a post of its own
                await self._decision(event, heading, f"{note}\n{action}", flow)
            case fe.ActionEnded(approval=approval_id, outcome=outcome, detail=detail):
                approval = next(a for a in flow.approvals if a.id == approval_id)
                lines = actions.outcome(replace(approval, action=outcome, detail=detail), words)
                heading = f"{words(f'action.heading_{outcome}')} · {title}"
                await self._decision(event, heading, "\n".join(lines), flow)
            case fe.FlowResumed(note=note):
                await self._decision(event, words("chat.resumed", title=title), note, flow)
            case fe.FlowEnded() as ended:
                await self._ended(event, ended, dossier)

    async def _finished(self, event: Event, dossier: Dossier, task: str) -> None:
        """Work that has a review gate waits for it. Changes to memory show only in the daily summary."""
        assignment, output = dossier.assignments[task], dossier.output(task)
        assert output is not None
        if passed := dossier.passed_by(task):
            await self._work(dossier, passed, self._words("discord.reviewed", summary=output.gist))
        elif output.type == "digest":
            await self._summary(dossier, output, self._company.moment(event.at))
        elif assignment.kind == "spawn" and output.type not in {*GATED, *CONSOLIDATES}:
            await self._work(dossier, output)
        elif dossier.started.plan.step(assignment.step).kind == "call" and output.gist:
            await self._finding(dossier, output)

    async def _finding(self, dossier: Dossier, output: Output) -> None:
        """What code itself has to say, such as a position on paper."""
        flow, role, company = dossier.view, dossier.assignments[output.task].role, self._company
        post = cards.notice(output.gist, company, role, flow, documents.titled(flow, self._words), cards.BLUE)
        if flow.order == PAPER and flow.unattended and flow.unattended.job:
            post = stoppable(post, flow.unattended.job, company)
        await self._outbox.add(f"work:{output.task}", company.channel_of(role), post)

    async def _summary(self, dossier: Dossier, output: Output, moment: str) -> None:
        flow, assignment, company = dossier.view, dossier.assignments[output.task], self._company
        document = documents.work_document(flow, output, company, company.today)
        title = f"{dossier.started.plan.step(assignment.step).title} · {moment}"
        post = cards.digest(document._replace(title=title), assignment.role, flow, company)
        await self._outbox.add(f"work:{output.task}", self._routes.dashboard, post)

    async def _work(self, dossier: Dossier, output: Output, closing: str = "") -> None:
        flow, assignment, company = dossier.view, dossier.assignments[output.task], self._company
        document = documents.work_document(flow, output, company, company.today)
        step = "" if flow.order == "spawn" else f"{dossier.started.plan.step(assignment.step).title} · "
        document = document._replace(title=step + flow.title, footer=self._words("discord.relayed"))
        post = cards.report(
            document, assignment.role, flow, company, closing=closing, curve=output.content.get("curve")
        )
        post = replace(post, charts=tuple(output.content.get("charts", ())))
        await self._outbox.add(f"work:{output.task}", company.channel_of(assignment.role), post)

    async def _minutes(self, event: Event, concluded: fe.DiscussionConcluded, dossier: Dossier) -> None:
        """The record leads with the minutes, and a team's own channel with the conclusion."""
        company = self._company
        speakers = {task: dossier.assignments[task].role for task in concluded.turns}
        teams = {company.roles[role].team for role in speakers.values() if role in company.roles}
        editions = {self._routes.minutes: (SECRETARY, concluded.turns[-1])}
        for team, place in company.channels.discussions.items():
            if team in teams:
                editions.setdefault(place, (speakers[concluded.conclusion], concluded.conclusion))
        for place, (role, leading) in editions.items():
            post = cards.report(self._transcript(concluded, leading, dossier), role, dossier.view, company)
            await self._outbox.add(f"minutes:{event.id}:{place}", place, post)

    def _transcript(self, concluded: fe.DiscussionConcluded, leading: str, dossier: Dossier) -> Document:
        flow, words, sections = dossier.view, self._words, []
        for task in sorted(concluded.turns, key=lambda task: task != leading):
            assignment, output = dossier.assignments[task], dossier.output(task)
            step, speaker = (
                dossier.started.plan.step(assignment.step),
                self._company.title_of(assignment.role),
            )
            heading = words("mark.aside", text=step.title, aside=speaker)
            sections.append(Section(heading, [Paragraph(output.gist if output else "")]))
        labels = documents.labels(flow.rehearsal, flow.params, flow.files, words)
        return Document(words("discord.discussion", topic=concluded.topic), labels, sections)

    async def _ended(self, event: Event, ended: fe.FlowEnded, dossier: Dossier) -> None:
        flow, words = dossier.view, self._words
        if ended.failed and not flow.is_turn:
            return  # he was called for it, or for the first of a row of such failures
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
        if flow.status == status and (place := place_of(flow.origin)) and place != str(approvals):
            link = f"<#{approvals}>" if approvals else f"#{self._routes.approvals}"
            title, state = literal(documents.titled(flow, self._words)), self._words(f"status.{status}")
            text = self._words("discord.go_to", title=title, status=state, channel=link)
            [post] = cards.speech(text, CEO, self._company, markdown=True, flow=flow.id, silent=True)
            await self._outbox.add(
                f"pointer:{event.id}", place, replace(post, reply_to=message_of(flow.origin))
            )

    async def _decision(self, event: Event, title: str, details: str, flow: Flow | None = None) -> None:
        text = f"{details.strip()}\n{self._company.moment(event.at)}".strip()
        post = cards.notice(text, self._company, SECRETARY, flow, title, cards.GREY)
        await self._outbox.add(f"decision:{event.id}", self._routes.decisions, post)
