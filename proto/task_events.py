"""The events of a task's stream. Only the agent that holds the task's lease writes them."""

from typing import Any, Literal

import msgspec

from proto.actions import ActionRequest
from proto.base import Record
from proto.events import Body
from proto.plan import FileRef
from proto.problems import Problem
from proto.work import Assignment, Usage

Api = Literal["responses", "chat", "anthropic"]
FailureCode = Literal[
    "model",
    "key",
    "quota",
    "context",
    "timeout",
    "invalid",
    "gave_up",
    "turns",
    "chain_cap",
    "tool",
    "internal",
]
FailureKind = Literal[
    "down",  # it cannot be reached, times out, or fails by itself
    "rate_limited",
    "out_of_credit",
    "refused",  # for good: the key, the model's name or this request would be refused again
    "garbled",  # it is up, but this one reply is of no use
]
READ_RESULT = "read_result"


class ToolCall(Record, frozen=True):
    id: str
    name: str
    arguments: str  # as the model wrote them, which may not be JSON


class Picture(Record, frozen=True):
    """A JPEG that a model is shown, scaled down and stored under its hash."""

    file: str
    label: str  # with which page or part of that file it is
    hash: str
    width: int
    height: int

    @property
    def tokens(self) -> int:
        """An estimate that is above what OpenAI and Anthropic document."""
        return 100 + self.width * self.height // 600

    def __str__(self) -> str:
        return f"[picture: {self.label}, {self.width}×{self.height}]"


class TaskStarted(Body, frozen=True):
    """What the model is told, as hashes of stored texts. A `call` has no model, so it has none."""

    TYPE = "task.started"
    task: str
    instructions: str | None = None
    tools: str | None = None
    brief: tuple[str, ...] = ()
    pictures: tuple[Picture, ...] = ()
    pictures_at: int = 0  # how many parts of the brief come before them


class Transcribed(Body, frozen=True):
    """What was heard in an attached recording. It comes before `task.started`."""

    TYPE = "task.transcribed"
    name: str
    hash: str
    text: str = ""  # of the chairman's own voice note
    material: str = ""  # of any other recording, which is never taken for his words


class FilesUnread(Body, frozen=True):
    """Why some files of his message could not be read, in his language. The turn's answer begins with it."""

    TYPE = "task.files_unread"
    lines: tuple[str, ...]


class TaskResumed(Body, frozen=True):
    """Its last holder was stopped in the middle of it."""

    TYPE = "task.resumed"


class TaskWaiting(Body, frozen=True):
    """It gives up its lease until the outage of one of these models, or of memory, is over."""

    TYPE = "task.waiting"
    subjects: tuple[str, ...]
    problem: Problem
    again: bool = False  # it has got no further since it last waited


class ModelRequested(Body, frozen=True):
    TYPE = "task.model_requested"
    model: str
    reserved: Usage = Usage()  # what the call is taken to have cost if its reply is lost
    image: bool = False  # it is to the image endpoint


class ModelReplied(Body, frozen=True):
    TYPE = "task.model_replied"
    text: str
    calls: tuple[ToolCall, ...]
    api: Api
    raw: list[dict[str, Any]]  # the provider's own items, echoed back with their reasoning
    usage: Usage
    seconds: float
    # Released: true where 0.1.0 left `text` empty, as that of the `task.completed` after it. Never set now.
    handed_in: bool = False
    endpoint: str = ""  # the model and its host. A released event has none
    check: bool = False  # it only shows that the model is up, and is no part of the task's conversation
    speech: bool = False  # it only books a transcription, and is no part of the conversation either
    image: bool = False  # the same, for an image


class ModelFailed(Body, frozen=True):
    TYPE = "task.model_failed"
    reason: str
    retry_in: float | None  # None when trying again cannot help
    usage: Usage
    seconds: float
    code: FailureCode = "model"
    fallback: str | None = None  # the model that the task goes on with
    kind: FailureKind | None = None  # a released event has none of these three
    asked_wait: float | None = None  # the seconds that the provider asked for
    endpoint: str = ""  # the model and its host
    drops_reasoning: bool = False  # the provider refused that of earlier replies, so it is no longer sent
    outage: bool = False  # no fault of this task's: all work keeps off the model until a probe gets through
    probe: bool = False  # it was the one call that was let through in an outage
    drops_pictures: bool = False  # the provider refused them, so this model is sent no more
    speech: bool = False  # it was a transcription
    image: bool = False  # it was to the image endpoint


