"""What a team's code is given when the CEO service runs it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID, uuid5

from kingclaw.company.company import Company
from kingclaw.company.streams import TeamContext, TeamStream
from kingclaw.errors import Conflict, KingClawError, no_such
from kingclaw.platform.log.commands import change
from kingclaw.platform.log.store import EventLog
from kingclaw.platform.settings import Settings
from kingclaw.views.flows import read_flow
from proto import requests
from proto.events import Body, Event
from proto.ids import flow_id
from proto.plan import Unattended
from services.ceo.intake import Intake
from services.ceo.shell import Flows


@dataclass(frozen=True)
class TeamContexts:
    log: EventLog
    company: Company
    settings: Settings
    flows: Flows
    intake: Intake

    async def make(self, occasion: UUID, by: str) -> TeamContext:
        """`occasion` is the same whenever the same thing is handled again, and names its changes."""
        [(now,)] = await self.log.database.query("SELECT now()")
        return _Context(self.log, self.company, self.settings, now, by, occasion, self.flows, self.intake)


@dataclass
class _Context:
    log: EventLog
    company: Company
    settings: Settings
    now: datetime
    by: str
    _occasion: UUID
    _flows: Flows
    _intake: Intake
    _made: set[UUID] = field(default_factory=set)

    async def change(
        self, stream: TeamStream, decide: Callable[[list[Event]], Sequence[Body]], *, key: str = ""
    ) -> list[Body]:
        first_id = uuid5(self._occasion, f"{stream.stream}:{key}")
        if first_id in self._made:  # it would pass for a repeat, and be dropped
            raise KingClawError(f"a second change of {stream.stream} in one call needs a key of its own")
        appended: list[Body] = []

        async def read() -> list[Event]:
            events = await stream.read(self.log)
            appended[:] = [e.body for e in events if first_id in (e.id, e.cause) and e.body is not None]
            return events

        def checked(events: list[Event]) -> list[Body]:
            appended[:] = decide(events)
            for body in appended:
                if not body.TYPE.startswith(f"team.{stream.name}."):
                    raise KingClawError(f"{body.TYPE} is no event of {stream.stream}")
            return appended

        await change(self.log, stream.stream, checked, first_id=first_id, actor=self.by, read=read)
        if appended:
            self._made.add(first_id)
        return appended

    async def start(
        self,
        order: str,
        *,
        key: str,
        params: Mapping[str, str] | None = None,
        unattended: Unattended | None = None,
        source: str | None = None,
    ) -> str:
        if await read_flow(self.log, flow_id(key), even_if_damaged=True):
            return flow_id(key)
        request = requests.Run(
            order=order, key=key, params=dict(params or {}), unattended=unattended or Unattended()
        )
        trigger = await read_flow(self.log, source) if source else None
        if source and trigger is None:
            raise no_such("flow", source)
        await self._intake.run(request, trigger)
        return flow_id(key)

    async def withdraw(self, flow: str, reason: str) -> bool:
        view = await read_flow(self.log, flow, even_if_damaged=True)
        if view is None or not view.is_open:
            return False
        try:
            await self._flows.on_command(flow, requests.Cancel(id=flow, reason=reason, by=self.by))
        except Conflict:
            return False
        return True
