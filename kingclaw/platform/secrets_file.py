"""`secrets.env` in the home: the variables that `setup` saved, which only their owner may read."""

import io
import os
import stat
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from kingclaw.errors import BadInput

if TYPE_CHECKING:
    from dotenv.parser import Binding

NAME = "secrets.env"
# The first three are needed before the file is found, and only one process can listen at an address.
ENVIRONMENT_ONLY = ("KINGCLAW_CACHE", "KINGCLAW_COMMAND", "KINGCLAW_HOME", "KINGCLAW_LISTEN")
_HEADER = "# Written by `kingclaw setup`. Keep it to yourself. The environment overrides it.\n"


def read(home: Path) -> dict[str, str]:
    """Values are taken as written: `$NAME` is not expanded."""
    return {line.key: line.value for line in _lines(home / NAME) if line.key and line.value is not None}


def save(home: Path, changes: Mapping[str, str | None]) -> None:
    """None takes a variable out. Other lines stay as they are, and the file is replaced in one step."""
    path = home / NAME
    kept = "".join(line.original.string for line in _lines(path) if line.key not in changes)
    added = "".join(f"{name}={_quoted(value)}\n" for name, value in changes.items() if value is not None)
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        _replace(path.resolve(), f"{(kept or _HEADER).rstrip()}\n{added}".encode())
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from None
    except UnicodeEncodeError:
        raise BadInput(f"cannot write {path}: one of {', '.join(changes)} is not UTF-8") from None


def is_exposed(home: Path) -> bool:
    path = home / NAME
    return path.exists() and bool(path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO))


def _quoted(value: str) -> str:
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _replace(path: Path, content: bytes) -> None:
    # The draft is private from its first byte. dotenv's own writer would keep a loose mode, and not sync.
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".draft-", delete=False) as draft:
        try:
            draft.write(content)
            draft.flush()
            os.fsync(draft.fileno())
            Path(draft.name).replace(path)
        finally:
            Path(draft.name).unlink(missing_ok=True)


def _lines(path: Path) -> list["Binding"]:
    try:
        text = path.read_text("utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8; save it again as UTF-8") from None
    from dotenv.parser import parse_stream

    lines = [*parse_stream(io.StringIO(text))]
    for line in lines:
        # An error names the line and never quotes it, since it may hold a key.
        if line.error or (line.key and line.value is None) or "\0" in line.original.string:
            written = line.original.string
            number = line.original.line + written[: -len(written.lstrip())].count("\n")
            raise BadInput(f"line {number} of {path} is not NAME=value; mend or delete it")
        if line.key in ENVIRONMENT_ONLY:
            raise BadInput(f"{line.key} counts only in the environment; take it out of {path}")
    return lines
