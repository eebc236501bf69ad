import pytest

from kingclaw.channels.memory import remember
from kingclaw.views.memory import read_entries
from proto import memory as m
from proto import subjects
from tests.channels.chat.conftest import chairman  # noqa: F401
from tests.support.model import call


class Memory:
    """The memory service, as the chairman and the roles use it."""

    def __init__(self, office, model):
        self._office = office
        self._model = model

    async def add(self, role, *texts, kind="memory", day=None, **options):
        changes = [m.Change(text, kind=kind, day=day) for text in texts]
        return [result.id for result in await remember(self._office.bus, role, changes, **options)]

    async def search(self, role, query, **options):
        request = m.Search(agent=role, query=query, **options)
        return (await self._office.bus.request(subjects.MEMORY_SEARCH, request, m.Found)).hits

    async def finds(self, role, query, **options):
        return [hit.text for hit in await self.search(role, query, **options)]

    async def texts(self, role, kind="memory"):
        await self.settled()
        return [
            e.text
            for e in await read_entries(self._office.log, role)
            if (e.kind, e.status) == (kind, "active")
        ]

    async def settled(self):
        await self._office.bus.request(subjects.MEMORY_BACKLOG, m.Backlog(), m.Roles)

    async def uses(self, role, tool, **arguments):
        """What the tool returns when the role's model calls it while answering a question."""
        self._model.script(role, call(tool, **arguments))
        await self._office.client.send(role, "Go on.")
        return self._model.by(role)[-1].results[-1]


@pytest.fixture
async def office(idle_office):
    await idle_office.start("memory", "ceo", "agents")
    return idle_office


@pytest.fixture
def memory(office, model):
    return Memory(office, model)
