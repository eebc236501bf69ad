import asyncio

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from kingclaw.errors import BadInput
from kingclaw.platform.log.migrate import MIGRATIONS, migrate
from tests.platform.log.writing import note, write


@pytest.fixture
def empty(owner):
    owner.execute("DROP SCHEMA console CASCADE")
    owner.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public; GRANT USAGE ON SCHEMA public TO PUBLIC")
    return owner


def tables(connection):
    return connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall()


async def test_processes_that_start_together_apply_each_migration_once(empty, database_url):
    await asyncio.gather(*(migrate(database_url) for _ in range(5)))
    applied = empty.execute("SELECT name FROM migrations ORDER BY name").fetchall()
    assert applied == [(path.stem,) for path in MIGRATIONS]


async def test_a_schema_named_after_the_login_does_not_capture_the_tables(empty, database_url, open_log):
    empty.execute("CREATE SCHEMA kingclaw_owner")
    await migrate(database_url)
    log = await open_log("ceo")
    await write(log, "f", note())
    assert await log.head() == 1


async def test_only_setting_up_needs_privileges(stack, empty, database_url):
    unprivileged = make_conninfo(stack.database_url("agents"), dbname=empty.info.dbname)
    with pytest.raises(BadInput, match="kingclaw migrate"):
        await migrate(unprivileged)
    await migrate(database_url)
    await migrate(unprivileged)


async def test_a_database_of_a_newer_release_is_refused(owner, database_url):
    owner.execute("INSERT INTO migrations (name) VALUES ('999_future')")
    with pytest.raises(BadInput, match="999_future, from a newer release"):
        await migrate(database_url)


@pytest.mark.parametrize(
    "theirs",
    [
        "CREATE TABLE events (id int)",
        "CREATE TABLE migrations (version int)",
        "CREATE TABLE migrations (name text)",
        "CREATE TABLE migrations AS SELECT 'CreateUsers' AS name",
        "CREATE FUNCTION append(jsonb) RETURNS int RETURN 1",
    ],
)
async def test_another_programs_database_is_refused_and_left_as_it_was(empty, database_url, theirs):
    empty.execute(theirs)
    before = tables(empty)
    with pytest.raises(BadInput, match="needs a database of its own"):
        await migrate(database_url)
    assert tables(empty) == before


async def test_a_read_only_database_is_refused_with_the_cause(empty, database_url):
    empty.execute(f"ALTER DATABASE {empty.info.dbname} SET default_transaction_read_only = on")
    with pytest.raises(BadInput, match="read-only"):
        await migrate(database_url)


async def test_a_database_that_cannot_hold_chinese_is_refused(stack):
    with psycopg.connect(stack.database_url("owner"), autocommit=True) as server:
        server.execute("CREATE DATABASE latin ENCODING 'LATIN1' LOCALE_PROVIDER libc TEMPLATE template0")
    with pytest.raises(BadInput, match=r"LATIN1.*UTF8"):
        await migrate(make_conninfo(stack.database_url("owner"), dbname="latin"))
