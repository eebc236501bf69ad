"""Running a program that the operator configured: never through a shell, and with none of our secrets."""

import asyncio
import os
import signal
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from kingclaw.errors import BadInput
from kingclaw.settings import Settings

OUTPUT_BYTES = 4000  # the end of what it printed
_HARMLESS = ("HOME", "LANG", "LC_ALL", "PATH", "TMPDIR", "TZ", "USER")


class Finished(NamedTuple):
    code: int | None  # negative for a signal; None if it ran out of time
    output: str


def secret(name: str, settings: Settings) -> str:
    if value := settings.get(name):
        return value
    raise BadInput(f"the variable {name} is not set")


def environment(passed: Iterable[str], settings: Settings) -> dict[str, str]:
    harmless = {name: os.environ[name] for name in _HARMLESS if name in os.environ}
    return harmless | {name: secret(name, settings) for name in passed}


def redact(text: str, variables: Iterable[str | None], settings: Settings) -> str:
    """What comes back goes into the log. A value too short to be a secret would only garble it."""
    for name in filter(None, variables):
        if len(value := settings.get(name) or "") >= 6:
            text = text.replace(value, f"${name}")
    return text


async def run_program(
    command: Sequence[str], stdin: bytes, env: dict[str, str], folder: Path, seconds: float
) -> Finished:
    """Raises BadInput if it cannot start. Out of time or cancelled, it is killed with its children."""
    # Files, not pipes: if we die, it still reads its whole input, and can still print.
    with TemporaryFile() as given, TemporaryFile() as printed:
        given.write(stdin)
        given.seek(0)
        try:
            process = await asyncio.create_subprocess_exec(
                *command,
                stdin=given,
                stdout=printed,
                stderr=printed,
                env=env,
                cwd=folder,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise BadInput(f"cannot start {command[0]}: {getattr(error, 'strerror', error)}") from None
        code = None
        try:
            with suppress(TimeoutError):
                code = await asyncio.wait_for(process.wait(), seconds)
        finally:
            if code is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                await process.wait()
        printed.seek(max(0, printed.seek(0, os.SEEK_END) - OUTPUT_BYTES))
        return Finished(code, printed.read().decode(errors="replace").strip())


def working_folder(settings: Settings) -> Path:
    return settings.home if settings.home.is_dir() else Path.cwd()
