"""Finds the skills in a folder, a zip or a lone file, within limits. Nothing is written to disk."""

import re
import stat
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from kingclaw.company.skills.skill import LIMITS, MAIN, Refusal, is_safe_path
from kingclaw.errors import BadInput
from kingclaw.lib.documents.archive import members, open_zip, read_member
from kingclaw.lib.documents.limits import Refused
from kingclaw.lib.files import read_file
from kingclaw.platform.log.store import MAX_BLOB_BYTES
from kingclaw.platform.text import clip, scrub

DEEPEST = 6  # folders between the one that he names and a skill's

# Notepad adds .txt, and a browser or our chat a number, to a second file of one name.
_MAIN = re.compile(r"(?:\d+-)?skill(?: ?\(\d+\))?\.md(?:\.txt)?", re.I)
_LITTER = {"node_modules", "__pycache__", "__MACOSX", "Thumbs.db", "desktop.ini"}


class _Entry(NamedTuple):
    size: int
    read: Callable[[], bytes] | None  # None for a link that leads outside, a pipe or a device


class Source(NamedTuple):
    """One skill, not yet read."""

    label: str  # where he would look for it
    folder: str  # its name, or empty if it came without one
    entries: Callable[[], dict[str, _Entry]]

    def read(self) -> tuple[dict[str, bytes], list[str]]:
        """Its files by path, and the paths that were left out. Raises Refusal."""
        try:
            entries = self.entries()
            main = min(filter(_MAIN.fullmatch, entries), key=lambda name: (name != MAIN, len(name), name))
            entries = {MAIN: entries.pop(main), **dict(sorted(entries.items()))}
            _check(entries)
            files = {path: entry.read() for path, entry in entries.items() if entry.read}
        except OSError as error:
            raise Refusal("unreadable", f"{error.filename}: {error.strerror}") from None
        except BadInput as error:
            raise Refusal("unreadable", str(error)) from None
        return files, [path for path in entries if path not in files]


def _check(entries: dict[str, _Entry]) -> None:
    if entries[MAIN].read is None:
        raise Refusal("link")
    if entries[MAIN].size > LIMITS["main_kib"] << 10:
        raise Refusal("main")
    if len(entries) > LIMITS["files"] or sum(e.size for e in entries.values()) > LIMITS["total_mib"] << 20:
        raise Refusal("large")
    for path, entry in entries.items():
        if not is_safe_path(path) or any(str(above) in entries for above in PurePosixPath(path).parents):
            raise Refusal("path", clip(scrub(path), 80))
        if entry.size > LIMITS["file_mib"] << 20:
            raise Refusal("file", path)


def in_path(path: Path) -> list[Source]:
    """Empty for a folder that holds none. Raises Refusal."""
    try:
        if path.is_dir():
            return [
                Source(scrub(str(folder)), folder.name, partial(_entries, folder.resolve()))
                for folder in _skill_folders(path.resolve())
            ]
        if not path.is_file():
            raise Refusal("missing")
        return in_file(path.name, read_file(path, MAX_BLOB_BYTES), path.resolve().parent.name)
    except OSError as error:
        raise Refusal("unreadable", f"{error.filename}: {error.strerror}") from None


def in_file(name: str, content: bytes, folder: str = "") -> list[Source]:
    """A zip, or a SKILL.md on its own. Raises Refusal."""
    stem = PurePosixPath(name).stem
    if content.startswith((b"PK\3\4", b"PK\5\6")):
        try:
            return _in_zip(name, stem, content)
        except Refused as error:
            raise Refusal("zip", str(error)) from None
    if not name.lower().endswith((".md", ".markdown", ".txt")):
        raise Refusal("kind")
    entry = _Entry(len(content), lambda: content)
    return [Source(name, folder if _MAIN.fullmatch(name) else stem, lambda: {MAIN: entry})]


def _in_zip(name: str, stem: str, content: bytes) -> list[Source]:
    entries, archive = {}, open_zip(content)
    for written, member in members(archive).items():
        path = written.removeprefix("./")
        if not is_safe_path(path):
            raise Refusal("path", clip(scrub(path), 80))
        if not any(map(_is_litter, path.split("/"))):
            is_link = stat.S_ISLNK(member.external_attr >> 16)
            entries[path] = _Entry(
                member.file_size, None if is_link else partial(read_member, archive, member)
            )
    if len(entries) > LIMITS["in_zip"]:  # each skill is looked for among all of them
        raise Refusal("in_zip")
    roots = {path.removesuffix(last) for path in entries if _MAIN.fullmatch(last := path.split("/")[-1])}

    def under(root: str) -> dict[str, _Entry]:
        return {path.removeprefix(root): entry for path, entry in entries.items() if path.startswith(root)}

    return [
        Source(f"{name}/{root}".rstrip("/"), PurePosixPath(root).name or stem, partial(under, root))
        for root in sorted(roots)
        if not any(root != other and root.startswith(other) for other in roots)
    ]


def _skill_folders(top: Path) -> Iterator[Path]:
    """A link is followed only if it leads straight to a skill, as installers make them."""
    waiting, seen = [top], 0
    while waiting:
        folder = waiting.pop()
        inside = _listing(folder)
        if (seen := seen + len(inside)) > LIMITS["entries"]:
            raise Refusal("entries")
        if any(_MAIN.fullmatch(each.name) and not each.is_dir() for each in inside):
            yield folder
        elif (folder == top or not folder.is_symlink()) and len(folder.parts) - len(top.parts) < DEEPEST:
            waiting += [each for each in reversed(inside) if each.is_dir()]


def _entries(root: Path) -> dict[str, _Entry]:
    entries, waiting, seen = {}, _listing(root), 0
    while waiting:
        path, seen = waiting.pop(), seen + 1
        name = path.relative_to(root).as_posix()
        if seen > LIMITS["entries"]:
            raise Refusal("large")
        if path.is_dir() and not path.is_symlink():
            waiting += _listing(path)
        elif path.is_file() and path.resolve().is_relative_to(root):
            entries[name] = _Entry(path.stat().st_size, partial(read_file, path, LIMITS["file_mib"] << 20))
        else:
            entries[name] = _Entry(0, None)
    return entries


def _listing(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not _is_litter(path.name))


def _is_litter(name: str) -> bool:
    """Hidden files include `.env` and `.git`."""
    return name.startswith(".") or name in _LITTER
