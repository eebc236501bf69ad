"""The rules of a task: given its state, what happens next. No I/O."""

from functools import partial
from typing import Annotated, Any, NamedTuple

import msgspec

from kingclaw.company.company import Company
from kingclaw.company.teams import attempt
from kingclaw.errors import BadInput, unknown
from kingclaw.lib.figures.facts import CALCULATE
from kingclaw.lib.figures.references import REFERENCE
from kingclaw.platform.text import DECODE_ERRORS, clip, explain, to_json
from kingclaw.views.dossier import Dossier
from proto import task_events as te
from proto.base import Strict, Text, doc
from proto.deliverables import ANSWER, CONSOLIDATES, NOTHING
from proto.events import Body
from proto.ids import task_id
from proto.plan import CHAIRMAN
from proto.requests import Message
from proto.work import Assignment
from services.agents import actions, calculation, closing, toolbox, window
from services.agents.figures import WrongFigures
from services.agents.files.painting import MAKE_IMAGE, paints
from services.agents.mcp_tools import Arguments, check_arguments, mcp_tools
from services.agents.model import habits
from services.agents.model.traditional import asks_for_simplified
from services.agents.retries import needs_check
from services.agents.schema import function
from services.agents.state import TaskState
from services.agents.submission import SUBMIT, Submissions

MAX_INTERRUPTIONS = 5


class GiveUp(Strict, frozen=True):
    reason: Annotated[Text, doc("What is missing, and what the chairman could do about it.")]


class NothingToSay(Strict, frozen=True):
    reason: Annotated[str, doc("A few words for the log. He is not shown them.")] = ""


class Question(Strict, frozen=True):
    role: str
    message: Annotated[Message, doc("One precise question.")]


class CallModel(NamedTuple):
    wait: float
    seconds: float
    check: bool = False  # only to see whether the model is up


class RunTool(NamedTuple):
    call: te.ToolCall
    tool: toolbox.Tool
    arguments: msgspec.Struct


