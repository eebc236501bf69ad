"""A task's state. It comes from the task's events alone, so any replica can take over at any point."""

from collections import Counter
from dataclasses import dataclass, field
from uuid import UUID

from msgspec.structs import replace

from proto import task_events as te
from proto.budgets import TaskHeld
from proto.events import Body
from proto.work import Usage
from services.agents import check
from services.agents.model.handover import after_edit
from services.agents.model.reply import History

UPDATE = "# Since this task began\n\nYou had to wait. What follows replaces the same sections of your brief."


def is_update(entry: object) -> bool:
    return isinstance(entry, te.TaskCorrected) and entry.text.startswith(UPDATE)


@dataclass
class TaskState:
    started: te.TaskStarted | None = None
    history: History = field(default_factory=list)  # as the model is shown it
    shortened: dict[int, int] = field(default_factory=dict)  # by result, the characters that it is shown
    counted: tuple[int, int] = (0, 0)  # the server's count of tokens, and how much of the history it covers
    open_calls: list[te.ToolCall] = field(default_factory=list)
    results: list[tuple[UUID, te.ToolReturned]] = field(default_factory=list)  # with the id of each event
    calls_made: Counter[str] = field(default_factory=Counter)
    question: te.QuestionAsked | None = None
    failure: te.ModelFailed | None = None
    failures: int = 0  # in a row
    failed_seconds: float = 0.0  # in those calls, which an outage gives back
    checks_passed: int = 0  # since the model last replied, or failed one
    timeouts: int = 0  # of whole requests, which are billed, since it last gave up a model
    no_credit_at: str = ""  # the model that said so, if that is the last that it has heard
    limited_at: str = ""  # the model that limited it even as the probe, if that is the last that it has heard
    passed_over: list[UUID] = field(default_factory=list)  # each limit after that, once another got through
    endpoint: str = ""  # the model that it is on
    given_up: set[str] = field(default_factory=set)  # the models that it has left for good
    fallbacks: int = 0  # Released: how many it left, by events that do not name them
    waited: bool = False  # for an outage, and it has got no further since
    waited_for: tuple[str, ...] = ()
    reserved: Usage | None = None  # by the model call in flight
    held: bool = False
    unanswered_intents: int = 0  # in a row: each was in flight when a holder died
    turns: int = 0
    bad_turns: set[int] = field(default_factory=set)
    last_mistake: str = ""
    usage: Usage = field(default_factory=Usage)
    seconds: float = 0.0  # spent in calls, so neither waiting nor downtime counts
    ended: bool = False
    transcribed: dict[str, te.Transcribed] = field(default_factory=dict)  # by the recording's hash
    unread: list[str] = field(default_factory=list)  # what he is to be told of files that were not read
    blind: set[str] = field(default_factory=set)  # the models whose provider has refused its pictures
    images: int = 0  # calls to the image endpoint that were paid for, or may have been

    @property
    def heard(self) -> list[str]:
        """The chairman's own spoken words."""
        return [each.text for each in self.transcribed.values() if each.text]

    @property
    def pictures(self) -> list[te.Picture]:
        """Those of the brief, and of the tool results that the model is still shown."""
        results = (entry for entry in self.history if isinstance(entry, te.ToolReturned))
        return [*(self.started.pictures if self.started else ()), *(p for r in results for p in r.pictures)]

    @property
    def returned(self) -> list[te.ToolReturned]:
        return [result for _, result in self.results]

    @property
    def has_reasoning(self) -> bool:
        return any(isinstance(entry, te.ModelReplied) and entry.raw for entry in self.history)

    def evolve(self, event_id: UUID, event: Body | None) -> None:  # noqa: C901
        self._count_intents(event)
        self.held = isinstance(event, TaskHeld | te.TaskWaiting)
        match event:
            case te.TaskStarted():
                self.started, self.waited = event, False
            case te.TaskWaiting():
                self._waiting(event)
            case te.TaskResumed() if self.reserved:
                self.usage, self.reserved = self.usage + self.reserved, None
            case te.ModelRequested():
                self.reserved = event.reserved
                self.images += event.image
            case te.ModelReplied(image=True) | te.ModelFailed(image=True):
                self.usage, self.reserved = self.usage + event.usage, None
                self.images -= not event.usage.tokens
            case te.ModelReplied(speech=True) | te.ModelFailed(speech=True):
                self.usage, self.reserved = self.usage + event.usage, None
            case te.Transcribed():
                self.transcribed[event.hash] = event
            case te.FilesUnread():
                self.unread += event.lines
            case te.ModelFailed(drops_pictures=True):
                self.usage, self.reserved = self.usage + event.usage, None
                self.blind.add(event.endpoint)
                self.history = [*map(after_edit, self.history)]
            case te.ModelReplied(check=True):
                self._checked(event)
            case te.ModelReplied():
                self._replied(event)
            case te.ModelFailed():
                self._count_limits(event_id, event)
                self._failed(event)
            case te.ResultsShortened():
                self._shorten(event.kept)
            case te.ToolReturned():
                self._returned(event_id, event)
            case te.TaskCorrected():
                if is_update(event) and self.history and is_update(self.history[-1]):
                    self.history.pop()  # or a long wait would fill the context with them
                self.history.append(event)
                self._mistake(event.mistake)
            case te.QuestionAsked():
                self.question = event
            case te.TaskCompleted() | te.TaskFailed():
                self.ended = True

    def _count_intents(self, event: Body | None) -> None:
        if isinstance(event, te.ModelRequested | te.ToolRequested):
            self.unanswered_intents += 1
        elif isinstance(event, TaskHeld) and self.open_calls:  # a budget stopped a tool, and no holder died
            self.unanswered_intents = 0
        elif isinstance(event, te.ModelReplied | te.ModelFailed) and event.image:
            self.unanswered_intents -= 1  # the tool's own is still open, and its time includes this
        elif isinstance(event, te.ModelReplied | te.ModelFailed | te.ToolReturned):
            self.unanswered_intents = 0
            self.seconds += event.seconds

    def _replied(self, event: te.ModelReplied) -> None:
        self.history.append(event)
        self.counted, self.reserved = (event.usage.tokens, len(self.history)), None
        self.open_calls = list(event.calls)
        self.turns += 1
        self.usage += event.usage
        self.endpoint, self.waited, self.checks_passed = event.endpoint, False, 0
        self.no_credit_at, self.waited_for = "", ()
        self.limited_at, self.passed_over = "", []
        self._forget_failures()

    def _checked(self, event: te.ModelReplied) -> None:
        self.usage, self.reserved = self.usage + event.usage, None
        self.endpoint, self.failure = event.endpoint, None
        self.checks_passed += 1

    def _waiting(self, event: te.TaskWaiting) -> None:
        self.waited_for += tuple({*event.subjects} - {*self.waited_for})
        self.seconds -= self.failed_seconds
        self.endpoint, self.waited = "", True
        self._forget_failures()

    def _forget_failures(self) -> None:
        self.failure, self.failures, self.failed_seconds = None, 0, 0.0

    def _count_limits(self, event_id: UUID, event: te.ModelFailed) -> None:
        """A task that only loses the race for a busy model gets through as the probe, so none count."""
        if event.fallback:
            self.limited_at, self.passed_over = "", []
        elif event.kind == "rate_limited" and event.probe:
            self.limited_at = event.endpoint
        elif event.kind == "rate_limited" and event.endpoint == self.limited_at:
            self.limited_at = ""
            self.passed_over.append(event_id)

    def _failed(self, event: te.ModelFailed) -> None:
        if self.failure and self.failure.endpoint != event.endpoint:
            self.failures = 0
        self.failure, self.failures, self.endpoint = event, self.failures + 1, event.endpoint
        self.failed_seconds += event.seconds
        self.no_credit_at = event.endpoint if event.kind == "out_of_credit" else ""
        timed_out = event.kind == "down" and event.usage.output_tokens > check.OUTPUT_TOKENS
        self.timeouts = 0 if event.fallback else self.timeouts + timed_out
        self.usage, self.reserved = self.usage + event.usage, None
        if event.outage:
            self.seconds -= self.failed_seconds
        if event.fallback and event.endpoint:
            self.given_up.add(event.endpoint)
        elif event.fallback:
            self.fallbacks += 1
        # A server that fails on this request and asks for a wait each time must not clear it of blame.
        if event.outage and event.kind == "down" and event.asked_wait:
            self.checks_passed += 1  # the one that will end the outage
        elif event.fallback or event.outage:
            self.checks_passed = 0
        if event.fallback or event.outage:
            self._forget_failures()
        # One model's reasoning means nothing to another, whose server would refuse it.
        if event.fallback or event.drops_reasoning:
            self.history = [replace(e, raw=[]) if isinstance(e, te.ModelReplied) else e for e in self.history]

    def _returned(self, event_id: UUID, event: te.ToolReturned) -> None:
        self.history.append(event)
        self.open_calls, self.question = self.open_calls[1:], None
        self.results.append((event_id, event))
        self.calls_made[event.call.name] += 1
        if event.mistake:
            self._mistake(event.error or "")

    def _shorten(self, kept: dict[int, int]) -> None:
        places = [place for place, entry in enumerate(self.history) if isinstance(entry, te.ToolReturned)]
        for number, characters in kept.items():
            self.history[places[number - 1]] = self.results[number - 1][1].shortened(number, characters)
        if any(isinstance(entry, te.ModelReplied) for entry in self.history[places[min(kept) - 1] :]):
            self.history = [*map(after_edit, self.history)]
        self.shortened |= kept
        if not all(kept.values()):
            self.counted = (0, 0)

    def _mistake(self, reason: str) -> None:
        if reason:
            self.bad_turns.add(self.turns)
            self.last_mistake = reason
