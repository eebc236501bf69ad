"""Running a program that the operator configured: never through a shell, and with none of our secrets."""

import asyncio
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from kingclaw.errors import BadInput
from kingclaw.platform.child import OUTPUT_BYTES, POLL_SECONDS, Child, inherited
from kingclaw.platform.settings import Settings

_HARMLESS = ("HOME", "LANG", "LC_ALL", "PATH", "TMPDIR", "TZ", "USER")


class Finished(NamedTuple):
    code: int | None  # negative for a signal; None if it ran out of time
    output: str


def secret(name: str, settings: Settings) -> str:
    if value := settings.get(name):
        return value
    raise BadInput(f"the variable {name} is not set")


def environment(passed: Iterable[str], settings: Settings) -> dict[str, str]:
    return inherited(_HARMLESS) | {name: secret(name, settings) for name in passed}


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
    command: Sequence[str],
    stdin: bytes,
    env: dict[str, str],
    folder: Path,
    seconds: float,
    output_bytes: int = OUTPUT_BYTES,
) -> Finished:
    """Raises BadInput if it cannot start. Out of time or cancelled, it is killed with its children."""
    try:
        child = Child(command, stdin, env, seconds=seconds, output_bytes=output_bytes, cwd=folder)
    except (OSError, ValueError) as error:
        raise BadInput(f"cannot start {command[0]}: {getattr(error, 'strerror', error)}") from None
    with child:
        while child.runs():  # noqa: ASYNC110
            await asyncio.sleep(POLL_SECONDS)
    return Finished(child.code, child.output)


def working_folder(settings: Settings) -> Path:
    return settings.home if settings.home.is_dir() else Path.cwd()
