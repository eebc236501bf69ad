"""Backups: a zip of every table at one instant, and of the company files.

Tables are in COPY's text form, so no client program has to match the server's version, and a backup moves
between embedded and outside servers.
"""

import stat
import zipfile
import zlib
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import IO

import msgspec
import psycopg
from psycopg import sql

from kingclaw.errors import BadInput, Conflict, Unavailable
from kingclaw.platform.log import migrate
from kingclaw.platform.log.database import Connection, connect, first_line, is_outage, rows_of
from kingclaw.platform.log.store import NewEvent, append_item
from kingclaw.platform.text import to_json
from proto.flow_events import FlowEnded, FlowRestored, FlowStarted
from proto.ids import flow_stream

_MANIFEST, _FILES = "backup.json", "company/"
# These change no stored row, so an earlier backup loads into a database that has them already.
_ONLY_ADDITIONS = {
    "008_versions",
    "009_reviewer",
    "010_problems",
    "011_clock",
    "012_outages",
    "013_quiet_hours",
    "014_rules",
    "015_lost_calls",
    "016_facts",
    "017_archive",
    "018_teams",
    "019_team_archive",
    "020_late_replies",
    "021_console",
    "022_lists",
    "023_console_posts",
    "024_lately",
    "025_job_definitions",
    "026_attached",
}
# Only migrations fill these, so an earlier backup's rows must not replace the database's own.
_PART_OF_THE_SCHEMA = {"writers"}
_CHUNK = 2**20
_EXECUTABLE = stat.S_IXUSR << 16  # where a zip keeps a file's mode
# zipfile has no common error. A changed header reads as encryption, an unknown method or a bad offset.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, ValueError)
_TABLES = """
    SELECT relname::text, array_agg(attname::text ORDER BY attnum)
    FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
    WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' AND relname <> 'migrations'
      AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
    GROUP BY pg_class.oid, relname ORDER BY pg_class.oid"""
_IDENTITIES = """
    SELECT table_name::text, column_name::text FROM information_schema.columns
    WHERE table_schema = 'public' AND is_identity = 'YES'"""
_OPEN_FLOWS = """
    SELECT flow, max(version) FROM events WHERE starts_with(stream, 'flow-')
    GROUP BY flow HAVING bool_or(type = %s) AND NOT bool_or(type = %s)"""
# What the chairman wrote after the backup has been acted on. Hearing it again could approve twice.
_FORGET_DISCORD = "DELETE FROM discord_cursors; UPDATE discord_heard SET done = true"


class Manifest(msgspec.Struct):
    at: datetime
    events: int
    migrations: list[str]
    tables: dict[str, list[str]]


async def write_backup(
    url: str,
    target: IO[bytes],
    files: Mapping[str, bytes],
    check: Callable[[], None] | None = None,
    executable: Container[str] = (),
) -> Manifest:
    """Safe while the company runs. `files` are the company files, by their path in the home.

    `check` is called as the backup grows, and stops it by raising.
    """
    async with await connect(url) as connection:
        try:
            await connection.execute(
                "SET search_path = public; SET DateStyle = ISO; SET extra_float_digits = 1"
            )
            await connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            [(at, events)] = await rows_of(connection, "SELECT now(), coalesce(max(position), 0) FROM events")
            applied = [
                name for (name,) in await rows_of(connection, "SELECT name FROM migrations ORDER BY name")
            ]
            manifest = Manifest(at, events, applied, dict(await rows_of(connection, _TABLES)))
            with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
                archive.writestr(_MANIFEST, to_json(manifest))
                for name, content in files.items():
                    archive.writestr(_FILES + name, content)
                    if name in executable:
                        archive.getinfo(_FILES + name).external_attr |= _EXECUTABLE
                for table, columns in manifest.tables.items():
                    with archive.open(f"tables/{table}", "w", force_zip64=True) as member:
                        await _dump(connection, _copy(table, columns, "TO STDOUT"), member, check)
            return manifest
        except psycopg.errors.UndefinedTable:
            raise BadInput("this database holds no company, so there is nothing to back up") from None
        except psycopg.Error as error:
            advice = "" if is_outage(error) else "; it takes the login kingclaw_backup, or the owner's"
            raise Unavailable(f"cannot back up: {first_line(error)}{advice}") from None


async def _dump(
    connection: Connection, statement: sql.Composed, member: IO[bytes], check: Callable[[], None] | None
) -> None:
    unchecked = _CHUNK
    async with connection.cursor().copy(statement) as copy:
        async for row in copy:
            if check and unchecked >= _CHUNK:
                check()
                unchecked = 0
            unchecked += member.write(row)


def events_in(path: Path) -> int:
    """How far a backup reaches in the log, or -1 if it cannot be read."""
    with suppress(*_DAMAGE), zipfile.ZipFile(path) as archive:
        return msgspec.json.decode(archive.read(_MANIFEST), type=Manifest).events
    return -1