class Turns:
    def __init__(
        self,
        company: Company,
        dossier: Dossier,
        assignment: Assignment,
        state: TaskState,
        no_images: str = "",
    ) -> None:
        """`no_images` is why no image can be made, if none can."""
        self._company = company
        self._limits = company.limits
        self._dossier = dossier
        self._assignment = assignment
        self._state = state
        self.page = company.limits.result_characters
        self.shown: list[dict[str, Any]] = []  # the functions in the prompt, with MCP servers' own schemas
        self._step = dossier.started.plan.step(assignment.step)
        role = company.roles[assignment.role]
        self._may_ask = {name: company.title_of(name) for name in role.may_ask if name != assignment.role}
        self._tools = _tools_of(company, dossier, assignment)
        lack = no_images if paints(company, assignment.role) else None
        if lack:
            self._tools.pop(MAKE_IMAGE, None)
        self._offered = {
            name: (tool.description + (f" {actions.NEEDS_APPROVAL}" if tool.request else ""), tool.arguments)
            for name, tool in self._tools.items()
        }
        if self._may_ask:
            colleagues = ", ".join(f"{name} ({title})" for name, title in self._may_ask.items())
            self._offered["sessions_send"] = (
                "Ask a colleague about their work in this flow, and wait for the answer. "
                f"You may ask each at most {self._limits.questions_per_role} times. "
                f"Colleagues: {colleagues}.",
                Question,
            )
        # Released: a home may have a `calculate` of its own.
        if self._step.deliverable not in CONSOLIDATES and CALCULATE not in self._tools:
            self._offered[CALCULATE] = (calculation.DESCRIPTION, calculation.Calculate)
        self._offered[te.READ_RESULT] = (window.DESCRIPTION, window.ReadResult)
        self._offered["give_up"] = (
            "End the task as failed, which calls the chairman. A last resort.",
            GiveUp,
        )
        if _may_say_nothing(dossier, assignment):
            self._offered["nothing_to_say"] = (
                "End this run with no post, if your task is to speak only when there is news, and you have "
                "found that there is none. Never because you could not find out.",
                NothingToSay,
            )
        deliverable = self._step.deliverable
        if assignment.asked_by:
            deliverable = "review" if assignment.kind == "review" else None
        self._deliverable = company.deliverable(deliverable) if deliverable else None
        if self._deliverable:
            self._offered[SUBMIT] = (
                f"Hand in your {self._deliverable.name.replace('_', ' ')}. This ends the task.",
                self._deliverable.schema,
            )
        self.submissions = Submissions(company, dossier, assignment, state, lack)

    def add(self, tools: dict[str, toolbox.Tool]) -> None:
        """Those that depend on the log, and not on the role's file. One of the role's own keeps its name."""
        self._tools = tools | self._tools
        for name, tool in tools.items():
            self._offered.setdefault(name, (tool.description, tool.arguments))

    def functions(self) -> list[dict[str, Any]]:
        return [function(name, description, kind) for name, (description, kind) in self._offered.items()]

    def next(self) -> Body | CallModel | RunTool:
        """An event to record, or an outside call to make."""
        state = self._state
        if state.unanswered_intents >= MAX_INTERRUPTIONS:
            return self.fail(
                "internal", f"its worker stopped {MAX_INTERRUPTIONS} times in a row during one call"
            )
        if self._assignment.kind == "call":
            return self._without_model()
        if state.question:
            return self._answer(state.question)
        if self._deliverable and (output := self.submissions.checked(self._deliverable)):
            return self._complete(self._deliverable.name, output)
        if state.open_calls:
            action = self._handle(state.open_calls[0])
            return (self._out_of_time() or action) if isinstance(action, RunTool) else action
        if state.history and isinstance(said := state.history[-1], te.ModelReplied):
            return self._hand_in(said.text)
        if (words := self.submissions.last_words) is not None:
            return self._hand_in(words)
        return self._ask_model()

    def fail(self, code: te.FailureCode, reason: str) -> te.TaskFailed:
        return te.TaskFailed(self._assignment.task, code, clip(reason, 2000), self._state.usage)

    def model_replied(self, reply: te.ModelReplied, brief: list[str]) -> te.ModelReplied:
        if self._company.config.language != "zh-TW":
            return reply
        task = self._assignment
        his_notes = [note for each in task.feedback if each.author == CHAIRMAN for note in each.notes]
        if any(map(asks_for_simplified, [task.text, *task.guidance, *his_notes])):
            return reply
        unquoted = [part for part in brief if not part.startswith("<")]
        prose = [name for name in self._tools if self._company.output_type(name).prose]
        return habits.in_traditional(reply, unquoted, self._state.returned, prose)

    def _complete(self, kind: str, output: dict[str, Any]) -> te.TaskCompleted:
        return te.TaskCompleted(self._assignment.task, kind, output, self._state.usage)

    def _hand_in(self, text: str) -> Body:
        if correction := habits.unread_call(text):
            return correction
        if self._deliverable:
            return te.TaskCorrected(
                "Text is not handed in. Call the `submit` tool with your work, or `give_up`."
            )
        try:
            answer = self.submissions.answer(text)
        except WrongFigures as error:
            return te.TaskCorrected(str(error), mistake="")
        except BadInput as error:
            return te.TaskCorrected(f"{error}. Write your whole reply again.", mistake=str(error))
        if self._dossier.view.is_turn:
            answer = closing.with_lines(answer, self._state.returned, self._company.tools)
        return self._complete(ANSWER, answer)

    def _ask_model(self) -> Body | CallModel:
        state, limits = self._state, self._limits
        if state.failure and state.failure.retry_in is None:
            return self.fail(state.failure.code, state.failure.reason)
        if len(state.bad_turns) > limits.corrections:
            return self.fail(
                "invalid", f"the model erred in {len(state.bad_turns)} turns; last, {state.last_mistake}"
            )
        if state.turns >= limits.task_turns:
            return self.fail("turns", f"the model had not finished after {state.turns} turns")
        wait = state.failure and state.failure.retry_in
        if needs_check(state, limits):  # first, since time that an outage took is given back
            return CallModel(wait or 0.0, limits.model_seconds, check=True)
        if late := self._out_of_time():
            return late
        return CallModel(wait or 0.0, min(limits.model_seconds, limits.task_seconds - state.seconds))

    def _out_of_time(self) -> te.TaskFailed | None:
        if self._state.seconds < self._limits.task_seconds:
            return None
        return self.fail("timeout", f"the task timed out after {self._state.seconds:.0f} s of work")

    def _without_model(self) -> Body | RunTool:
        if self._step.filled:
            return self._complete(self._step.deliverable or "", self._step.filled)
        if not self._state.results:
            return self._handle(
                te.ToolCall("call", self._step.tool or "", to_json(self._step.arguments or {}))
            )
        [(_, returned)] = self._state.results
        if returned.result is None:
            return self.fail("tool", returned.error or "")
        is_silent = returned.result.get(NOTHING) is True  # as when a watched page has not changed
        return self._complete(NOTHING if is_silent else returned.call.name, returned.result)

    def _handle(self, call: te.ToolCall) -> Body | RunTool:
        try:
            arguments = self._arguments(call)
            if isinstance(arguments, GiveUp):
                return self.fail("gave_up", f"{self._assignment.role} gave up: {arguments.reason}")
            if isinstance(arguments, NothingToSay):
                return self._complete(NOTHING, {})
            if isinstance(arguments, window.ReadResult):
                return window.read_result(call, arguments, self._state, self.page)
            if isinstance(arguments, calculation.Calculate):
                return self._calculate(call, arguments)
            if isinstance(arguments, Question):
                return self._ask(call, arguments)
            return self._submit(call, arguments) if call.name == SUBMIT else self._use(call, arguments)
        except BadInput as error:
            return te.ToolReturned(call, error=str(error), mistake=not isinstance(error, WrongFigures))

    def _calculate(self, call: te.ToolCall, wanted: calculation.Calculate) -> te.ToolReturned:
        evidence, has_pictures = self.submissions.evidence(), bool(self._state.pictures)
        return te.ToolReturned(call, calculation.calculated(wanted, evidence, has_pictures=has_pictures))

    def _arguments(self, call: te.ToolCall) -> msgspec.Struct:
        if call.name not in self._offered:
            raise BadInput(unknown("tool", call.name, self._offered))
        try:
            return _decode(self._written_out(call), self._offered[call.name][1])
        except DECODE_ERRORS as error:
            raise BadInput(f"the arguments of {call.name} are not valid: {explain(error)}") from None

    def _written_out(self, call: te.ToolCall) -> str:
        """A reference means nothing to a colleague, a memory or whoever gets a message."""
        is_kept = call.name in (SUBMIT, CALCULATE) or self._company.output_type(call.name).verbatim
        if is_kept or not REFERENCE.search(call.arguments):
            return call.arguments
        return to_json(self.submissions.evidence().references.fill(msgspec.json.decode(call.arguments), {}))

    def _use(self, call: te.ToolCall, arguments: msgspec.Struct) -> Body | RunTool:
        tool = self._tools[call.name]
        if tool.request is None:
            return habits.needless(call, self._state.returned) or RunTool(call, tool, arguments)
        if isinstance(arguments, Arguments):
            check_arguments(call.name, arguments.arguments, self.shown)
        return actions.ask_for(call, tool.request(arguments), self._dossier, self._assignment)

    def _submit(self, call: te.ToolCall, work: msgspec.Struct) -> Body | RunTool:
        assert self._deliverable is not None
        output = self.submissions.accept(self._deliverable, work)
        if check := self._deliverable.check_tool:
            tool = toolbox.load(self._company, check.tool)
            fields = {name: output[name] for name in check.fields}
            return RunTool(call, tool, msgspec.convert(fields, tool.arguments))
        return self._complete(self._deliverable.name, output)

    def _ask(self, call: te.ToolCall, question: Question) -> Body:
        assignment, limits = self._assignment, self._limits
        if question.role not in self._may_ask:
            raise BadInput(f"you may ask only: {', '.join(self._may_ask)}")
        asked = self._dossier.questions_by(assignment.task)
        if sum(earlier.role == question.role for earlier in asked) >= limits.questions_per_role:
            raise BadInput(
                f"you have asked {question.role} {limits.questions_per_role} times; go on with what you have"
            )
        if self._dossier.chain_length(assignment.task) >= limits.questions_per_chain:
            return self.fail(
                "chain_cap", f"the chain of questions reached its cap of {limits.questions_per_chain}"
            )
        child = task_id(assignment.task, len(asked) + 1)
        return te.QuestionAsked(
            call,
            Assignment(
                child,
                question.role,
                "send",
                assignment.step,
                question.message,
                guidance=assignment.guidance,
                asked_by=assignment.task,
                conversation=assignment.conversation,
            ),
        )

    def _answer(self, question: te.QuestionAsked) -> Body:
        if question.action:
            return actions.outcome(question, self._dossier)
        outcome = self._dossier.outcomes[question.assignment.task]
        role = question.assignment.role
        if isinstance(outcome, te.TaskCompleted):
            return te.ToolReturned(question.call, {"from": role, "reply": outcome.output["text"]})
        if outcome.code == "chain_cap":  # unwinds to the top with no more model calls, and so one alert
            return self.fail("chain_cap", outcome.reason)
        return te.ToolReturned(question.call, error=f"{role} could not answer: {outcome.reason}")


