"""Runs one task under its lease. An outside call follows a committed intent, and its result is an event."""

import asyncio
import dataclasses
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import msgspec
import structlog
from msgspec.structs import replace

from kingclaw.company.company import Company
from kingclaw.company.models import ModelEndpoint
from kingclaw.company.teams import explain_crash
from kingclaw.errors import BadInput, KingClawError, Unavailable
from kingclaw.platform.backoff import Backoff
from kingclaw.platform.bus import Bus
from kingclaw.platform.log.leases import Lease
from kingclaw.platform.log.store import (
    Crowded,
    EventLog,
    Held,
    LeaseLost,
    NewEvent,
    VersionConflict,
    text_hash,
)
from kingclaw.platform.loop import SWEEP_SECONDS
from kingclaw.platform.settings import Settings
from kingclaw.platform.text import clip, scrub, to_json
from kingclaw.views.budgets import has_answered
from kingclaw.views.dossier import Dossier, load_dossier
from kingclaw.views.staff import refresh_roles
from kingclaw.views.transcript import Part, Prompt, load_prompt
from proto import task_events as te
from proto.company_events import PAUSE_STREAM
from proto.erasure import SecretRemoved
from proto.events import Body, Event
from proto.ids import task_stream
from proto.work import Usage
from services.agents import actions, brief, check, mcp_tools, window
from services.agents.budget import Claim, claim
from services.agents.context import ToolContext
from services.agents.files import showing, unread
from services.agents.files.painting import MAKE_IMAGE, Painter, PaintingContext, lack_of_endpoint, paints
from services.agents.files.recordings import Transcriber
from services.agents.files.sight import Sight
from services.agents.material import gather
from services.agents.model.client import ModelClient
from services.agents.model.errors import ModelError
from services.agents.outages import Admission, MustWait, OutageGate, key_mark, model_problem
from services.agents.retries import Attempt, failure_of
from services.agents.skills import offer as skills
from services.agents.state import TaskState
from services.agents.submission import SUBMIT
from services.agents.turns import CallModel, RunTool, Turns

# The model for a role, in a flow with or without the rehearsal flag.
ChooseModel = Callable[[str, bool], Awaitable[ModelEndpoint]]

CROWDED = Backoff(0.025, SWEEP_SECONDS, jitter=1.0)  # the waits for calls in flight to settle
_STALE_AFTER = timedelta(minutes=10)  # away for so long, a task may have missed a new rule of his
_USUAL_REPLY_TOKENS = 1000  # booked for a call that is cut short, which seldom writes all that it may

_Called = tuple[te.ModelReplied | ModelError, float]  # with the seconds that it took

logger = structlog.get_logger()


@dataclass(frozen=True)
class TaskDependencies:
    log: EventLog
    bus: Bus
    company: Company
    settings: Settings
    choose_model: ChooseModel
    client: ModelClient
    draining: asyncio.Event
    models: dict[str, ModelEndpoint] = field(default_factory=dict)  # by account, those that may be checked


class _Drained(Exception):
    """The service is stopping, so no new call may begin."""


_NOT_THE_TASKS_FAULT = (LeaseLost, VersionConflict, Held, _Drained, Unavailable)


async def run_task(deps: TaskDependencies, lease: Lease) -> bool:
    """Work until the task ends, has to wait, or must be left to another. True if it has ended."""
    with suppress(LeaseLost, VersionConflict, Held, _Drained):
        log, stream = deps.log, task_stream(lease.task)
        dossier = await load_dossier(log, lease.flow)
        await refresh_roles(log, deps.company, dossier.started.roles_as_of)
        # One that was claimed before may have waited for memory, which the dossier does not show.
        begun = lease.fence > 1 or any(event.stream == stream for event in dossier.events)
        return await _Run(deps, lease, dossier, await log.stream(stream) if begun else []).run()
    return False


def _age(event: Event) -> timedelta:
    return abs(datetime.now(UTC) - event.at)  # a wrong clock may have dated it later


