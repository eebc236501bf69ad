"""`kingclaw backup` and `kingclaw restore`."""

import asyncio
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, NamedTuple

import psycopg
import structlog
import typer

from kingclaw.channels.terminal import Terminal
from kingclaw.cli.backup_files import home_files, is_secret
from kingclaw.cli.command_scope import read_company
from kingclaw.cli.runtime import Json, monitoring
from kingclaw.errors import BadInput, KingClawError
from kingclaw.lib.files import write_file
from kingclaw.local.files import explained
from kingclaw.local.servers import bare_database
from kingclaw.platform import secrets_file
from kingclaw.platform.disk import DiskFull, room_at
from kingclaw.platform.log.backup import Backup, events_in, write_backup
from kingclaw.platform.log.clock import TOLERANCE
from kingclaw.platform.log.database import Database
from kingclaw.platform.log.problems import close_problem, open_problem, open_problems
from kingclaw.platform.log.store import EventLog, Forbidden
from kingclaw.platform.settings import Settings

if TYPE_CHECKING:
    from prometheus_client.core import Metric

NIGHTLY_HOUR = 4  # in the company's time zone, after the night's memory work
LOOK_SECONDS = 60.0
_NAME = "kingclaw-%Y%m%dT%H%M%SZ.zip"
_FAILED = "backup_failed"
_ROOM_TO_SPARE = 1.1  # times the mark at which work pauses

logger = structlog.get_logger()


class _Saved(NamedTuple):
    path: Path
    events: int
    left_out: list[str]


async def backup(
    folder: Annotated[Path, typer.Argument(help="Gets a file named after the time.")],
    keep: Annotated[int | None, typer.Option(min=1, help="Delete all but this many backups there.")] = None,
    nightly: Annotated[bool, typer.Option("--nightly", help="Stay, and make one each night.")] = False,
    json: Json = False,
) -> None:
    """Save the database and the company files. The company may be running."""
    settings = Settings()
    if nightly:
        await _every_night(settings, folder, keep)
        return
    path, events, left_out = await _back_up(settings, folder, keep)
    terminal = _terminal(settings, json, f"the backup is in {path}")
    terminal.line(terminal.words("backup.saved", path=path, events=f"{events:,}"))
    if left_out:
        terminal.notice("backup.left_out", names=", ".join(left_out))
    terminal.value({"file": str(path), "events": events, "files_left_out": left_out})


async def restore(file: Path, json: Json = False) -> None:
    """Fill a new home or database from a backup. A company file that exists is never changed."""
    settings = Settings()
    with Backup.open(file) as saved, bare_database(settings, "owner") as url:
        files = {name: content for name, content in saved.files().items() if not is_secret(name)}
        executable = {*filter(saved.is_executable, files)}
        flows = await saved.restore(url)
    left = []
    for name, content in files.items():
        path = settings.home / name
        with suppress(KingClawError, OSError):  # in a container, the home is read-only
            if not path.exists():
                write_file(path, content)
                if name in executable:
                    mode = path.stat().st_mode
                    path.chmod(mode | (mode & 0o444) >> 2)  # for whoever may read it
        if not path.is_file() or path.read_bytes() != content:
            left.append(name)

    terminal = _terminal(settings, json, "the database is restored")
    words, at, events = terminal.words, saved.manifest.at, saved.manifest.events
    terminal.line(words("backup.restored", time=terminal.time(at), events=f"{events:,}", flows=len(flows)))
    terminal.line(words("backup.since"), "yellow")
    if left:
        terminal.line(words("backup.files_left", names=", ".join(left)), "yellow")
    if not (settings.home / secrets_file.NAME).exists():
        terminal.notice("backup.needs_setup")
    terminal.value({"at": at, "events": events, "open_flows": flows, "files_not_restored": left})


def _terminal(settings: Settings, json: bool, done: str) -> Terminal:
    """Made last, so that a mistake in a company file neither stops the work nor hides that it is done."""
    try:
        return Terminal(read_company(settings), settings.command, json)
    except BadInput as error:
        raise BadInput(f"{done}, but {error}") from None


async def _back_up(settings: Settings, folder: Path, keep: int | None) -> _Saved:
    path = folder / datetime.now(UTC).strftime(_NAME)
    files = home_files(settings.home)
    with bare_database(settings, "backup") as url, _replacing(path, keep) as draft:
        check = partial(_require_room, folder) if _shares_the_disk(folder, settings) else None
        manifest = await write_backup(url, draft, files.contents, check, files.executable)
    return _Saved(path, manifest.events, files.left_out)


