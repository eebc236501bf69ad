"""A repository's files, in memory, and the ids that git gives them. No I/O."""

import hashlib
import re
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

PLAIN, EXECUTABLE, LINK, SUBMODULE = "100644", "100755", "120000", "160000"
BLANK = b"[secret removed]"  # where a key was
MAX_FILES, MAX_BYTES = 20_000, 100 * 2**20
# Also as Windows and macOS would read a name.
_GIT_FOLDER = re.compile(r"(?i)(?:\.git|git~1)[. ]*(?:[:\\].*)?", re.S)
_INVISIBLE = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


class File(NamedTuple):
    mode: str
    content: bytes  # of a link, where it points; of a submodule, nothing
    id: str  # git's, for the file as the repository has it

    @classmethod
    def of(cls, mode: str, content: bytes) -> Self:
        return cls(mode, content, object_id("blob", content))

    @property
    def is_regular(self) -> bool:
        return self.mode in (PLAIN, EXECUTABLE)

    @property
    def is_blanked(self) -> bool:
        """A key was taken out of it when it was stored, or words were erased from it since."""
        return self.mode != SUBMODULE and self.id != object_id("blob", self.content)


Tree = Mapping[str, File]
Changes = Mapping[str, File | None]  # None for a file that is deleted


def changed(tree: Tree, changes: Changes) -> Tree:
    return {path: file for path, file in {**tree, **changes}.items() if file}


def is_safe(path: str) -> bool:
    """It stays inside the copy, and out of git's own folder."""
    parts = _INVISIBLE.sub("", path).split("/")
    return "\0" not in path and not any(p in ("", ".", "..") or _GIT_FOLDER.fullmatch(p) for p in parts)


def folders_of(path: str) -> list[str]:
    """From the top down."""
    return [path[:at] for at, character in enumerate(path) if character == "/"]


def path_bytes(path: str) -> bytes:
    return path.encode(errors="surrogateescape")


def object_id(kind: str, content: bytes) -> str:
    return hashlib.sha1(
        b"%s %d\0%s" % (kind.encode(), len(content), content), usedforsecurity=False
    ).hexdigest()


def tree_id(tree: Tree) -> str:
    top: dict[bytes, Any] = {}
    for path, file in tree.items():
        *folders, name = path_bytes(path).split(b"/")
        level = top
        for folder in folders:
            level = level.setdefault(folder + b"/", {})  # git sorts a folder as if its name ended so
        level[name] = file
    return _folder_id(top)


def _folder_id(entries: dict[bytes, Any]) -> str:
    lines = []
    for name, entry in sorted(entries.items()):
        mode, digest = (entry.mode, entry.id) if isinstance(entry, File) else ("40000", _folder_id(entry))
        lines.append(b"%s %s\0%s" % (mode.encode(), name.rstrip(b"/"), bytes.fromhex(digest)))
    return object_id("tree", b"".join(lines))
