"""The embedded Postgres: its cluster, logins and settings."""

import os
import pwd
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from kingclaw.errors import BadInput, Unavailable
from kingclaw.local.binaries import POSTGRES_MAJOR, postgres_bin
from kingclaw.local.commands import run
from kingclaw.local.files import scratch
from kingclaw.local.server import HOST, Server

_SETTINGS = {
    "listen_addresses": HOST,
    "unix_socket_directories": "",
    "timezone": "UTC",
    "max_connections": "200",
    "shared_buffers": "64MB",
    "max_wal_size": "256MB",
    "jit": "off",
    "log_checkpoints": "off",
    # These two save four idle processes.
    "io_method": "sync",
    "max_logical_replication_workers": "0",
}

# libpq fills in from PG* variables whatever a URL leaves out, and those are meant for other servers.
_URL_OPTIONS = (
    f"hostaddr={HOST}&sslmode=disable&gssencmode=disable&channel_binding=disable"
    "&options=&client_encoding=UTF8"
)


class Postgres(Server):
    title = "Postgres"
    # Each is the login role `kingclaw_<user>`. One added here is created at the next use of a home.
    users = ("owner", "ceo", "agents", "reviewer", "bridge", "web", "memory", "scheduler", "reader", "backup")
    ready_line = b"ready to accept connections"

    def url(self, user: str) -> str:
        return f"postgresql://kingclaw_{user}:{self.address(user)}/kingclaw?{_URL_OPTIONS}"

    def prepare(self, passwords: dict[str, str], lock: BinaryIO) -> None:
        if not self.store.exists():
            self._create_cluster(lock)
        self._check_version()
        _hand_over(self.store)
        self._remove_stale_pid_file()
        self._set_logins(passwords, lock)

    def command(self, port: int) -> list[str | Path]:
        settings = [f"--{name}={value}" for name, value in _SETTINGS.items()]
        return [postgres_bin() / "postgres", f"--port={port}", *settings]

    def process_options(self) -> dict[str, Any]:
        return _options_for(self.store)

    def _create_cluster(self, lock: BinaryIO) -> None:
        initdb = postgres_bin() / "initdb"
        with scratch(self.folder) as work:
            cluster = work / "cluster"
            cluster.mkdir()
            _hand_over(cluster)
            access = ["--username=kingclaw_owner", "--auth-local=reject", "--auth-host=scram-sha-256"]
            text = ["--encoding=UTF8", "--locale=C", "--locale-provider=builtin", "--builtin-locale=C.UTF-8"]
            _run_in(cluster, [initdb, *access, *text], lock)
            _run_sql(cluster, ["CREATE DATABASE kingclaw"], lock)
            cluster.rename(self.store)

    def _check_version(self) -> None:
        version = (self.store / "PG_VERSION").read_text().strip()
        if version != POSTGRES_MAJOR:
            raise BadInput(
                f"{self.store} holds data of Postgres {version}, and the embedded server is Postgres "
                f"{POSTGRES_MAJOR}. Convert it with pg_upgrade, or use another home."
            )

    def _remove_stale_pid_file(self) -> None:
        # Postgres refuses to start if a live process has the pid in this file, as can happen after a
        # reboot. We know that the server we started has ended; any other is for Postgres to judge.
        file = self.store / "postmaster.pid"
        with suppress(FileNotFoundError):
            if file.read_bytes().partition(b"\n")[0] in (b"", str(self.recorded_pid()).encode()):
                file.unlink()

    def _set_logins(self, passwords: dict[str, str], lock: BinaryIO) -> None:
        # The passwords are 128 random bits. Stretching them would only triple the time of each connection.
        statements = ["SET scram_iterations = 1"]
        for user, password in passwords.items():
            role = f"kingclaw_{user}"
            statements += [
                f"DO $$ BEGIN IF to_regrole('{role}') IS NULL THEN CREATE ROLE {role}; END IF; END $$",
                f"ALTER ROLE {role} LOGIN PASSWORD '{password}'",
            ]
        _run_sql(self.store, statements, lock)


def _run_sql(cluster: Path, statements: list[str], lock: BinaryIO) -> None:
    """Run statements in single-user mode, which needs no password: lost ones can always be replaced."""
    # A failing statement must not be echoed, since it may hold a password.
    settings = ["--exit_on_error=on", "--log_min_error_statement=panic"]
    command: list[str | Path] = [postgres_bin() / "postgres", "--single", *settings, "postgres"]
    _run_in(cluster, command, lock, stdin="\n".join(statements))


def _run_in(cluster: Path, command: list[str | Path], lock: BinaryIO, stdin: str = "") -> None:
    try:
        run(command, lock=lock, failure="Postgres did not start", stdin=stdin, **_options_for(cluster))
    except PermissionError as error:
        if not (account := _account()):
            raise
        raise Unavailable(
            f"Postgres refuses to run as root, and the user {account.pw_name} may not run {command[0]}. "
            "Set KINGCLAW_CACHE to a folder that every user can read."
        ) from error


def _account() -> pwd.struct_passwd | None:
    """Whom to run Postgres as, if we are root, which it refuses."""
    if os.geteuid() != 0:
        return None
    for name in ("nobody", "daemon"):
        with suppress(KeyError):
            return pwd.getpwnam(name)
    raise Unavailable("Postgres refuses to run as root, and there is no user `nobody` to run it as")


def _options_for(cluster: Path) -> dict[str, Any]:
    env = {"PGDATA": str(cluster), "PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC"}
    options: dict[str, Any] = {"cwd": cluster, "env": env}
    if account := _account():
        # That user may be unable to enter the folders above the cluster. A child changes folder before
        # it gives up root, and this path then leads there without passing through them.
        env["PGDATA"] = "/proc/self/cwd"
        options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
    return options


def _hand_over(cluster: Path) -> None:
    """Give the cluster the owner and mode that Postgres demands, which a copied home has lost."""
    cluster.chmod(0o700)
    if (account := _account()) and cluster.stat().st_uid != account.pw_uid:
        for path in [*cluster.rglob("*"), cluster]:
            os.lchown(path, account.pw_uid, account.pw_gid)
