import pytest

from kingclaw.platform.log.database import Database
from tests.support.embeddings import FakeEmbeddings


@pytest.fixture
async def embeddings():
    async with FakeEmbeddings().serving() as embeddings:
        yield embeddings


@pytest.fixture
async def database(database_url):
    async with Database.open(database_url, "memory") as database:
        yield database
