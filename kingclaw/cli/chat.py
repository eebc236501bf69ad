"""`kingclaw chat`: the conversation that Discord has, in the terminal."""

import asyncio
import sys
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated
from uuid import uuid4

import typer

from kingclaw.channels.chat.actions import Action, ChatReply, Heard
from kingclaw.channels.chat.interpret import interpret
from kingclaw.channels.chat.perform import perform
from kingclaw.channels.chat.steering import TAKES_FILES
from kingclaw.channels.notices import kinds
from kingclaw.channels.notices.company import company_news
from kingclaw.channels.notices.events import TOLD, all_told, notices_of
from kingclaw.channels.notices.problems import problem_news
from kingclaw.channels.notices.teams import team_news, told_by_teams
from kingclaw.cli import wiring
from kingclaw.cli.choices import as_typed, read_choice
from kingclaw.cli.command_scope import CommandScope, command_scope
from kingclaw.cli.keyboard import read_line
from kingclaw.cli.outcome import show_decision, show_files, show_outcome, show_unsettled
from kingclaw.company.models import is_rehearsal
from kingclaw.errors import BadInput, Unavailable, Unreadable
from kingclaw.lib.files import read_file
from kingclaw.lib.parts import Paragraph
from kingclaw.platform.log.problems import open_problems
from kingclaw.platform.log.store import MAX_BLOB_BYTES, is_full
from kingclaw.platform.loop import repeating, until_woken
from kingclaw.present import problems
from kingclaw.views.budgets import holds
from kingclaw.views.company import is_paused
from kingclaw.views.dossier import load_dossier
from kingclaw.views.flows import list_flows
from proto import cron, subjects
from proto.events import Event
from proto.ids import flow_id, report_key
from proto.plan import ATTACHED, FileRef, Origin
from proto.views import Flow

ORIGIN = Origin("terminal")


async def chat(
    file: Annotated[list[Path] | None, typer.Option(help="Attach a file to the first message.")] = None,
) -> None:
    """Talk to the CEO. From a pipe, each line waits for all the work that the one before it started."""
    async with command_scope(json=False) as scope, AsyncExitStack() as stack:
        talk, company = _Talk(scope, await scope.link.log.head()), scope.company
        for problem in problems.lines(await open_problems(scope.link.log), company):
            scope.terminal.warn(problem)
        for path in file or []:
            await talk.attach(path)
        if not await scope.company_is_up():
            # The CEO may hand out any work, so the whole company runs for as long as the chat does.
            if not is_rehearsal(company, scope.settings):
                wiring.check_models(company, scope.settings, [*company.roles])
            memory = wiring.memory(scope.servers, company)
            await stack.enter_async_context(wiring.ceo(scope.servers, company, recorder=memory))
            await stack.enter_async_context(wiring.agents(scope.servers, company, [*company.roles]))
            # It keeps jobs and fires none, or a short chat would start the day's paid work.
            await stack.enter_async_context(wiring.scheduler_unless_up(scope.servers, company, scope.link))
        woken = await stack.enter_async_context(scope.link.bus.wakes(talk.told))
        await stack.enter_async_context(repeating("chat", talk.show_news, woken))
        if interactive := sys.stdin.isatty():
            scope.terminal.line(company.words("terminal.welcome"), "dim")
        while line := await read_line(sys.stdin.fileno()):
            await talk.hear(line.decode("utf-8-sig", "replace").strip())
            if not interactive:
                await talk.until_quiet()


