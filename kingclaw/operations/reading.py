"""Reading flows, tasks, approvals and events. Lists are newest first, and `limit` counts flows."""

from collections.abc import AsyncGenerator
from typing import get_args

import msgspec

from kingclaw.errors import BadInput, KingClawError, Unreadable, no_such, unknown
from kingclaw.platform.link import Link
from kingclaw.platform.loop import until_woken
from kingclaw.platform.text import scrub
from kingclaw.views.actions import in_trouble
from kingclaw.views.budgets import with_spend
from kingclaw.views.flows import list_flows, read_flow
from kingclaw.views.transcript import read_transcript
from proto import subjects
from proto.actions import UNDER_WAY
from proto.events import Event
from proto.flow_events import ActionEnded
from proto.ids import flow_of
from proto.views import Approval, Flow, FlowStatus, Task, Transcript


class Reading:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._log, self._bus = link

    async def flow(self, flow: str) -> Flow:
        return await self._with_spend(await self._flow(flow, "flow", flow))

    async def flows(self, *, status: FlowStatus | None = None, limit: int | None = 100) -> list[Flow]:
        if status is not None and status not in get_args(FlowStatus):
            raise BadInput(unknown("status", status, get_args(FlowStatus)))
        if limit is not None and not 0 <= limit < 2**63:
            raise BadInput(f"limit must be a count of flows or None, not {limit}")
        return await with_spend(self._log, await list_flows(self._log, status and [status], limit))

    async def task(self, task: str) -> Transcript:
        flow = await self._with_spend(await self._flow(flow_of(task), "task", task))
        try:
            return await read_transcript(self._log, task_in(flow, task))
        except (msgspec.DecodeError, LookupError) as error:
            raise Unreadable(f"the transcript of {task} is damaged: {flow.damage or error}") from None

    async def tasks(self, *, flow: str | None = None, limit: int | None = 100) -> list[Task]:
        flows = await self.flows(limit=limit) if flow is None else [await self.flow(flow)]
        return [task for view in flows for task in reversed(view.tasks)]

    async def approval(self, approval: str) -> Approval:
        return approval_in(await self._flow(flow_of(approval), "approval", approval), approval)

    async def approvals(self) -> list[Approval]:
        """Those that wait for the chairman."""
        flows = await list_flows(self._log, ["awaiting_approval", "escalated", "damaged"], None)
        return [approval for flow in flows for approval in flow.pending]

    async def unsettled(self) -> list[Approval]:
        """Those whose action failed or is unknown, and that he has neither retried nor dismissed."""
        names = (await in_trouble(self._log))[::-1]
        flows = [await self._flow(flow_of(name), "approval", name) for name in names]
        # A damaged event may speak of trouble that the flow's view knows nothing of.
        return [
            a
            for name, flow in zip(names, flows, strict=True)
            for a in flow.approvals
            if a.id == name and a.in_trouble
        ]

    async def position(self) -> int:
        """Of the newest event, so that all which happens from now on comes after it."""
        return await self._log.head()

    async def events(
        self, *, flow: str | None = None, after: int = 0, follow: bool = False
    ) -> AsyncGenerator[Event, None]:
        """Events past position `after`, oldest first. With `follow`, it goes on as new ones are written."""
        if flow is not None:
            await self.flow(flow)
        async with self._bus.wakes([subjects.ANY] if follow else []) as woken:
            while True:
                events, reached = await self._log.page(after, flow=flow)
                for event in events:
                    yield event
                if reached == after:
                    if not follow:
                        return
                    await until_woken(woken)
                after = reached

    # Waiting. Bound these with `asyncio.timeout`; that ends the wait, not the work.

    async def wait(self, flow: str) -> Flow:
        """Return when the flow has ended or needs the chairman."""
        # An id that is no flow's could be no subject either, and then `flow` says so.
        async with self._bus.wakes(
            [subjects.halted(flow)] if flow.isalnum() and len(flow) < 50 else []
        ) as woken:
            while (view := await self._flow(flow, "flow", flow)).status == "running":
                await until_woken(woken)
        return await self._with_spend(view)

    async def outcome(self, approval: str) -> Approval:
        """Return when the approval has no action under way. Raises Unreadable if damage holds it up."""
        async with self._bus.wakes([ActionEnded.TYPE]) as woken:
            while (view := await self.approval(approval)).action in UNDER_WAY:
                if view.action == "due":
                    await read_flow(self._log, view.flow)
                await until_woken(woken)
        return view

    async def answer(self, flow: str) -> str:
        """The reply to an `ask`, whole, however long."""
        view = await self.wait(flow)
        if view.result is not None and view.order == "send":
            return str(view.result.content["text"])
        cause = view.escalation.reason if view.escalation else view.damage or f"it is {view.status}"
        raise KingClawError(f"flow {view.id} has no answer: {cause}")

    async def _flow(self, flow: str, what: str, wanted: str) -> Flow:
        view = await read_flow(self._log, scrub(flow), even_if_damaged=True)
        if view is None:
            raise no_such(what, wanted)
        return view

    async def _with_spend(self, flow: Flow) -> Flow:
        return (await with_spend(self._log, [flow]))[0]


def task_in(flow: Flow, wanted: str) -> Task:
    for task in flow.tasks:
        if task.id == wanted:
            return task
    raise no_such("task", wanted)


def approval_in(flow: Flow, wanted: str) -> Approval:
    for approval in flow.approvals:
        if approval.id == wanted:
            return approval
    raise no_such("approval", wanted, f"; this flow has {flow.approvals[-1].id}" if flow.approvals else "")
