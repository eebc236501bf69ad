"""A commit's files as one blob. It is a zip, so that keys are blanked in it and `erase` can reach into it.

The index keeps each file's own id. So a commit made on top of it is exact, even if a file was blanked.
"""

import asyncio
import io
import zipfile

from kingclaw.sdk import BadInput, EventLog, clip
from kingclaw.teams.engineering.workspace.tree import MAX_BYTES, MAX_FILES, File, Tree, folders_of, is_safe

_MAX_DEPTH = 100
_KEPT_SECONDS = 60
_kept: dict[str, Tree] = {}  # a task reads it at every call


class Unfit(BadInput):
    """Files that cannot be worked on. `why` is a key under `repository` in the words."""

    def __init__(self, why: str, **details: object) -> None:
        super().__init__(why)
        self.why, self.details = why, details


def require_size(files: int, size: int) -> None:
    if files > MAX_FILES or size > MAX_BYTES:
        raise Unfit("too_large", files=f"{files:,}", mebibytes=size >> 20)


async def store_snapshot(log: EventLog, tree: Tree) -> str:
    packed = await asyncio.to_thread(_pack, tree)
    try:
        return await log.store_blob(packed)
    except BadInput:
        size = sum(len(file.content) for file in tree.values())
        raise Unfit("too_large", files=f"{len(tree):,}", mebibytes=size >> 20) from None


async def load_snapshot(log: EventLog, digest: str) -> Tree:
    if (tree := _kept.get(digest)) is None:
        [packed] = await log.blobs([digest])
        tree = await asyncio.to_thread(_unpack, packed)
        _kept.clear()
        _kept[digest] = tree
        asyncio.get_running_loop().call_later(_KEPT_SECONDS, _kept.pop, digest, None)
    return tree


def _pack(tree: Tree) -> bytes:
    for path in tree:
        if not is_safe(path) or path.count("/") > _MAX_DEPTH or any(map(tree.get, folders_of(path))):
            raise Unfit("bad_path", path=clip(ascii(path), 100))
    files = sorted(tree.items())
    index = "".join(f"{file.mode} {file.id} {path}\0" for path, file in files)
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for number, content in enumerate(
            [index.encode(errors="surrogateescape"), *(f.content for _, f in files)]
        ):
            # A ZipInfo has a fixed date, so the same files are stored once.
            archive.writestr(zipfile.ZipInfo(str(number)), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _unpack(packed: bytes) -> Tree:
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        index, *contents = (archive.read(str(number)) for number in range(len(archive.infolist())))
    lines = [line.split(" ", 2) for line in index.decode(errors="surrogateescape").split("\0")[:-1]]
    if len(lines) != len(contents) or not all(len(line) == 3 and is_safe(line[2]) for line in lines):
        raise BadInput("the stored copy of the repository is damaged; start the work again")
    return {
        path: File(mode, content, digest)
        for (mode, digest, path), content in zip(lines, contents, strict=True)
    }