class _Run:
    def __init__(self, deps: TaskDependencies, lease: Lease, dossier: Dossier, past: list[Event]) -> None:
        self._deps = deps
        self._lease = lease
        self._dossier = dossier
        self._assignment = actions.assignment_of(dossier, lease.task)
        self._state = TaskState()
        self._gate = OutageGate(deps.log.database, deps.company.limits, lease.task)
        self._prompt: Prompt | None = None
        self._sight = Sight(self._context, dossier, self._state, self._models)
        self._painter: Painter | None = None
        self._needs_update = False
        self._past = past
        self._version = len(self._past)
        self._cause = (self._past or [dossier.assigned_by[lease.task]])[-1].id
        self._unsaved: list[NewEvent] = []
        self._unsaved_texts: dict[str, str] = {}

    async def run(self) -> bool:
        try:
            await self._work_or_wait()
        except _NOT_THE_TASKS_FAULT:
            raise
        except Exception as error:
            # A bug must end the task with a reason, or it would be claimed and crash again for ever.
            logger.exception("task_crashed", task=self._assignment.task)
            reason = clip(explain_crash(error, self._deps.log.secrets.blank), 500)
            self._record(te.TaskFailed(self._assignment.task, "internal", reason, self._state.usage))
            await self._commit()
        return self._state.ended

    async def _work_or_wait(self) -> None:
        try:
            await self._work()
        except MustWait as wait:
            self._record(te.TaskWaiting(wait.subjects, wait.problem, again=self._state.waited))
            await self._commit()

    async def _work(self) -> None:
        for event in self._past:
            self._state.evolve(event.id, event.body)
        company, role = self._deps.company, self._assignment.role
        if role in company.absent_roles:
            why = str(company.unknown("role", role, ()))
            self._record(te.TaskFailed(self._assignment.task, "gave_up", why, self._state.usage))
            await self._commit()
            return
        state = self._state
        has_begun = state.started or state.reserved  # a transcription comes before the start
        if has_begun and not state.held and not state.question:
            self._record(te.TaskResumed())
        calls = self._context(), state, self._deps.client, self._claim, self._record, self._rest
        files = await self._sight.read_files(Transcriber(*calls), self._commit)
        self._take_in_what_he_said()
        self._painter = Painter(*calls) if paints(company, role) else None
        no_images = lack_of_endpoint(self._context()) if self._painter else ""
        turns = Turns(company, self._dossier, self._assignment, self._state, no_images)
        await self._begin(turns, files)
        turns.shown = self._prompt.tools if self._prompt else []
        while not self._state.ended:
            match await self._next(turns):
                case CallModel() as action:
                    await self._call_model(turns, action)
                case RunTool() as action:
                    await self._run_tool(action)
                case te.TaskCompleted() as done:
                    self._record(await self._sight.with_unseen(done))
                case body:
                    self._record(body)
                    if isinstance(body, te.QuestionAsked):
                        break
        await self._commit()

    async def _next(self, turns: Turns) -> Body | CallModel | RunTool:
        if self._prompt is None or not turns.submissions.needs_material:
            turns.submissions.use(None)
            return turns.next()
        turns.submissions.use(await gather(self._context(), self._dossier, self._state, self._prompt.texts))
        return await asyncio.to_thread(turns.next)  # a long report must not hold up other tasks' leases

    def _take_in_what_he_said(self) -> None:
        if heard := self._state.heard:
            typed = self._assignment.text.removeprefix(self._deps.company.words("chat.no_words"))
            self._assignment = replace(self._assignment, text="\n".join(filter(None, [typed, *heard])))

    async def _begin(self, turns: Turns, files: showing.Shown) -> None:
        deps, assignment = self._deps, self._assignment
        if self._state.started:
            self._prompt = await load_prompt(deps.log, self._state.started)
            turns.add(skills.tools(each["name"] for each in (self._prompt.tools if self._prompt else ())))
            self._needs_update = self._state.held or await self._was_away()
        elif assignment.kind == "call":
            self._record(te.TaskStarted(assignment.task))
        elif files.is_all_unread and (ending := self._sight.unread(files.unread).ending(self._state.usage)):
            self._record(te.TaskStarted(assignment.task), *ending)
        else:
            *opening, task = await brief.brief(self._context(), self._dossier, datetime.now(UTC), self._gate)
            taught = await skills.offer(self._context())
            turns.add(skills.tools(taught.tools))
            functions = await mcp_tools.described(turns.functions(), deps.bus, deps.company, assignment)
            parts: list[Part] = [*opening, *files.parts, task]
            instructions = brief.instructions(deps.company, assignment.role, taught.text)
            self._start(Prompt(instructions, functions, parts))
            self._record(*self._sight.unread(files.unread).notice())

    def _start(self, prompt: Prompt) -> None:
        self._prompt, pictures = prompt, tuple(prompt.pictures)
        texts = [prompt.instructions, to_json(prompt.tools), *prompt.texts]
        hashes = [*map(text_hash, texts)]
        self._unsaved_texts = dict(zip(hashes, texts, strict=True))
        at = prompt.parts.index(pictures[0]) if pictures else 0
        self._record(
            te.TaskStarted(self._assignment.task, hashes[0], hashes[1], tuple(hashes[2:]), pictures, at)
        )

    async def _was_away(self) -> bool:
        """Since its last call: for a pause, or for long, as when the company was down."""
        last = next((e for e in reversed(self._past) if e.type == te.ModelRequested.TYPE), self._past[0])
        switched = await self._deps.log.tail(PAUSE_STREAM, 1)
        return _age(last) >= _STALE_AFTER or any(event.position > last.position for event in switched)

    async def _update(self, prompt: Prompt) -> None:
        """Only just before a model call, since nothing may come between a tool's call and its result."""
        context, now, self._needs_update = self._context(), datetime.now(UTC), False
        if news := await brief.update(context, self._dossier, now, self._gate, prompt.texts, self._state):
            self._record(news)

    async def _models(self) -> list[ModelEndpoint]:
        """The one that the task is on, then the others that it has not given up, in their order."""
        state = self._state
        first = await self._deps.choose_model(self._assignment.role, self._dossier.started.rehearsal)
        models = [first, *first.fallbacks]
        left = [model for model in models[state.fallbacks :] if model.label not in state.given_up]
        if state.pictures:
            left = [*filter(self._sight.sees, left)] or left
        return sorted(left or models[-1:], key=lambda model: model.label != state.endpoint)

    async def _pictures_refused(self, error: ModelError, seconds: float) -> None:
        failure = te.ModelFailed(error.reason, 0.0, error.usage, round(seconds, 3), kind=error.kind)
        self._record(replace(failure, endpoint=error.endpoint, drops_pictures=True))
        if self._prompt:
            self._record(*await self._sight.after_refusal(self._prompt))

    async def _call_model(self, turns: Turns, action: CallModel) -> None:
        client = self._deps.client
        if self._prompt and self._needs_update:
            await self._update(self._prompt)
        try:
            models = await self._models()
        except KingClawError as error:
            self._record(turns.fail("model", str(error)))
            return
        await self._rest(action.wait)
        accounts = [model.account for model in models]
        self._deps.models.update(zip(accounts, models, strict=True))
        admission = await self._gate.admit(accounts)
        model = models.pop(accounts.index(admission.subject))
        await client.connect(model)
        if queues := client.slots(model).locked():
            await self._commit()
        # The slot comes first, so that a task which waits for one has reserved nothing.
        async with client.slots(model):
            if queues and not admission.probes and await self._gate.admit(accounts) != admission:
                return  # an outage has begun meanwhile
            is_check = action.check and model.label == self._state.endpoint
            outcome, seconds = await (
                self._check(model) if is_check else self._converse(turns, model, action.seconds)
            )
        if isinstance(outcome, ModelError) and self._sight.is_refusal(outcome, model):
            await self._pictures_refused(outcome, seconds)
            await self._gate.learned_nothing(admission)
        elif isinstance(outcome, ModelError):
            worked = outcome.code == "key" and await has_answered(self._deps.log, model.name)
            fallback = models[0].name if models else None
            was_refused = self._state.no_credit_at == model.label and model.account in self._state.waited_for
            came_back = was_refused and not admission.probes
            attempt = Attempt(
                seconds,
                is_check,
                bool(admission.probes),
                worked,
                fallback,
                came_back,
                self._passed_over_for(),
            )
            await self._failed(model, admission, outcome, attempt)
        else:
            await self._answered(admission, outcome)

    def _passed_over_for(self) -> timedelta:
        first = next((event for event in self._past if event.id in self._state.passed_over), None)
        return _age(first) if first else timedelta()

    async def _answered(self, admission: Admission, reply: te.ModelReplied) -> None:
        self._record(reply)
        await self._gate.answered(admission)

    async def _failed(
        self, model: ModelEndpoint, admission: Admission, error: ModelError, attempt: Attempt
    ) -> None:
        company = self._deps.company
        failure = failure_of(error, attempt, self._state, company.limits)
        if failure.outage:
            self._record(failure)
            problem = model_problem(model, error, company, self._deps.settings.command)
            await self._gate.failed(admission, problem, error.wait, key_mark(model))
        elif attempt.is_check:  # whatever else it says, the model is up
            await self._answered(admission, check.passed(model, failure.usage, failure.seconds))
        else:
            self._record(failure)
            await self._gate.learned_nothing(admission)

    async def _converse(self, turns: Turns, model: ModelEndpoint, seconds: float) -> _Called:
        assert self._prompt is not None
        state, fixed = self._state, window.prompt_tokens(self._prompt)
        turns.page = min(self._deps.company.limits.result_characters, model.context_tokens // 4)
        if shortened := window.shorten(state, fixed, model.context_tokens - model.reply_tokens, turns.page):
            self._record(shortened)
        prompt = await self._sight.with_images(self._prompt, model)
        reserved = await self._reserve(model, window.input_tokens(fixed, state))
        began = time.monotonic()
        try:
            reply = await self._deps.client.call(model, prompt, state.history, seconds, reserved)
        except ModelError as error:
            return error, time.monotonic() - began
        return turns.model_replied(reply, prompt.texts), reply.seconds

    async def _check(self, model: ModelEndpoint) -> _Called:
        small = check.cheaply(model)
        reserved = await self._reserve(small, window.prompt_tokens(check.PROMPT))
        began, seconds = time.monotonic(), min(self._deps.company.limits.model_seconds, check.SECONDS)
        try:
            reply = await self._deps.client.call(small, check.PROMPT, [], seconds, reserved)
        except ModelError as error:
            return error, time.monotonic() - began
        return check.passed(model, reply.usage, reply.seconds), reply.seconds

    async def _reserve(self, model: ModelEndpoint, input_tokens: int) -> Usage:
        if self._dossier.started.rehearsal:
            await self._intend(te.ModelRequested(model.name))
            return Usage()
        reserved = self._deps.client.reservation(model, input_tokens)
        usual = self._deps.client.reservation(
            model, input_tokens, min(model.reply_tokens, _USUAL_REPLY_TOKENS)
        )
        await self._claim(te.ModelRequested(model.name, usual), reserved)
        return reserved

    async def _claim(self, intent: te.ModelRequested, at_most: Usage | None = None) -> None:
        """Commit the intent of a call together with its claim on the budgets. Raises Held."""
        company, flow, usage, refusals = (
            self._deps.company,
            self._dossier.started,
            at_most or intent.reserved,
            0,
        )
        while True:
            with suppress(Crowded):
                await self._intend(intent, claim(company, flow, self._assignment, intent.model, usage))
                return
            refusals += 1
            await self._rest(CROWDED.after(refusals))

    async def _rest(self, seconds: float) -> None:
        if seconds:
            await self._commit()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._deps.draining.wait(), seconds)

    async def _run_tool(self, action: RunTool) -> None:
        assert action.tool.run is not None
        await self._intend(te.ToolRequested(action.call))
        number = self._state.calls_made[action.call.name] + 1
        context = self._context(number, f"{self._assignment.task}:{action.call.name}:{number}")
        seconds, began = self._deps.company.limits.tool_seconds, time.monotonic()
        result, problem, mistake = None, None, False
        if action.call.name == MAKE_IMAGE and self._painter:
            context = PaintingContext(**vars(context), painter=self._painter)
        try:
            async with asyncio.timeout(seconds) as timeout:
                context = dataclasses.replace(context, timeout=timeout)
                returned = await action.tool.run(context, **msgspec.structs.asdict(action.arguments))
            plain = scrub(msgspec.to_builtins(returned))
            result = plain if isinstance(plain, dict) else {"result": plain}
        except _NOT_THE_TASKS_FAULT:
            raise
        except KingClawError as error:
            problem = scrub(str(error))
            mistake = action.call.name == SUBMIT and isinstance(error, BadInput)  # its check tool refuses it
        except TimeoutError:
            problem = f"{action.call.name} timed out after {seconds:g} s"
        except (Exception, SystemExit) as error:  # no fault of the model's, so it ends the task
            why = explain_crash(error, self._deps.log.secrets.blank)
            raise KingClawError(f"the tool {action.call.name} is broken: {why}") from error
        # Before it is recorded, since the model is shown the history and not what the log has stored.
        blanked = await asyncio.to_thread(self._deps.log.secrets.blank_data, [result, problem])
        if blanked != [result, problem]:
            result, problem = blanked
            context.record(SecretRemoved(action.call.name))
        for fact in context.facts:
            self._record(fact)
        took, pictures = round(time.monotonic() - began, 3), () if problem else tuple(context.pictures)
        self._record(te.ToolReturned(action.call, result, problem, mistake, seconds=took, pictures=pictures))

    def _context(self, call_number: int = 0, key: str = "") -> ToolContext:
        """With no call, it serves to ask the teams what this task may see."""
        deps, flow = self._deps, self._dossier.started
        return ToolContext(
            deps.log, deps.bus, deps.company, deps.settings, flow, self._assignment, call_number, key
        )

    async def _intend(self, intent: Body, claimed: Claim | None = None) -> None:
        """The commit fails if the task was withdrawn or taken over, and then the call is never made."""
        if self._deps.draining.is_set():
            await self._commit()
            raise _Drained
        if self._version:  # it raises if the flow has been damaged since the task was taken up
            await load_dossier(self._deps.log, self._lease.flow)
        if claimed is None:
            self._record(intent)
            await self._commit()
            return
        # Two appends in one round trip and one commit, so that what came before is kept if the claim fails.
        event, after = NewEvent(intent, cause=self._cause), self._version + len(self._unsaved)
        appends = self._commit(), self._append(after, [event], claim=claimed)
        for error in filter(None, await asyncio.gather(*appends, return_exceptions=True)):
            raise error
        self._version, self._cause = after + 1, event.id
        self._state.evolve(event.id, intent)

    def _record(self, *bodies: Body) -> None:
        """Events wait here only until the next outside call, so a reply and what follows share a commit."""
        for body in bodies:
            if isinstance(body, te.TaskCompleted):
                body = unread.with_lines(body, self._state.unread)
            event = NewEvent(body, cause=self._cause)
            self._cause = event.id
            self._unsaved.append(event)
            self._state.evolve(event.id, body)

    async def _commit(self) -> None:
        events, texts, self._unsaved, self._unsaved_texts = self._unsaved, self._unsaved_texts, [], {}
        if events:
            await self._append(self._version, events, texts=texts)
            self._version += len(events)

    async def _append(
        self,
        version: int,
        events: list[NewEvent],
        *,
        texts: dict[str, str] | None = None,
        claim: Claim | None = None,
    ) -> None:
        task, flow, fence = self._lease
        await self._deps.log.append(
            task_stream(task),
            version,
            events,
            actor=self._assignment.role,
            flow=flow,
            fence=fence,
            texts=texts,
            claim=claim,
        )
