"""A flow's steps, live."""

import time
from contextlib import nullcontext

from rich.live import Live
from rich.spinner import Spinner

from kingclaw.channels.terminal import Terminal, plain
from kingclaw.cli.command_scope import CommandScope
from kingclaw.platform.log.problems import open_problems
from kingclaw.platform.loop import SWEEP_SECONDS, until_woken
from kingclaw.platform.text import clip
from kingclaw.present import outages, problems
from kingclaw.present.costs import held
from kingclaw.present.documents import revision
from kingclaw.views.budgets import hold_of, with_spend
from kingclaw.views.company import is_paused, is_paused_by_him
from kingclaw.views.fold import TYPES, fold
from kingclaw.views.outages import wait_of
from proto import flow_events as fe
from proto import task_events as te
from proto.erasure import SecretRemoved
from proto.events import Event
from proto.views import Flow, Step
from proto.work import Output

_SHOWN = [*TYPES, te.ModelFailed.TYPE, SecretRemoved.TYPE]


async def follow(scope: CommandScope, flow_id: str, after: int, *, watch_company: bool, quiet: bool) -> Flow:
    terminal = scope.terminal
    steps = _Steps(terminal, after)
    flow, position = None, 0
    absence, check_at = None, time.monotonic() + SWEEP_SECONDS
    told: set[int] = set()
    spinner = Spinner("dots")
    quiet = quiet or terminal.json
    async with scope.link.bus.wakes(_SHOWN) as woken:
        with Live(spinner, console=terminal.console, transient=True) if terminal.animated else nullcontext():
            while True:
                for event in await scope.link.log.flow(flow_id, _SHOWN, after=position):
                    flow, position = fold([event], flow), event.position
                    assert flow is not None
                    if not flow.damage:
                        steps.see(event, flow, show=position > after and not quiet)
                assert flow is not None
                if flow.status != "running":
                    return (await with_spend(scope.link.log, [flow]))[0]
                active = [step for step in flow.steps if step.status in ("queued", "running")]
                spinner.text = plain(terminal.words("mark.comma").join(map(steps.name, active)), "dim")
                if time.monotonic() > check_at:
                    await _report_problems(scope, told)
                    absence = await _report_absence(scope, flow, absence, watch_company)
                    check_at = time.monotonic() + SWEEP_SECONDS
                await until_woken(woken)


async def _report_problems(scope: CommandScope, told: set[int]) -> None:
    new = [each for each in await open_problems(scope.link.log) if each.position not in told]
    told.update(each.position for each in new)
    for line in problems.lines(new, scope.company):
        scope.terminal.warn(line)


async def _report_absence(scope: CommandScope, flow: Flow, reported: object, watch_company: bool) -> object:
    """Say once why nothing moves, if the cause is a pause, a budget, an outage or a missing service."""
    if await is_paused(scope.link.log):
        if reported != "paused" and await is_paused_by_him(scope.link.log):
            scope.terminal.notice("terminal.paused")
        return "paused"
    if hold := await hold_of(scope.link.log, flow.id):
        if reported != hold.limit:
            scope.terminal.warn(held(hold, scope.company))
            scope.terminal.notice("terminal.raise_budget")
        return hold.limit
    if waits := await wait_of(scope.link.log, flow.id):
        if reported != waits.kind:
            scope.terminal.warn(outages.work_waits(waits, scope.company.words))
            scope.terminal.notice("outage.may_leave")
        return waits.kind
    return await _report_services(scope, flow, reported, watch_company)


async def _report_services(scope: CommandScope, flow: Flow, reported: object, watch_company: bool) -> object:
    if not watch_company:
        await scope.servers.revive()
        return None
    if not await scope.company_is_up():
        if reported != "ceo":
            scope.terminal.notice("terminal.not_up")
        return "ceo"
    missing = await scope.unserved(sorted({task.role for task in flow.tasks if task.ended_at is None}))
    if missing and missing != reported:
        scope.terminal.notice("terminal.not_served", roles=", ".join(missing))
    return missing


class _Steps:
    def __init__(self, terminal: Terminal, after: int) -> None:
        self._terminal = terminal
        self._after = after
        self._company = terminal.company
        self._gists: dict[str, str] = {}

    def name(self, step: Step) -> str:
        if step.kind == "call":
            return step.title
        return self._company.words("mark.aside", text=step.title, aside=self._company.title_of(step.role))

    def see(self, event: Event, flow: Flow, *, show: bool) -> None:
        if isinstance(event.body, te.TaskCompleted):
            self._gists[event.body.task] = Output(event.body.task, event.body.type, event.body.output).gist
        if event.position > self._after:
            self._terminal.secret_in_result(event)
        if show:
            self._show(event, flow)

    def _show(self, event: Event, flow: Flow) -> None:
        words, title_of, line = self._company.words, self._company.title_of, self._terminal.progress
        steps = {step.id: step for step in flow.steps}
        match event.body:
            case fe.FlowStarted():
                self._terminal.heading(words("terminal.flow", id=flow.id, title=flow.title))
            case fe.StepStarted(assignment=assignment) if not self._terminal.animated:
                line("…", "dim", self.name(steps[assignment.step]))
            case fe.StepCompleted(step=step, task=task_id):
                task = next(task for task in flow.tasks if task.id == task_id)
                seconds = (event.at - task.created_at).total_seconds()
                line(
                    "✓", "green", self.name(steps[step]), f"{seconds:.1f} s  {clip(self._gists[task_id], 60)}"
                )
            case fe.StepFailed(step=step):
                line("✗", "red", self.name(steps[step]))
            case fe.StepsReset(feedback=feedback) if feedback:
                line("↩", "yellow", clip(revision(feedback, self._company), 200))
            case te.QuestionAsked(action=request) if request:
                line(
                    "?",
                    "cyan",
                    words("action.asks", role=title_of(event.actor), kind=words(f"kind.{request.kind}")),
                )
            case te.QuestionAsked(assignment=assignment):
                asker, role = title_of(event.actor), title_of(assignment.role)
                line(
                    "?",
                    "cyan",
                    words("terminal.asks", asker=asker, role=role, text=clip(assignment.text, 80)),
                )
            case te.ModelFailed(retry_in=float(wait), reason=reason, outage=False):
                role = title_of(event.actor)
                line("!", "yellow", words("terminal.retry", role=role, seconds=f"{wait:.0f}", reason=reason))
