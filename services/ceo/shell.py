"""The I/O around the rules: read a flow, decide, append, and start over if another writer came first."""

from uuid import NAMESPACE_OID, UUID, uuid4, uuid5

import msgspec

from kingclaw.errors import Conflict
from kingclaw.log.store import EventLog, NewEvent, VersionConflict
from proto import flow_events as fe
from proto import requests
from proto import task_events as te
from proto.events import Body, Event, types
from proto.ids import flow_stream
from services.ceo.decide import Input, decide, start
from services.ceo.state import begin, evolve

OUTCOMES = types(te.TaskCompleted, te.TaskFailed)


def request_id(request: requests.Request) -> UUID:
    """The id of a request's first event. A repeat with the same key finds that event, and stops."""
    if request.key is None:
        return uuid4()
    content = msgspec.json.encode(request, order="sorted").decode()
    return uuid5(NAMESPACE_OID, f"{type(request).__name__}:{content}")


class Flows:
    def __init__(self, log: EventLog) -> None:
        self._log = log

    async def start(self, started: fe.FlowStarted, first_id: UUID) -> None:
        try:
            await self._append(started.flow, 0, start(started), first_id, None, "ceo", started.rehearsal)
        except VersionConflict:
            raise Conflict(
                f"that key has already started a different request, as flow {started.flow}"
            ) from None

    async def on_outcome(self, event: Event) -> None:
        assert event.flow is not None and isinstance(event.body, te.TaskCompleted | te.TaskFailed)
        await self._handle(event.flow, event.body, uuid4(), event.id, "ceo")

    async def on_command(self, flow: str, command: requests.Command) -> None:
        await self._handle(flow, command, request_id(command), None, command.by)

    async def _handle(self, flow: str, given: Input, first_id: UUID, cause: UUID | None, actor: str) -> None:
        stream = flow_stream(flow)
        while True:
            events = await self._log.flow(flow, OUTCOMES, stream=stream)
            assert isinstance(events[0].body, fe.FlowStarted)
            if any(event.id == first_id for event in events):
                return
            state = begin(events[0].body)
            for event in events:
                state = evolve(state, event.body)
            version = max(event.version for event in events if event.stream == stream)
            try:
                if decided := decide(state, given):
                    await self._append(flow, version, decided, first_id, cause, actor, state.rehearsal)
                return
            except VersionConflict:
                continue

    async def _append(
        self,
        flow: str,
        version: int,
        bodies: list[Body],
        first_id: UUID,
        cause: UUID | None,
        actor: str,
        rehearsal: bool,
    ) -> None:
        events = [
            NewEvent(bodies[0], first_id, cause),
            *(NewEvent(b, cause=cause or first_id) for b in bodies[1:]),
        ]
        await self._log.append(
            flow_stream(flow), version, events, actor=actor, flow=flow, rehearsal=rehearsal
        )