class ToolRequested(Body, frozen=True):
    TYPE = "task.tool_requested"
    call: ToolCall


class ToolReturned(Body, frozen=True):
    TYPE = "task.tool_returned"
    call: ToolCall
    result: dict[str, Any] | None = None
    error: str | None = None
    mistake: bool = False  # the model broke a rule, as opposed to a tool that failed
    seconds: float = 0.0
    pictures: tuple[Picture, ...] = ()  # shown with the result

    @property
    def content(self) -> str:
        """The result as the model reads it."""
        return msgspec.json.encode(self.result if self.error is None else {"error": self.error}).decode()

    def page(self, number: int, offset: int, characters: int) -> dict[str, Any]:
        """Part of the content of a task's result with this number."""
        content, end = self.content, offset + characters
        more = {"next_offset": end, "more": f"call {READ_RESULT}"} if end < len(content) else {}
        return {"result": number, "characters": len(content), "text": content[offset:end], **more}

    def shortened(self, number: int, characters: int) -> "ToolReturned":
        pictures = self.pictures if characters else ()
        return ToolReturned(self.call, self.page(number, 0, characters), pictures=pictures)


class ResultsShortened(Body, frozen=True):
    """From here on, the model is shown only this many characters of the results with these numbers."""

    TYPE = "task.results_shortened"
    kept: dict[int, int]


class FileFetched(Body, frozen=True):
    """From here on the flow has this file, as if it had been started with it. The first of a key counts."""

    TYPE = "task.file_fetched"
    key: str
    file: FileRef


class FileKept(Body, frozen=True):
    """Fetched for later tool calls in the flow, but not among its files. The first of a key counts."""

    TYPE = "task.file_kept"
    key: str
    file: FileRef


class BlobsUsed(Body, frozen=True):
    """Stored files that a tool needs only while the flow works. `prune` takes them, like its attachments."""

    TYPE = "task.blobs_used"
    hashes: tuple[str, ...]


class Variant(Record, frozen=True):
    """A run that a check put on view. It is no trial until somebody picks from among them."""

    symbol: str
    fingerprint: str
    sharpe: float
    bars: int
    parameters: dict[str, float]


class StrategyTried(Body, frozen=True):
    """A check of a strategy records it again, with the last three fields."""

    TYPE = "task.strategy_tried"
    symbol: str
    fingerprint: str
    sharpe: float
    bars: int
    rule: str = ""  # the fingerprint, whatever the values of its parameters
    parameters: dict[str, float] = msgspec.field(default_factory=dict)
    shown: tuple[Variant, ...] = ()


class FactRecorded(Body, frozen=True):
    """What a team's tool keeps for good, in a form of its own. In a `topic`, the first of a `key` counts."""

    TYPE = "task.fact_recorded"
    topic: str
    key: str
    content: dict[str, Any]


class QuestionAsked(Body, frozen=True):
    """The task gives up its lease and waits until the question's own task ends.

    With an `action`, the question is its review, and the task waits on until `action.answered`.
    """

    TYPE = "task.asked"
    call: ToolCall
    assignment: Assignment
    action: ActionRequest | None = None


class TaskCorrected(Body, frozen=True):
    """The model's plain reply is not taken as it is, and it is told why."""

    TYPE = "task.corrected"
    text: str
    # The rule that it broke. Empty if it broke none, as when code doubts a figure.
    mistake: str = "it answered in prose instead of calling submit (does the server support tools?)"


class TaskCompleted(Body, frozen=True):
    TYPE = "task.completed"
    task: str
    type: str
    output: dict[str, Any]
    usage: Usage


class TaskFailed(Body, frozen=True):
    TYPE = "task.failed"
    task: str
    code: FailureCode
    reason: str
    usage: Usage
