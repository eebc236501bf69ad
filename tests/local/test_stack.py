"""The embedded stack, on the real servers."""

import asyncio
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import nats
import psutil
import psycopg
import pytest

from kingclaw.errors import BadInput, Unavailable
from kingclaw.local import postgres, server
from kingclaw.local.files import is_locked
from kingclaw.local.postgres import Postgres
from kingclaw.local.stack import embedded

pytestmark = pytest.mark.slow

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
not_as_root = pytest.mark.skipif(os.geteuid() == 0, reason="root can write anywhere")

USER = """
import signal, sys
from pathlib import Path
from kingclaw.local.stack import embedded

signal.signal(signal.SIGINT, signal.default_int_handler)
with embedded(Path(sys.argv[1])):
    print("ready", flush=True)
    sys.stdin.read()
"""


@contextmanager
def other_user(home):
    """Another process that uses the home until its stdin closes."""
    pipe = subprocess.PIPE
    command = [sys.executable, "-c", USER, home]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True) as process:
        yield process


def until(condition):
    while not condition():
        time.sleep(0.002)


def running(home):
    return {file.parent.name for file in home.glob("data/*/server.pid") if is_locked(file)}


def pids(stack):
    return stack.postgres.recorded_pid(), stack.nats.recorded_pid()


def urls(stack):
    return stack.database_url("owner"), stack.nats_url("owner")


