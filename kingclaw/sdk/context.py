"""What a tool may reach: the company, its log, and the flow that it works in."""

import asyncio
from dataclasses import dataclass, field

from kingclaw.company.company import Company
from kingclaw.errors import BadInput, unknown
from kingclaw.platform.bus import Bus
from kingclaw.platform.log.store import EventLog
from kingclaw.platform.settings import Settings
from proto.events import Body
from proto.flow_events import FlowStarted
from proto.plan import EARLIER, FileRef
from proto.task_events import Picture
from proto.work import Assignment


@dataclass(frozen=True)
class ToolContext:
    log: EventLog
    bus: Bus
    company: Company
    settings: Settings
    flow: FlowStarted
    assignment: Assignment
    call_number: int  # 1 for the task's first call of this tool
    key: str  # the same again if a crash repeats this call
    facts: list[Body] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)  # what the model is shown with the result
    timeout: asyncio.Timeout | None = None  # of the call that is running

    def allow(self, seconds: float) -> None:
        """More time than `tool_seconds` for this call, for work that has a limit of its own."""
        if self.timeout and (deadline := self.timeout.when()):
            self.timeout.reschedule(deadline + seconds)

    def file(self, name: str) -> FileRef:
        """By the name that it was attached under. Of two with one name, the later."""
        newest_first = sorted(self.flow.files.items(), key=lambda item: item[0].startswith(EARLIER))
        for _, file in newest_first:
            if file.name == name:
                return file
        raise BadInput(unknown("file", name, {file.name for file in self.flow.files.values()}))

    def record(self, fact: Body) -> None:
        """It is committed together with the tool's result."""
        self.facts.append(fact)
