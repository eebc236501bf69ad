"""Running a program that the operator configured: never through a shell, and with none of our secrets."""

import asyncio
import os
import re
import signal
import string
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from kingclaw.errors import BadInput
from kingclaw.platform.settings import Settings

OUTPUT_BYTES = 4000  # the end of what it printed
# Dropped next to a cut, since half a secret would not be recognised.
IN_A_KEY = f"{string.ascii_letters}{string.digits}+/=_.-".encode()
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


def redact(text: str, secrets: Iterable[str | None], settings: Settings) -> str:
    """What comes back goes into the log. Each secret is a variable's name, or an address."""
    blanks: dict[str, str] = {}
    for entry in filter(None, secrets):
        value, blank = (entry, "[address]") if "://" in entry else (settings.get(entry) or "", f"${entry}")
        blanks |= dict.fromkeys([value, *_keys_in(value)], blank)
    # Longest first, since one may hold another. One too short to be a secret would only garble the text.
    for value in sorted(blanks, key=len, reverse=True):
        text = text.replace(value, blanks[value]) if len(value) >= 6 else text
    return text


def _keys_in(url: str) -> list[str]:
    """A server's "not found" often repeats the path or one part of it, and that may be the key."""
    if not (parts := re.fullmatch(r"\w+://(?:[^/@:]*:?([^/]*)@)?[^/?]*([^?]*)(.*)", url)):
        return []
    password, path, query = parts.groups("")
    return [password, path, *re.findall(r"[^/?&=]{16,}", path + query)]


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
        cut = printed.seek(max(0, printed.seek(0, os.SEEK_END) - OUTPUT_BYTES))
        output = printed.read().lstrip(IN_A_KEY if cut else b"")
        return Finished(code, output.decode(errors="replace").strip())


def working_folder(settings: Settings) -> Path:
    return settings.home if settings.home.is_dir() else Path.cwd()
