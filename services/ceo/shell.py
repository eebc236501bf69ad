"""The I/O around the rules of a flow."""

from contextlib import suppress
from functools import reduce
from uuid import UUID, uuid4

from cachetools import TTLCache

from kingclaw.company.company import Company
from kingclaw.errors import Conflict, no_such
from kingclaw.platform.log.commands import chained, change
from kingclaw.platform.log.consumer import unpark_flow
from kingclaw.platform.log.request_ids import request_id
from kingclaw.platform.log.store import EventLog, VersionConflict
from kingclaw.views.damage import damaged, refusal
from kingclaw.views.fold import EVERY_TYPE, fold
from proto import flow_events as fe
from proto import requests
from proto import task_events as te
from proto.events import Body, Event, types
from proto.ids import flow_stream
from proto.views import Flow
from services.ceo.actions import Report
from services.ceo.damage import decide_damaged
from services.ceo.decide import Input, decide, start
from services.ceo.erasure import after_erasure
from services.ceo.state import FlowState, begin, evolve
from services.ceo.steering import Steering

OUTCOMES = types(te.TaskCompleted, te.TaskFailed)
_KEPT_FLOWS, _KEPT_SECONDS = 1000, 60


class Flows:
    def __init__(self, log: EventLog, company: Company) -> None:
        self._log = log
        self._company = company
        # Each flow's version and state, as this process last left them.
        self._known: TTLCache[str, tuple[int, FlowState]] = TTLCache(_KEPT_FLOWS, _KEPT_SECONDS)
        # Each flow's view, with the position of the last event that `check` has added.
        self._checked: TTLCache[str, tuple[int, Flow]] = TTLCache(_KEPT_FLOWS, _KEPT_SECONDS)

    async def start(self, started: fe.FlowStarted, first_id: UUID) -> None:
        flow, events = started.flow, chained(start(started), first_id)
        try:
            await self._log.append(
                flow_stream(flow), 0, events, actor="ceo", flow=flow, rehearsal=started.rehearsal
            )
        except VersionConflict:
            raise Conflict(f"that key has already started a different request, as flow {flow}") from None

    async def check(self, event: Event) -> None:
        """Raises Unreadable if the flow is damaged. It is given every event, so it seldom reads the log.

        The stream is then parked, which tells the chairman and holds the flow's tasks.
        """
        flow = event.flow or ""
        position, view = self._checked.pop(flow, (0, None))
        follows_on = position < event.position if view else event.version == 1
        view = fold([event], view) if follows_on else None
        if view is None or view.damage:
            events = await self._log.flow(flow, EVERY_TYPE)
            view = fold(earlier for earlier in events if earlier.position <= event.position)
        if view and view.damage:
            self._known.pop(flow, None)
            raise refusal(view)
        if view and view.is_open:
            self._checked[flow] = event.position, view

    async def on_outcome(self, event: Event) -> None:
        """Most outcomes move a flow on from where this process left it, and then nothing need be read.

        That state may lack what tasks have written since. But each outcome comes here, in order, and one that
        seems to change nothing is decided again from the log, as is one that another writer has overtaken.
        """
        flow, outcome = event.flow, event.body
        assert flow is not None and isinstance(outcome, te.TaskCompleted | te.TaskFailed)
        if known := self._known.pop(flow, None):
            version, state = known[0], evolve(known[1], outcome)
            with suppress(VersionConflict):
                if bodies := decide(state, outcome):
                    events = chained(bodies, uuid4(), event.id)
                    await self._log.append(flow_stream(flow), version, events, actor="ceo", flow=flow)
                    self._remember(version, state, bodies)
                    return
        await self._handle(flow, outcome, uuid4(), event.id, "ceo")

    async def on_command(self, flow: str, command: requests.Command, message: Input | None = None) -> None:
        """`message` is what the command comes down to, if not itself."""
        await self._handle(flow, message or command, request_id(command), None, command.by)

    async def on_action(self, flow: str, message: Report) -> list[Body]:
        """The events that were committed."""
        return await self._handle(flow, message, uuid4(), None, "ceo")

    async def state(self, flow: str) -> FlowState:
        """Raises Unreadable if the flow is damaged."""
        if isinstance(state := _state(flow, await self._read(flow)), Flow):
            raise refusal(state)
        return state

    async def _read(self, flow: str) -> list[Event]:
        return await self._log.flow(flow, EVERY_TYPE, stream=flow_stream(flow))

    async def _handle(
        self, flow: str, message: Input, first_id: UUID, cause: UUID | None, actor: str
    ) -> list[Body]:
        state: FlowState | Flow | None = None
        version, decided = 0, list[Body]()

        def decide_on(events: list[Event]) -> list[Body]:
            nonlocal version, state, decided
            version, state = sum(event.stream == flow_stream(flow) for event in events), _state(flow, events)
            decided = decide_damaged(state, message) if isinstance(state, Flow) else decide(state, message)
            if isinstance(state, FlowState) and isinstance(
                message, requests.Revise | requests.Resume | Steering
            ):
                self._require_roles(state, decided)
            return decided

        await change(
            self._log,
            flow_stream(flow),
            decide_on,
            first_id=first_id,
            actor=actor,
            flow=flow,
            cause=cause,
            read=lambda: self._read(flow),
        )
        if isinstance(state, Flow):
            if isinstance(message, requests.Cancel | requests.Reject):
                await unpark_flow(self._log, flow)
        elif state and isinstance(message, te.TaskCompleted | te.TaskFailed):  # commands may race outcomes
            self._remember(version, state, decided)
        return decided

    def _require_roles(self, state: FlowState, decided: list[Body]) -> None:
        """Sending work back to a role that is not there would only cost him the packet."""
        company = self._company
        again = (name for event in decided if isinstance(event, fe.StepsReset) for name in event.steps)
        for step in map(state.plan.step, again):
            if step.kind != "approve" and step.role not in company.roles:
                raise Conflict(f"{company.unknown('role', step.role, company.roles)}; nothing was changed")

    def _remember(self, version: int, state: FlowState, news: list[Body]) -> None:
        if not (state := reduce(evolve, news, state)).ended:
            self._known[state.id] = version + len(news), state


def consequences_of_erasure(flow: str, events: list[Event], packets: set[str]) -> list[Body]:
    """The owner appends them in the erasure's commit. A damaged flow's packet cannot be approved anyway."""
    state = _state(flow, events) if any(event.stream == flow_stream(flow) for event in events) else None
    return after_erasure(state, packets) if isinstance(state, FlowState) else []


def _state(flow: str, events: list[Event]) -> FlowState | Flow:
    """Of a damaged flow there is only the view."""
    if (view := fold(events)) is None:
        raise no_such("flow", flow)
    if view.damage:
        return view
    state = begin(next(event.body for event in events if isinstance(event.body, fe.FlowStarted)))
    for event in events:
        try:
            state = evolve(state, event.body)
        except LookupError as error:  # the state knows a little that the view does not
            return damaged(view, event, error)
    return state
