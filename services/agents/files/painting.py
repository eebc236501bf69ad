"""Makes a task's images. Each call follows an intent, is booked like any, and counts towards a cap."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import NamedTuple

from kingclaw.company.company import Company
from kingclaw.company.images import ImageEndpoint, image_endpoint
from kingclaw.errors import BadInput
from kingclaw.platform.backoff import Backoff
from kingclaw.sdk import ToolContext
from proto import task_events as te
from proto.events import Body
from services.agents import context
from services.agents.model import images
from services.agents.model.client import ModelClient
from services.agents.model.errors import ModelError
from services.agents.state import TaskState

MAKE_IMAGE = "make_image"
_LONGEST_WAIT = 30.0
_LASTING = ("key", "quota", "not_served")  # another prompt would fare no better


class NotMade(NamedTuple):
    reason: str  # one of `NoImage`
    detail: str


def paints(company: Company, role: str) -> bool:
    # Released: a home may have a `make_image` of its own.
    has_it = MAKE_IMAGE in (*company.config.common_tools, *company.roles[role].tools)
    return has_it and MAKE_IMAGE in company.tools and bool(company.tools[MAKE_IMAGE].package)


def lack_of_endpoint(task: ToolContext) -> str:
    """Why no image can be made in this task, as one of `NoImage`. Empty if one can."""
    if task.flow.rehearsal:
        return "rehearsal"
    try:
        return "" if image_endpoint(task.company, task.settings) else "no_endpoint"
    except BadInput:
        return "misconfigured"


def why_no_image(state: TaskState, lack: str) -> str:
    """Empty if the task has made one."""
    results = [each.result for each in state.returned if each.call.name == MAKE_IMAGE and each.result]
    if any("image" in result for result in results):
        return ""
    return lack or (str(results[-1].get("no_image", "")) if results else "not_tried")


class Painter(NamedTuple):
    task: ToolContext
    state: TaskState
    client: ModelClient
    reserve: Callable[[te.ModelRequested], Awaitable[None]]  # commits the intent
    record: Callable[[Body], None]
    rest: Callable[[float], Awaitable[None]]

    @property
    def left(self) -> int:
        return max(self.task.company.config.images.per_task - self.state.images, 0)

    @property
    def most_seconds(self) -> float:
        """More than all of its tries can take, since a call that was cut off would be left unbooked."""
        limits = self.task.company.limits
        return limits.model_attempts * (limits.model_seconds + _LONGEST_WAIT) + limits.tool_seconds

    async def paint(self, order: images.Order) -> bytes | NotMade:
        if lack := lack_of_endpoint(self.task):
            return NotMade(lack, "this company has no image endpoint")
        if (earlier := why_no_image(self.state, "")) in _LASTING:
            return NotMade(earlier, "it was not asked again; do without")
        if not self.left:
            return NotMade("limit", "this task has used all of its images; work with those that you have")
        endpoint = image_endpoint(self.task.company, self.task.settings)
        assert endpoint is not None
        await self.client.connect(endpoint.model)
        limits, tries = self.task.company.limits, 1
        while isinstance(made := await self._call(endpoint, order), ModelError):
            if not made.retry or made.billed or tries == limits.model_attempts or not self.left:
                return NotMade(images.reason_of(made), made.reason)
            wait = made.wait or Backoff(limits.retry_seconds, _LONGEST_WAIT).after(tries)
            await self.rest(min(wait, _LONGEST_WAIT))
            tries += 1
        return made

    async def _call(self, endpoint: ImageEndpoint, order: images.Order) -> bytes | ModelError:
        model, seconds = endpoint.model, self.task.company.limits.model_seconds
        await self.reserve(te.ModelRequested(model.name, images.estimate(endpoint, order), image=True))
        began = time.monotonic()
        try:
            jpeg, usage = await images.make(self.client, endpoint, order, seconds)
        except ModelError as error:
            took, where = round(time.monotonic() - began, 3), model.label
            self.record(
                te.ModelFailed(
                    error.reason,
                    None,
                    error.usage,
                    took,
                    error.code,
                    kind=error.kind,
                    endpoint=where,
                    image=True,
                )
            )
            return error
        took = round(time.monotonic() - began, 3)
        self.record(te.ModelReplied("", (), "chat", [], usage, took, endpoint=model.label, image=True))
        return jpeg


@dataclass(frozen=True)
class PaintingContext(context.ToolContext):
    """What `make_image` is called with. No other tool can claim a budget."""

    painter: Painter | None = None
