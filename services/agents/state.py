"""A task's state. It comes from the task's events alone, so any replica can take over at any point."""

from collections import Counter
from dataclasses import dataclass, field
from uuid import UUID

from msgspec.structs import replace

from proto import task_events as te
from proto.budgets import TaskHeld
from proto.events import Body
from proto.work import Usage
from services.agents.model.handover import after_edit
from services.agents.model.reply import History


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
    fallbacks: int = 0  # how many models have been given up
    reserved: Usage | None = None  # by the model call in flight
    held: bool = False
    unanswered_intents: int = 0  # in a row: each was in flight when a holder died
    turns: int = 0
    bad_turns: set[int] = field(default_factory=set)
    last_mistake: str = ""
    usage: Usage = field(default_factory=Usage)
    seconds: float = 0.0  # spent in calls, so neither waiting nor downtime counts
    ended: bool = False

    @property
    def returned(self) -> list[te.ToolReturned]:
        return [result for _, result in self.results]

    @property
    def has_reasoning(self) -> bool:
        return any(isinstance(entry, te.ModelReplied) and entry.raw for entry in self.history)

    def evolve(self, event_id: UUID, event: Body | None) -> None:  # noqa: C901
        self._count_intents(event)
        self.held = isinstance(event, TaskHeld)
        match event:
            case te.TaskStarted():
                self.started = event
            case te.TaskResumed() if self.reserved:
                self.usage, self.reserved = self.usage + self.reserved, None
            case te.ModelRequested():
                self.reserved = event.reserved
            case te.ModelReplied():
                self._replied(event)
            case te.ModelFailed():
                self._failed(event)
            case te.ResultsShortened():
                self._shorten(event.kept)
            case te.ToolReturned():
                self._returned(event_id, event)
            case te.TaskCorrected():
                self.history.append(event)
                self._mistake(event.mistake)
            case te.QuestionAsked():
                self.question = event
            case te.TaskCompleted() | te.TaskFailed():
                self.ended = True

    def _count_intents(self, event: Body | None) -> None:
        if isinstance(event, te.ModelRequested | te.ToolRequested):
            self.unanswered_intents += 1
        elif isinstance(event, te.ModelReplied | te.ModelFailed | te.ToolReturned):
            self.unanswered_intents = 0
            self.seconds += event.seconds

    def _replied(self, event: te.ModelReplied) -> None:
        self.history.append(event)
        self.counted, self.reserved = (event.usage.tokens, len(self.history)), None
        self.open_calls = list(event.calls)
        self.turns += 1
        self.failure, self.failures = None, 0
        self.usage += event.usage

    def _failed(self, event: te.ModelFailed) -> None:
        self.failure, self.failures = event, self.failures + 1
        self.usage, self.reserved = self.usage + event.usage, None
        if event.fallback:
            self.fallbacks, self.failures, self.failure = self.fallbacks + 1, 0, None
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
