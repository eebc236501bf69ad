"""A company run inside the test's own process, over real Postgres and NATS."""

import asyncio
import json
from contextlib import AsyncExitStack
from datetime import UTC, date, datetime

from kingclaw.cli.command_scope import read_company
from kingclaw.client import Client
from kingclaw.company.models import model_for
from kingclaw.teams.quant.market.sample import sample_csv
from services.agents.service import agents_service
from services.ceo.service import ceo_service
from services.memory.service import memory_service
from services.scheduler.service import scheduler_service

PRICES = b"\n".join(sample_csv(date(2024, 6, 28)).splitlines()[:301])
QUICK = {"retry_seconds": 0.01, "drain_seconds": 0.01}


class Office:
    def __init__(self, servers, link):
        self.servers = servers
        self.settings = servers.settings
        self.link = self.log, self.bus = link
        self.client = Client(link, settings=self.settings)
        self._running = {}
        self.services = {}
        self.now = None  # the scheduler's clock, if a test sets it
        self.configure()

    def configure(self, text="", **limits):
        """Write company.toml. Services read it when they start."""
        lines = [f"{name} = {value}" for name, value in (QUICK | limits).items()]
        self.write("company.toml", "\n".join([text, "[limits]", *lines]))

    def write(self, name, text):
        path = self.settings.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    @property
    def company(self):
        return read_company(self.settings)

    async def start(self, *names):
        """Start `ceo` and `agents`, or those named. `agents-2` is a second replica.

        `reviewer` and `others` are the two parts of `agents`.
        """
        company = self.company

        async def choose(role, _):
            return model_for(role, company, self.settings)

        services = {
            "ceo": lambda link: ceo_service(link, company, self.settings, rehearsal=False),
            "memory": lambda link: memory_service(link, company, self.settings),
            "scheduler": lambda link: scheduler_service(
                link, company, clock=lambda: self.now or datetime.now(UTC)
            ),
        }
        roles = {
            "agents": [*company.roles],
            "reviewer": ["reviewer"],
            "others": [role for role in company.roles if role != "reviewer"],
        }
        for name in names or ("ceo", "agents"):
            kind = name.partition("-")[0]
            stack = self._running[name] = AsyncExitStack()
            if kind in roles:
                service = agents_service(self.servers.connect, company, self.settings, roles[kind], choose)
            else:
                service = services[kind](await stack.enter_async_context(self.servers.connect(kind)))
            self.services[name] = await stack.enter_async_context(service)

    async def stop(self, *names):
        for name in names or [*self._running]:
            await self._running.pop(name).aclose()

    async def restart(self):
        names = [*self._running]
        await self.stop()
        await self.start(*names)

    async def start_quant(self, **params):
        data = await self.client.upload("prices.csv", PRICES)
        return await self.client.run("quant", params={"symbol": "2330.TW", **params}, files={"data": data})

    async def wait(self, flow):
        async with asyncio.timeout(60):
            return await self.client.wait(getattr(flow, "id", flow))

    async def quant(self, **params):
        """Run the quant order until it ends or needs the chairman."""
        return await self.wait(await self.start_quant(**params))

    async def events(self, event_type=None, flow=None):
        return [e async for e in self.client.events(flow=flow) if event_type in (None, e.type)]

    async def until(self, event_type, where=lambda event: True):
        """The first event of this type that fits, once it is in the log."""
        events = self.client.events(follow=True)
        try:
            async with asyncio.timeout(60):
                async for event in events:
                    if event.type == event_type and where(event):
                        return event
        finally:
            await events.aclose()

    async def spawn(self, role, task="Do your job.", **options):
        """Give a role a task, and wait until its flow ends or needs the chairman."""
        return await self.wait(await self.client.spawn(role, task, **options))

    async def prices(self):
        """The `files` of a flow that has a price file."""
        return {"data": await self.client.upload("prices.csv", PRICES)}

    async def bodies(self, event_type, flow=None):
        return [event.body for event in await self.events(event_type, getattr(flow, "id", flow))]

    async def raw_request(self, subject, payload):
        """A request as any NATS client would make it. Returns the JSON of the reply."""
        data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        return json.loads((await self.bus.connection.request(subject, data, timeout=60)).data)

    async def order(self, name, request="Do it.", **params):
        """Run the content or engineering order until it ends or needs the chairman."""
        return await self.wait(await self.client.run(name, params={"request": request, **params}))

    async def approve(self, flow):
        """Approve what the flow waits on, and wait until it ends or needs the chairman again."""
        await self.client.approve(flow.pending[-1].id)
        return await self.wait(flow)
