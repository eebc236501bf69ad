"""A diff in git's format, file by file."""

import re
from typing import NamedTuple

from kingclaw.lib.parts import Code, Section

_FILE = re.compile(r"(?m)^(?=diff --git )")
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")
_SAID_BY_PATH = ("diff --git ", "index ", "--- ", "+++ ")
_KINDS = {"+": "added", "-": "removed", " ": "kept"}


class Line(NamedTuple):
    kind: str  # or `note`, for what is no line of the file
    number: int | None
    text: str


class File(NamedTuple):
    path: str
    lines: list[Line]

    def lines_of(self, kind: str) -> int:
        return sum(line.kind == kind for line in self.lines)


def files_of(section: Section) -> list[File]:
    """Empty unless the section is one diff."""
    match section.parts:
        case [Code(_, text)] if text.startswith("diff --git "):
            return [_file(each.removesuffix("\n").split("\n")) for each in _FILE.split(text)[1:]]
    return []


def _file(rows: list[str]) -> File:
    lines, old, new, in_hunk = [], 0, 0, False
    for row in rows:
        if hunk := _HUNK.match(row):
            old, new, in_hunk = int(hunk[1]), int(hunk[2]), True
            lines.append(Line("note", None, row))
        elif in_hunk and (kind := _KINDS.get(row[:1])):
            lines.append(Line(kind, old if kind == "removed" else new, row.removesuffix("\r")))
            old, new = old + (kind != "added"), new + (kind != "removed")
        elif row and (in_hunk or not row.startswith(_SAID_BY_PATH)):
            lines.append(Line("note", None, row))
    return File(_path(rows[0].removeprefix("diff --git ")), lines)


def _path(names: str) -> str:
    """Git names it twice, and quotes a name that is not plain, with its bytes in octal."""
    old, new = names[: len(names) // 2], names[len(names) // 2 + 1 :]
    if old.replace("a/", "b/", 1) != new:
        return names  # it was renamed
    if new.startswith('"'):
        new = (
            new[1:-1]
            .encode()
            .decode("unicode_escape", "replace")
            .encode("latin-1", "replace")
            .decode(errors="replace")
        )
    return new.removeprefix("b/")