def _shares_the_disk(folder: Path, settings: Settings) -> bool:
    return not settings.database_url and folder.stat().st_dev == (settings.home / "data").stat().st_dev


def _require_room(folder: Path) -> None:
    """A backup must not be what fills Postgres's disk."""
    if (room := room_at(folder)).free < room.critical * _ROOM_TO_SPARE:
        raise DiskFull(
            f"a backup in {folder} would fill the company's disk; free some space, or use another disk"
        )


@contextmanager
def _replacing(path: Path, keep: int | None) -> Iterator[IO[bytes]]:
    """A backup gets its name once it is whole and on the disk, and only then are older ones deleted."""
    with explained(f"write a backup in {path.parent}"):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".draft-", delete=False) as draft:
            try:
                yield draft
                draft.flush()
                os.fsync(draft.fileno())
                Path(draft.name).replace(path)
            finally:
                Path(draft.name).unlink(missing_ok=True)
        for old in _newest_first(path)[keep:] if keep else []:
            old.unlink()


def _newest_first(new: Path) -> list[Path]:
    others = [path for path in reversed(_saved_in(new.parent).values()) if path != new]
    if (
        others and others[0].name > new.name
    ):  # a clock was wrong, so what they hold says more than their names
        others.sort(key=events_in, reverse=True)
    return [new, *others]


def _saved_in(folder: Path) -> dict[datetime, Path]:
    """Oldest first, by their names."""
    found = {}
    for path in sorted(folder.glob("kingclaw-*.zip")):
        with suppress(ValueError):
            found[datetime.strptime(path.name, _NAME).replace(tzinfo=UTC)] = path
    return found


def last_backup(folder: Path, now: datetime) -> datetime | None:
    """One that a wrong clock dated ahead must not stand for the nights until then."""
    return max((at for at in _saved_in(folder) if at <= now + timedelta(seconds=TOLERANCE)), default=None)


def is_due(last: datetime | None, now: datetime) -> bool:
    """`now` is in the company's zone. A night that was missed is made up at once."""
    tonight = now.replace(hour=NIGHTLY_HOUR, minute=0, second=0, microsecond=0)
    return last is None or last < (tonight if tonight <= now else tonight - timedelta(days=1))


async def _every_night(settings: Settings, folder: Path, keep: int | None) -> None:
    zone = read_company(settings).zone

    async def reading() -> list["Metric"]:
        from kingclaw.platform.monitor.gauges import gauge

        last = last_backup(folder, datetime.now(UTC))
        return [
            gauge(
                "backup_timestamp_seconds",
                "When the newest backup was made.",
                last.timestamp() if last else 0,
            )
        ]

    async with monitoring(settings, ["backup"]) as monitor:
        if monitor:
            monitor.not_serving, monitor.readings = None, [reading]
        print(f"ready: backing up to {folder} at {NIGHTLY_HOUR:02}:00 {zone}", flush=True)
        with suppress(asyncio.CancelledError):
            while True:
                now = datetime.now(zone)
                if is_due(last_backup(folder, now), now):
                    await _tonight(settings, folder, keep)
                await asyncio.sleep(LOOK_SECONDS)


async def _tonight(settings: Settings, folder: Path, keep: int | None) -> None:
    failure = None
    try:
        saved = await _back_up(settings, folder, keep)
        logger.info("backup_saved", file=str(saved.path), events=saved.events)
        if saved.left_out:
            logger.warning("backup_left_out", files=saved.left_out)
    except KingClawError as error:
        logger.error("backup_failed", error=str(error))
        failure = error
    # A deployment's backup login writes nothing. There, the alert on the newest backup's age tells of it.
    with suppress(KingClawError, psycopg.Error, Forbidden), bare_database(settings, "ceo") as url:
        async with Database.open(url, "ceo") as database:
            log = EventLog(database, _wake_nobody)
            if failure:
                await open_problem(log, _FAILED, str(folder), {"reason": failure})
            else:
                for each in await open_problems(log):  # also of a folder that was given up for this one
                    if each.problem.kind == _FAILED:
                        await close_problem(log, _FAILED, each.problem.subject)


async def _wake_nobody(_: Iterable[str]) -> None:
    """Readers sweep."""
