"""Wires the agents service: a worker for each login that its roles need, and a NATS service for each role."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager

import msgspec

from kingclaw.company.company import Company
from kingclaw.company.schema import CEO, REVIEWER
from kingclaw.errors import BadInput, Unavailable
from kingclaw.operations import Operations
from kingclaw.platform.bus import Endpoint
from kingclaw.platform.link import Link
from kingclaw.platform.log.database import User
from kingclaw.platform.settings import Settings
from kingclaw.platform.text import to_json
from kingclaw.views.staff import following_roles, refresh_roles
from proto import requests, subjects
from proto.ids import task_id
from services.agents.model.client import ModelClient
from services.agents.runner import ChooseModel, TaskDependencies
from services.agents.worker import Worker

_NEEDS_ITS_LOGIN = (
    "The reviewer needs a login of its own: run `kingclaw migrate` with DATABASE_PASSWORD_REVIEWER set, and "
    'put that login in KINGCLAW_DATABASE_URL here. See "The reviewer\'s login" in docs/operator/deploy.md'
)

Connect = Callable[[User], AbstractAsyncContextManager[Link]]


@asynccontextmanager
async def agents_service(
    connect: Connect,
    company: Company,
    settings: Settings,
    roles: Sequence[str],
    choose_model: ChooseModel,
    *,
    only_flow: str | None = None,
) -> AsyncIterator[Link]:
    """With `only_flow`, it works for one command: on that flow alone, unseen on NATS, with no drain.

    Whoever serves the CEO serves the hired roles, so any deployment in which he can hire has room for them.
    """
    client, draining = ModelClient(), asyncio.Event()
    drain_seconds = 0 if only_flow else company.limits.drain_seconds
    async with AsyncExitStack() as stack:
        stack.push_async_callback(client.close)
        roles = [role for role in roles if role not in company.staff.hired]
        claims = _claims(company.from_files, roles)
        links = {user: await stack.enter_async_context(_connected(connect, user)) for user in claims}
        first = next(iter(links.values()))
        await refresh_roles(first.log, company)
        services, served = await stack.enter_async_context(AsyncExitStack()), set[str]()

        async def serve(names: Iterable[str]) -> None:
            for role in [] if only_flow else [name for name in names if name not in served]:
                link = links["reviewer" if role == REVIEWER else "agents"]
                name, endpoints = subjects.agent_service(role), _endpoints(link, company, role)
                await services.enter_async_context(link.bus.serve(name, company.title_of(role), endpoints))
                served.add(role)

        await serve(roles)
        # Last in, so they drain first: a send whose model call is in flight still gets its answer.
        exits, workers = {user: AsyncExitStack() for user in claims}, dict[User, Worker]()
        stack.push_async_callback(_close_together, exits.values())
        for user, link in links.items():
            deps = TaskDependencies(link.log, link.bus, company, settings, choose_model, client, draining)
            workers[user] = Worker(deps, claims[user], only_flow)
            await exits[user].enter_async_context(workers[user].running(link.bus, drain_seconds))

        async def on_change() -> None:
            hired = company.staff.hired if CEO in roles else []
            if worker := workers.get("agents"):
                await worker.follow_roles(hired)
            await serve(role for role in hired if role in company.roles)

        await stack.enter_async_context(following_roles(first, company, on_change))
        stack.callback(draining.set)  # before anything else is awaited, so that no call begins after a stop
        yield first


def _claims(company: Company, roles: Sequence[str]) -> dict[User, list[str]]:
    """The roles whose tasks each user claims. Postgres gives reviews to one, and all else to the other."""
    claims: dict[User, list[str]] = {}
    if {*roles} != {REVIEWER}:
        claims["agents"] = [role for role in roles if role != REVIEWER]
    if REVIEWER in roles:
        claims["reviewer"] = [*company.roles]  # an order may have any role give a review
    # The task of a role that is switched off is claimed too, to fail it, or it would wait for ever.
    return {user: [*claimed, *company.absent_roles] for user, claimed in claims.items()}


@asynccontextmanager
async def _connected(connect: Connect, user: User) -> AsyncIterator[Link]:
    async with AsyncExitStack() as stack:
        try:
            link = await stack.enter_async_context(connect(user))
        except BadInput as error:
            if "kingclaw_reviewer" not in str(error):
                raise
            raise BadInput(f"{error}. {_NEEDS_ITS_LOGIN}") from None
        yield link


async def _close_together(workers: Iterable[AsyncExitStack]) -> None:
    """One after the other, they would take twice the time that a stop allows."""
    await asyncio.gather(*(worker.aclose() for worker in workers))


def _endpoints(link: Link, company: Company, role: str) -> list[Endpoint]:
    """Both hand the request to the CEO service, so that no work escapes its flow's gates and limits."""
    client = Operations(link)

    async def spawn(request: requests.AgentSpawn) -> requests.Accepted:
        handed = requests.Spawn(role=role, **msgspec.structs.asdict(request))
        return await link.bus.request(subjects.CEO_SPAWN, handed, requests.Accepted)

    async def send(request: requests.AgentSend) -> requests.Answer:
        handed = requests.Send(role=role, **msgspec.structs.asdict(request))
        flow = await client.flow((await link.bus.request(subjects.CEO_SEND, handed, requests.Accepted)).flow)
        try:
            text = await asyncio.wait_for(client.answer(flow.id), company.limits.task_seconds)
        except TimeoutError:
            raise Unavailable(f"{role} has not answered yet; the work goes on as flow {flow.id}") from None
        answer = requests.Answer(flow.id, task_id(flow.id, 1), text, flow.rehearsal)
        while len(to_json(answer).encode()) > link.bus.max_payload:
            answer = msgspec.structs.replace(
                answer, reply=answer.reply[: len(answer.reply) // 2], truncated=True
            )
        return answer

    return [
        Endpoint(subjects.agent_spawn(role), requests.AgentSpawn, spawn),
        Endpoint(subjects.agent_send(role), requests.AgentSend, send),
    ]