class Backup:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.manifest = msgspec.json.decode(archive.read(_MANIFEST), type=Manifest)
        ours = [path.stem for path in migrate.MIGRATIONS]
        if self.manifest.migrations != ours[: len(self.manifest.migrations)]:
            raise BadInput("the backup is from a newer release; upgrade KingClawArmy")

    @classmethod
    @contextmanager
    def open(cls, path: Path) -> Iterator["Backup"]:
        try:
            archive = zipfile.ZipFile(path)
        except OSError as error:
            raise BadInput(f"cannot read {path}: {error.strerror}") from None
        except _DAMAGE:
            raise BadInput(f"{path} is not a backup, or is cut short") from None
        try:
            with archive:
                if member := archive.testzip():  # a file with a damaged name would else be passed over
                    raise zipfile.BadZipFile(f"{member} fails its check")
                yield cls(archive)
        except _DAMAGE as error:
            raise BadInput(
                f"{path} is damaged or is not a backup, and nothing was restored: {error}"
            ) from None

    def files(self) -> dict[str, bytes]:
        # A backup that was unpacked and zipped again also lists its folders.
        members = (n for n in self._archive.namelist() if n.startswith(_FILES) and not n.endswith("/"))
        found = {member.removeprefix(_FILES): member for member in members}
        if any(PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts for name in found):
            raise BadInput("the backup names a file outside the home, so nothing was restored")
        return {name: self._archive.read(member) for name, member in found.items()}

    def is_executable(self, name: str) -> bool:
        return bool(self._archive.getinfo(_FILES + name).external_attr & _EXECUTABLE)

    async def restore(self, url: str) -> list[str]:
        """All or nothing, into a database with no events. Returns the open flows, each marked as restored."""
        schema = len(self.manifest.migrations)
        async with migrate.setting_up(url) as connection:
            applied = await migrate.take_turn(connection)
            async with connection.transaction():
                if {path.stem for path in migrate.MIGRATIONS[schema:applied]} - _ONLY_ADDITIONS:
                    raise Conflict(
                        "this database is set up for a later release than the backup; use a new one"
                    )
                await migrate.apply(connection, applied, schema)
                await connection.execute("SELECT pg_advisory_xact_lock(hashtext('kingclaw.append'))")
                if await rows_of(connection, "SELECT 1 FROM events LIMIT 1"):
                    raise Conflict("this company already has events; restore into a new home or database")
                for table, columns in self.manifest.tables.items():
                    if table not in _PART_OF_THE_SCHEMA:
                        await self._load(connection, table, columns)
                for table, column in await rows_of(connection, _IDENTITIES):
                    restart = sql.SQL("SELECT setval(pg_get_serial_sequence({}, {}), max({})) FROM {}")
                    await connection.execute(
                        restart.format(table, column, *map(sql.Identifier, (column, table)))
                    )
                await migrate.apply(connection, max(schema, applied), len(migrate.MIGRATIONS))
                await connection.execute(_FORGET_DISCORD)
                flows = await self._mark_open_flows(connection)
                await connection.execute("ANALYZE")
        return flows

    async def _load(self, connection: Connection, table: str, columns: list[str]) -> None:
        name = sql.Identifier(table)
        # An upload may have left a file, which cannot otherwise be deleted.
        await connection.execute(
            sql.SQL("ALTER TABLE {0} DISABLE TRIGGER USER; DELETE FROM {0}").format(name)
        )
        with self._archive.open(f"tables/{table}") as member:
            async with connection.cursor().copy(_copy(table, columns, "FROM STDIN")) as copy:
                while chunk := member.read(_CHUNK):
                    await copy.write(chunk)
        await connection.execute(sql.SQL("ALTER TABLE {} ENABLE TRIGGER USER").format(name))

    async def _mark_open_flows(self, connection: Connection) -> list[str]:
        cursor = await connection.execute(_OPEN_FLOWS, [FlowStarted.TYPE, FlowEnded.TYPE])
        versions: dict[str, int] = dict(await cursor.fetchall())
        body = FlowRestored(self.manifest.at)
        appends = [
            append_item(
                flow_stream(flow), version, [NewEvent(body)], flow=flow, actor="restore", rehearsal=False
            )
            for flow, version in versions.items()
        ]
        cursor = await connection.execute("SELECT outcome FROM append(%s::jsonb)", [to_json(appends)])
        if any(outcome != "ok" for (outcome,) in await cursor.fetchall()):
            raise BadInput("restoring takes the login that owns the database; nothing was restored")
        return [*versions]


def _copy(table: str, columns: list[str], direction: str) -> sql.Composed:
    names = sql.SQL(", ").join(map(sql.Identifier, columns))
    return sql.SQL("COPY {} ({}) {}").format(sql.Identifier(table), names, sql.SQL(direction))