class _Talk:
    def __init__(self, scope: CommandScope, position: int) -> None:
        self._scope = scope
        self._log = scope.link.log
        self._terminal = scope.terminal
        self._position = position
        self._by_teams = told_by_teams(scope.company)
        self.told = all_told(scope.company)
        self._showing = asyncio.Lock()
        self._files: dict[str, FileRef] = {}

    async def attach(self, path: Path) -> None:
        file = await self._scope.client.upload(path.name, read_file(path, MAX_BLOB_BYTES))
        self._files[f"{ATTACHED}{len(self._files) + 1}"] = file

    async def hear(self, text: str) -> None:
        company, self._terminal.told_of_secret = self._scope.company, False
        if text.startswith("/attach "):
            path = Path(text.removeprefix("/attach ").strip().strip("'\""))
            try:
                await self.attach(path)
                self._terminal.line(company.words("terminal.attached", name=path.name), "dim")
            except BadInput as error:
                self._terminal.line(str(error), "red")
        elif text:
            try:
                # Keys are blanked before a command's parts are taken from their label.
                reply = await self._answer(self._log.secrets.blank(text))
            except Unavailable:
                if not sys.stdin.isatty():  # a script must not go on to its next line
                    raise
                reply = ChatReply(company.words("chat.unavailable"))
            if reply:
                self._say(reply)
                await show_files(self._scope, reply.files)

    async def _answer(self, text: str) -> ChatReply | None:
        link, company = self._scope.link, self._scope.company
        heard = Heard(ORIGIN, uuid4().hex, files=self._files)
        meant = read_choice(text) or await interpret(text, heard, link, company)
        if isinstance(meant, Action) and meant.verb not in TAKES_FILES:  # they wait for a line that does
            return await perform(meant, replace(heard, files={}), link, company)
        reply = meant if isinstance(meant, ChatReply) else await perform(meant, heard, link, company)
        # A choice is typed as a line of its own, so the files that it is to carry stay attached.
        if not (reply and any(choice.action.files for choice in reply.choices)):
            self._files = {}
        return reply

    async def until_quiet(self) -> None:
        async with self._scope.link.bus.wakes(TOLD) as woken:
            while await self._busy():
                await until_woken(woken)
        await self.show_news()

    async def _busy(self) -> bool:
        flows = await list_flows(self._log, None, 200, conversation=ORIGIN.conversation)
        known, paused = {flow.id for flow in flows}, await is_paused(self._log)
        held = {name for hold in await holds(self._log) for name in (hold.flow, hold.conversation)}

        def moves(flow: Flow) -> bool:
            stalled = ORIGIN.conversation in held if flow.is_turn else paused
            return flow.status == "running" and flow.id not in held and not stalled

        def owes_report(flow: Flow) -> bool:
            return flow.reports_back and flow_id(report_key(flow.id)) not in known

        return any(moves(flow) or owes_report(flow) for flow in flows)

    async def show_news(self) -> None:
        async with self._showing:
            more = True
            while more:
                events, self._position = await self._log.page(self._position, types=self.told)
                for event in events:
                    try:
                        await self._tell_for_teams(event)
                        if event.type in TOLD:
                            await self._tell_of(event)
                    except Unreadable as error:
                        self._terminal.warn(str(error))
                more = is_full(events)

    async def _tell_for_teams(self, event: Event) -> None:
        for team in self._by_teams:
            for news in await team_news(team, event, self._log, self._scope.company):
                text = "\n".join(filter(None, [news.title, news.text]))
                self._say(ChatReply(text, news.choices, news.role, detail=news.detail))

    async def _tell_of(self, event: Event) -> None:
        if news := problem_news(event, self._scope.company):
            self._terminal.warn("\n".join(filter(None, [news.title, news.text])))
            self._show_detail(news.detail)
        elif isinstance(event.body, cron.JobAdded) and event.body.spec.origin == ORIGIN:
            if not await self._scope.link.bus.is_up(subjects.SCHEDULER_SERVICE):
                self._terminal.notice("cron.not_up")
        elif isinstance(event.body, cron.JobReminded | cron.JobFinished):
            if (line := company_news(event, self._scope.company)) and line.origin == ORIGIN:
                self._terminal.line(line.text, "bold")
        # Only a flow that began here has notices for this conversation, so the others are not made.
        elif event.flow and (await load_dossier(self._log, event.flow)).view.origin == ORIGIN:
            self._terminal.secret_in_result(event)
            async for notice in notices_of(event, self._log, self._scope.company):
                if notice.origin == ORIGIN:
                    await self._show(notice)

    async def _show(self, notice: kinds.Notice) -> None:
        """A printed line cannot be changed, so cards are left out."""
        terminal = self._terminal
        match notice:
            case kinds.ChatAnswer(reply=reply):
                self._say(reply)
                await show_files(self._scope, reply.files)
            case kinds.Started(flow=flow, title=title):
                terminal.progress("…", "dim", terminal.words("terminal.flow", id=flow.id, title=title))
            case kinds.Waiting(flow=flow):
                await show_outcome(self._scope, flow)
            case kinds.ActionOutcome(approval=approval):
                show_decision(terminal, approval)
                show_unsettled(terminal, [approval])

    def _say(self, reply: ChatReply) -> None:
        terminal = self._terminal
        if reply.document:
            terminal.document(reply.document)
            return
        terminal.line(terminal.company.title_of(reply.role), "bold cyan")
        terminal.parts([Paragraph(reply.text)])
        if reply.to_copy:
            terminal.line(reply.to_copy)
        self._show_detail(reply.detail)
        for choice in reply.choices:
            terminal.line(f"{as_typed(choice)}    ({choice.label})")

    def _show_detail(self, detail: str) -> None:
        """What Discord attaches. It is mostly English, so it is labelled and kept out of the conversation."""
        if detail:
            self._terminal.warn(self._terminal.words("hearing.detail", detail=detail), "dim")
