"""Wires the agents service: a worker for some roles, and a NATS service for each of them."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

import msgspec

from kingclaw.client import Client
from kingclaw.company.company import Company
from kingclaw.errors import Unavailable
from kingclaw.platform.bus import Endpoint
from kingclaw.platform.link import Link
from kingclaw.platform.settings import Settings
from kingclaw.platform.text import to_json
from proto import requests, subjects
from proto.ids import task_id
from services.agents.model.client import ModelClient
from services.agents.runner import ChooseModel, TaskDependencies
from services.agents.worker import Worker


@asynccontextmanager
async def agents_service(
    link: Link,
    company: Company,
    settings: Settings,
    roles: Sequence[str],
    choose_model: ChooseModel,
    *,
    only_flow: str | None = None,
) -> AsyncIterator[None]:
    """With `only_flow`, it works for one command: on that flow alone, unseen on NATS, with no drain."""
    deps = TaskDependencies(
        link.log, link.bus, company, settings, choose_model, ModelClient(), asyncio.Event()
    )
    async with AsyncExitStack() as stack:
        stack.push_async_callback(deps.client.close)
        for role in [] if only_flow else roles:
            service = link.bus.serve(
                subjects.agent_service(role), company.title_of(role), _endpoints(link, company, role)
            )
            await stack.enter_async_context(service)
        # Last in, so it drains first: a send whose model call is in flight still gets its answer.
        drain_seconds = 0 if only_flow else company.limits.drain_seconds
        # The task of a role that is switched off is claimed too, to fail it, or it would wait for ever.
        worker = Worker(deps, [*roles, *company.absent_roles], only_flow)
        await stack.enter_async_context(worker.running(link.bus, drain_seconds))
        yield


def _endpoints(link: Link, company: Company, role: str) -> list[Endpoint]:
    """Both hand the request to the CEO service, so that no work escapes its flow's gates and limits."""
    client = Client(link)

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
