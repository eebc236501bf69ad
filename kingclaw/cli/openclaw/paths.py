"""Finds what OpenClaw's settings name. A home that was copied from another machine has that one's paths."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from kingclaw.errors import BadInput

_IN_HOME = re.compile(r"(?:^|/)\.(?:openclaw|clawdbot|moltbot)[\w-]*/(.+)")
_OF_USER = re.compile(r"(?:~|\$\{?HOME\}?|/root|(?:[A-Za-z]:)?/(?:home|Users)/[^/]+)/(.+)")


def locate(home: Path, written: str, *, besides: Path | None = None) -> Path | None:
    """`besides` is another's, so a mere likeness of names must not lead there."""
    path = written.strip().replace("\\", "/")
    parts = PurePosixPath(path).parts
    guesses = (home.joinpath(*parts[start:]) for start in range(1, len(parts)))
    places = [*_meant(home, path), *(guess for guess in guesses if guess != besides)]
    return next((place.resolve() for place in places if _exists(place)), None)


def _meant(home: Path, path: str) -> Iterator[Path]:
    if inside := _IN_HOME.search(path):
        yield home / inside[1]
        return  # any such folder on this machine belongs to another home
    if of_user := _OF_USER.fullmatch(path):
        yield home.parent / of_user[1]
        if path.startswith(("~", "$")):
            yield Path.home() / of_user[1]
    yield home / path


def is_folder(path: Path) -> bool:
    return _exists(path) and path.is_dir()


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:  # such as another user's folder, or a name that is too long
        return False


def listing(folder: Path) -> list[Path]:
    try:
        return sorted(
            path for path in folder.iterdir() if path.name == ".env" or not path.name.startswith(".")
        )
    except OSError as error:
        raise BadInput(f"cannot read {folder}: {error.strerror}") from None