def _may_say_nothing(dossier: Dossier, assignment: Assignment) -> bool:
    """The last step of a job's run, whose output no gate, approval or later step waits for."""
    flow, step = dossier.started, assignment.step
    is_last = flow.plan.result == step and flow.plan.with_downstream([step]) == [step]
    is_for_him = not assignment.asked_by and not flow.plan.step(step).reviews
    return bool(flow.unattended and flow.unattended.job) and is_last and is_for_him


def _tools_of(company: Company, dossier: Dossier, assignment: Assignment) -> dict[str, toolbox.Tool]:
    """The one tool of a `call` step, or else those of the role that make sense in this task."""
    step = dossier.started.plan.step(assignment.step)
    if step.tool:
        tools = {step.tool: toolbox.load(company, step.tool)}
    else:
        names = [*company.config.common_tools, *company.roles[assignment.role].tools]
        readable = (name for name in names if not company.output_type(name).sealed)
        tools = {name: tool for name in readable if not (tool := toolbox.load(company, name)).by_order_only}
        tools |= mcp_tools(company, assignment.role)
    may_act = actions.may_ask_for_actions(assignment, step)
    return {
        name: tool
        for name, tool in tools.items()
        if attempt(name, partial(tool.offered, dossier.started)) and (may_act or not tool.request)
    }


def _decode(arguments: str, kind: type[msgspec.Struct]) -> msgspec.Struct:
    if kind is Arguments:
        return Arguments(msgspec.json.decode(arguments, type=dict[str, Any]))
    return msgspec.json.decode(arguments, type=kind)
