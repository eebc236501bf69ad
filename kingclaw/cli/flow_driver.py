"""Where a command takes its request: to the company that is up, or else to services of its own."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass

from kingclaw.cli import wiring
from kingclaw.cli.command_scope import CommandScope, problems_of
from kingclaw.cli.progress import follow
from kingclaw.client import Client
from kingclaw.company.models import is_rehearsal
from kingclaw.errors import BadInput
from proto.views import Flow


@dataclass(frozen=True)
class FlowDriver:
    scope: CommandScope
    client: Client
    resident: bool  # a company is up, and does the work

    def check_models(self, flow: Flow | None = None) -> None:
        """Before a request that will need a model, for a new flow or for this one."""
        company, settings = self.scope.company, self.scope.settings
        for problem in problems_of(company):
            self.scope.terminal.warn(problem)
        for step in flow.steps if flow and not self.resident else []:
            if step.kind != "approve" and step.status != "completed" and step.role not in company.roles:
                why = company.unavailable.get(("role", step.role), "its files are gone")
                raise BadInput(
                    f"the flow needs the role {step.role}, and {why}; restore it, or cancel the flow"
                )
        if not self.resident and not (flow.rehearsal if flow else is_rehearsal(company, settings)):
            try:
                wiring.check_models(company, settings, [*company.roles])
            except BadInput as error:
                raise BadInput(
                    f"{error}. `{settings.command} setup` asks for the model and its key"
                ) from None

    async def see_through(self, flow: Flow, *, after: int = 0, quiet: bool = False) -> Flow:
        """Show the flow's events past `after` until it ends or needs the chairman."""
        scope = self.scope
        if flow.rehearsal and self.resident and not after and not is_rehearsal(scope.company, scope.settings):
            scope.terminal.notice("terminal.up_rehearses")
        working = (
            wiring.agents(scope.servers, scope.company, [*scope.company.roles], only_flow=flow.id)
            if flow.status == "running" and not self.resident
            else nullcontext()
        )
        try:
            async with working:
                return await follow(scope, flow.id, after, watch_company=self.resident, quiet=quiet)
        except BaseException:
            scope.terminal.left_running(flow)
            raise

    async def carry_on(self, flow: str, after: int, *, detach: bool = False) -> Flow:
        """After a decision. A company that is up goes on by itself; without one, this command must."""
        view = await self.client.flow(flow)
        if view.status == "running" and not (detach or self.resident):
            return await self.see_through(view, after=after)
        self.leave(view)
        return view

    def leave(self, flow: Flow) -> None:
        if flow.status == "running" and not self.resident:
            self.scope.terminal.notice("terminal.not_up")


@asynccontextmanager
async def flow_driver(scope: CommandScope) -> AsyncIterator[FlowDriver]:
    if await scope.company_is_up():
        yield FlowDriver(scope, scope.client, resident=True)
    else:
        memory = wiring.memory_unless_up(scope.servers, scope.company, scope.link)
        async with (
            wiring.ceo(scope.servers, scope.company, private=True, recorder=memory),
            wiring.scheduler_unless_up(scope.servers, scope.company, scope.link),
        ):
            yield FlowDriver(scope, scope.client, resident=False)
