"""`kingclaw backup` and `kingclaw restore`."""

import asyncio
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import structlog
import typer

from kingclaw.channels.terminal import Terminal
from kingclaw.cli.command_scope import read_company
from kingclaw.cli.runtime import Json, monitoring
from kingclaw.company.files import FOLDERS, MAX_FILE_BYTES
from kingclaw.errors import BadInput, KingClawError
from kingclaw.lib.files import read_file, write_file
from kingclaw.local.files import explained
from kingclaw.local.servers import bare_database
from kingclaw.platform.log.backup import Backup, write_backup
from kingclaw.platform.settings import Settings

if TYPE_CHECKING:
    from prometheus_client.core import Metric

NIGHTLY_HOUR = 4  # in the company's time zone, after the night's memory work
LOOK_SECONDS = 60.0
_NAME = "kingclaw-%Y%m%dT%H%M%SZ.zip"

logger = structlog.get_logger()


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
    path, events = await _back_up(settings, folder, keep)
    terminal = _terminal(settings, json, f"the backup is in {path}")
    terminal.line(terminal.words("backup.saved", path=path, events=f"{events:,}"))
    terminal.value({"file": str(path), "events": events})


async def restore(file: Path, json: Json = False) -> None:
    """Fill a new home or database from a backup. A company file that exists is never changed."""
    settings = Settings()
    with Backup.open(file) as saved, bare_database(settings, "owner") as url:
        files = saved.files()
        flows = await saved.restore(url)
    left = []
    for name, content in files.items():
        path = settings.home / name
        with suppress(KingClawError):  # in a container, the home is read-only
            if not path.exists():
                write_file(path, content)
        if not path.is_file() or path.read_bytes() != content:
            left.append(name)

    terminal = _terminal(settings, json, "the database is restored")
    words, at, events = terminal.words, saved.manifest.at, saved.manifest.events
    terminal.line(words("backup.restored", time=terminal.time(at), events=f"{events:,}", flows=len(flows)))
    terminal.line(words("backup.since"), "yellow")
    if left:
        terminal.line(words("backup.files_left", names=", ".join(left)), "yellow")
    terminal.value({"at": at, "events": events, "open_flows": flows, "files_not_restored": left})


def _terminal(settings: Settings, json: bool, done: str) -> Terminal:
    """Made last, so that a mistake in a company file neither stops the work nor hides that it is done."""
    try:
        return Terminal(read_company(settings), settings.command, json)
    except BadInput as error:
        raise BadInput(f"{done}, but {error}") from None


async def _back_up(settings: Settings, folder: Path, keep: int | None) -> tuple[Path, int]:
    path = folder / datetime.now(UTC).strftime(_NAME)
    with bare_database(settings, "backup") as url, _replacing(path, keep) as draft:
        manifest = await write_backup(url, draft, _company_files(settings.home))
    return path, manifest.events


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
        for old in [*_saved_in(path.parent).values()][:-keep] if keep else []:
            old.unlink()


def _company_files(home: Path) -> dict[str, bytes]:
    folders = [home, *(home / name for name in FOLDERS)]
    paths = [p for folder in folders for p in folder.glob("[!.]*") if p.suffix.lower() in (".toml", ".md")]
    paths += home.glob("tools/[!.]*.py")
    return {path.relative_to(home).as_posix(): read_file(path, MAX_FILE_BYTES) for path in sorted(paths)}


def _saved_in(folder: Path) -> dict[datetime, Path]:
    """Oldest first."""
    found = {}
    for path in sorted(folder.glob("kingclaw-*.zip")):
        with suppress(ValueError):
            found[datetime.strptime(path.name, _NAME).replace(tzinfo=UTC)] = path
    return found


def is_due(last: datetime | None, now: datetime) -> bool:
    """`now` is in the company's zone. A night that was missed is made up at once."""
    tonight = now.replace(hour=NIGHTLY_HOUR, minute=0, second=0, microsecond=0)
    return last is None or last < (tonight if tonight <= now else tonight - timedelta(days=1))


async def _every_night(settings: Settings, folder: Path, keep: int | None) -> None:
    zone = read_company(settings).zone

    def newest() -> datetime | None:
        return max(_saved_in(folder), default=None)

    async def reading() -> list["Metric"]:
        from kingclaw.platform.monitor.gauges import gauge

        last = newest()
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
                try:
                    if is_due(newest(), datetime.now(zone)):
                        path, events = await _back_up(settings, folder, keep)
                        logger.info("backup_saved", file=str(path), events=events)
                except KingClawError as error:
                    logger.error("backup_failed", error=str(error))
                await asyncio.sleep(LOOK_SECONDS)