def is_gone(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def kill(*victims):
    for pid in victims:
        os.kill(pid, signal.SIGKILL)
    until(lambda: all(map(is_gone, victims)))


def sql(stack, statement, user="owner"):
    with psycopg.connect(stack.database_url(user), autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchone()[0] if cursor.description else None


def assert_serving(stack):
    async def ask_jetstream():
        async with await nats.connect(stack.nats_url("owner"), max_reconnect_attempts=1) as client:
            await client.jetstream().account_info()

    assert sql(stack, "SELECT 1") == 1
    asyncio.run(ask_jetstream())


@pytest.fixture(scope="module")
def used_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("used")
    with embedded(home) as stack:
        sql(stack, "CREATE TABLE notes AS SELECT '台積電' AS text")
    return home


@pytest.fixture
def fresh_home(tmp_path):
    home = tmp_path / "home"
    yield home
    left = running(home)
    for name in left:
        kill(int((home / "data" / name / "server.pid").read_text()))
    assert not left


@pytest.fixture
def home(used_home, fresh_home):
    """A copy of a home that has been used before, which is quicker than making a cluster."""
    shutil.copytree(used_home, fresh_home)
    for state in fresh_home.glob("data/*/state.json"):
        state.unlink()  # or parallel tests would share a port
    return fresh_home


def test_a_fresh_home_works_whatever_its_name_and_the_environment(tmp_path, monkeypatch):
    settings = {
        "LC_ALL": "zh_TW.Big5",
        "TZ": "Asia/Taipei",
        "PGDATA": "/nowhere",
        "PGPORT": "1",
        "PGUSER": "someone",
        "PGSSLMODE": "require",
        "PGCHANNELBINDING": "require",
        "PGCLIENTENCODING": "LATIN1",
        "PGOPTIONS": "-c default_transaction_read_only=on",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    tmp_path.chmod(0o700)
    home = Path("公司 'a' \"b\" $c", "long" * 50)
    umask = os.umask(0o077)
    try:
        with embedded(home) as stack:
            assert_serving(stack)
            sql(stack, "CREATE EXTENSION vector")
            assert sql(stack, "SELECT '[0,3]'::vector <-> '[4,0]'") == 5
            assert sql(stack, "SELECT upper('é台')") == "É台"
            assert sql(stack, "SHOW server_encoding") == "UTF8"
            assert sql(stack, "SHOW timezone") == "UTC"
            assert sql(stack, "SHOW fsync") == "on"
    finally:
        os.umask(umask)
    assert not running(home)
    assert [path.name for path in home.iterdir()] == ["data"]
    assert tmp_path.stat().st_mode & 0o777 == 0o700


def test_only_the_owner_has_powers_in_postgres(home):
    with embedded(home, nats=False) as stack:
        assert sql(stack, "SELECT datdba::regrole::text FROM pg_database WHERE datname = 'kingclaw'") == (
            "kingclaw_owner"
        )
        for user in ("ceo", "agents", "reader"):
            assert sql(stack, "SELECT current_user", user) == f"kingclaw_{user}"
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                sql(stack, "SELECT * FROM notes", user)
        with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
            psycopg.connect(stack.database_url("agents"), user="kingclaw_owner")


def test_servers_listen_on_loopback_and_keep_passwords_private(home):
    with embedded(home) as stack:
        assert sql(stack, "SHOW listen_addresses") == "127.0.0.1"
        assert sql(stack, "SHOW unix_socket_directories") == ""
        listeners = psutil.Process(stack.nats.recorded_pid()).net_connections()
        assert {listener.laddr.ip for listener in listeners} == {"127.0.0.1"}
        for url, pid in zip(urls(stack), pids(stack), strict=True):
            password = urlsplit(url).password
            assert password not in " ".join(psutil.Process(pid).cmdline())
            holders = [f for f in home.glob("data/*/*") if f.is_file() and password in f.read_text()]
            assert {file.stat().st_mode & 0o777 for file in holders} == {0o600}


def test_starts_only_what_is_asked_for(fresh_home):
    with embedded(fresh_home, postgres=False) as stack:
        stack.ensure()
        assert running(fresh_home) == {"nats"}
        with pytest.raises(Unavailable, match="Postgres has not been started"):
            stack.database_url("owner")
        with pytest.raises(BadInput, match="did you mean 'agents'"):
            stack.nats_url("agent")
    stack.ensure()
    assert not running(fresh_home)


def test_each_server_is_stopped_by_its_own_last_user(home):
    with other_user(home) as first:
        assert first.stdout.readline() == b"ready\n"
        with embedded(home, nats=False) as stack:
            # This returns only if the servers hold none of the first user's pipes.
            first.communicate()
            assert running(home) == {"postgres"}
            assert sql(stack, "SELECT text FROM notes") == "台積電"


def test_simultaneous_first_users_share_one_stack(fresh_home):
    with ThreadPoolExecutor(4) as pool:
        uses = [embedded(fresh_home) for _ in range(4)]
        stacks = list(pool.map(lambda use: use.__enter__(), uses))
        try:
            assert len({urls(stack) for stack in stacks}) == 1
            assert_serving(stacks[0])
        finally:
            list(pool.map(lambda use: use.__exit__(None, None, None), uses))


def test_adopts_servers_whose_user_was_killed(home):
    with other_user(home) as crashed:
        assert crashed.stdout.readline() == b"ready\n"
        os.killpg(crashed.pid, signal.SIGKILL)
    survivors = {int(file.read_text()) for file in home.glob("data/*/server.pid")}
    with embedded(home) as stack:
        assert set(pids(stack)) == survivors
        assert_serving(stack)


def test_ensure_restarts_dead_servers_at_the_same_address(home):
    with embedded(home) as stack:
        before = urls(stack), pids(stack)
        stack.ensure()
        assert (urls(stack), pids(stack)) == before
        sql(stack, "UPDATE notes SET text = 'committed'")
        kill(*pids(stack))
        stack.ensure()
        assert urls(stack) == before[0]
        assert sql(stack, "SELECT text FROM notes") == "committed"
        assert_serving(stack)


@pytest.mark.parametrize("taken_after_the_check", [False, True])
def test_moves_to_another_port_when_its_own_is_taken(home, monkeypatch, taken_after_the_check):
    with embedded(home, postgres=False) as stack:
        port = urlsplit(stack.nats_url("owner")).port
    if taken_after_the_check:
        answers, is_free = [True], server._is_free
        monkeypatch.setattr(server, "_is_free", lambda port: answers.pop() if answers else is_free(port))
    with socket.create_server(("127.0.0.1", port)), embedded(home, postgres=False) as stack:
        assert urlsplit(stack.nats_url("owner")).port != port


def test_a_reused_pid_is_neither_adopted_nor_signalled(home):
    with embedded(home) as stack:
        old = pids(stack)
        kill(*old)
        # Postgres only mistakes a process of its own user for itself.
        options = stack.postgres.process_options()
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE, **options) as bystander:
            until(lambda: not running(home))
            for file in [*home.glob("data/*/server.pid"), stack.postgres.store / "postmaster.pid"]:
                _, _, rest = file.read_text().partition("\n")
                file.write_text(f"{bystander.pid}\n{rest}")
            with embedded(home) as again:
                assert_serving(again)
            assert bystander.poll() is None


@pytest.mark.parametrize("signum", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("moment", ["scratch/cluster/global/pg_control", "server.log"])
def test_an_interrupted_start_does_not_break_the_next(fresh_home, signum, moment):
    with other_user(fresh_home) as user:
        until((fresh_home / "data/postgres" / moment).exists)
        user.send_signal(signum)
        user.wait()
    if signum == signal.SIGINT:
        assert not running(fresh_home)
    with embedded(fresh_home) as stack:
        assert_serving(stack)
    assert not (fresh_home / "data/postgres/scratch").exists()


def test_a_user_added_later_can_log_in(home, monkeypatch):
    with embedded(home, nats=False) as old:
        before = old.database_url("ceo")
        monkeypatch.setattr(Postgres, "users", (*Postgres.users, "bridge"))
        with embedded(home, nats=False) as new:
            assert sql(new, "SELECT current_user", "bridge") == "kingclaw_bridge"
            assert new.database_url("ceo") == before


def test_lost_passwords_are_replaced(home):
    (home / "data/postgres/state.json").write_text("{")
    with embedded(home, nats=False) as stack:
        assert sql(stack, "SELECT text FROM notes") == "台積電"


def test_a_frozen_server_is_killed(home, monkeypatch):
    monkeypatch.setattr(server, "_STOP_SECONDS", 1)
    with embedded(home, postgres=False) as stack:
        os.kill(stack.nats.recorded_pid(), signal.SIGSTOP)
    assert not running(home)


def test_deleting_the_home_leaves_no_server_behind(home):
    with embedded(home) as stack:
        started = pids(stack)
        shutil.rmtree(home)
        with pytest.raises(Unavailable, match="was deleted"):
            stack.ensure()
    until(lambda: all(map(is_gone, started)))
    assert not home.exists()


def test_a_failed_start_shows_the_log_and_stops_the_other_server(home):
    store = home / "data/nats/store"
    shutil.rmtree(store)
    store.touch()
    with pytest.raises(Unavailable, match=r"(?s)NATS did not start.*storage directory"), embedded(home):
        pass
    assert not running(home)


def test_a_bad_postgres_setting_is_named(home):
    (home / "data/postgres/store/postgresql.auto.conf").write_text("work_mem = lots\n")
    with pytest.raises(Unavailable, match=r"(?s)Postgres did not start.*work_mem"), embedded(home):
        pass


def test_refuses_data_of_another_postgres_version(home):
    (home / "data/postgres/store/PG_VERSION").write_text("15\n")
    with pytest.raises(BadInput, match=r"data of Postgres 15.*is Postgres 18"), embedded(home):
        pass


def test_refuses_a_home_that_is_a_file(fresh_home):
    fresh_home.touch()
    with pytest.raises(BadInput, match="a file is in the way"), embedded(fresh_home):
        pass


@not_as_root
def test_refuses_a_home_that_is_not_writable(fresh_home):
    fresh_home.mkdir(mode=0o500)
    with pytest.raises(BadInput, match="Permission denied"), embedded(fresh_home):
        pass


@as_root
def test_root_keeps_out_of_the_home_of_another_user(home):
    os.chown(home / "data", 12345, 12345)
    with pytest.raises(BadInput, match="belongs to another user"), embedded(home):
        pass


@as_root
def test_root_is_told_when_postgres_is_out_of_its_users_reach(home, tmp_path, monkeypatch):
    tmp_path.chmod(0o700)
    (tmp_path / "bin").symlink_to(postgres.postgres_bin())
    monkeypatch.setattr(postgres, "postgres_bin", lambda: tmp_path / "bin")
    with pytest.raises(Unavailable, match="Set KINGCLAW_CACHE"), embedded(home):
        pass
