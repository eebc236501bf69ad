import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from tests.compat import driving
from tests.compat.release import RELEASES, query


@pytest.fixture(scope="session", params=RELEASES, ids=lambda release: release.name)
def release(request):
    return request.param


@pytest.fixture(scope="session")
def template(stack, release):
    """The name of the release's database. No later code has touched it, so each copy must be upgraded."""
    name, owner = f"release_{release.name}", stack.database_url("owner")
    query(owner, f"DROP DATABASE IF EXISTS {name}")
    query(owner, f"CREATE DATABASE {name} TEMPLATE template0")
    release.load(make_conninfo(owner, dbname=name))
    return name


@pytest.fixture
def replace_database(stack, database_url):
    """Put a copy of another database in the place of the test's own."""

    def replace(template):
        name, owner = conninfo_to_dict(database_url)["dbname"], stack.database_url("owner")
        query(owner, f"DROP DATABASE {name} WITH (FORCE)")
        query(owner, f"CREATE DATABASE {name} TEMPLATE {template}")

    return replace


@pytest.fixture
async def hook(environ):
    async with driving.webhook(environ) as receiver:
        yield receiver


@pytest.fixture
def upgraded(kingclaw, hook, release, template, replace_database):
    """The command, on the home and the database that the release left."""
    replace_database(template)
    release.unpack("home", kingclaw.environ["KINGCLAW_HOME"])
    return kingclaw


@pytest.fixture
async def restored(kingclaw, hook, release, replace_database):
    """The command, on a new home and database that were filled from the release's backup."""
    replace_database("template0")
    kingclaw.restored = await kingclaw.json("restore", release.backup)
    return kingclaw
