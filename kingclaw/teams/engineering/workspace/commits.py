"""Commits and patches, made from files in memory."""

from pathlib import Path
from typing import NamedTuple

from kingclaw.teams.engineering.workspace.git import git, scratch_repository
from kingclaw.teams.engineering.workspace.tree import SUBMODULE, Changes, Tree, object_id, path_bytes, tree_id


class Commit(NamedTuple):
    """All of a commit but its files. The same one, with the same files, has the same id anywhere."""

    parent: str | None = None
    message: str = "Base\n"
    author: str = "KingClawArmy <engineer@kingclaw.invalid>"
    seconds: int = 946_684_800  # since 1970

    @property
    def signature(self) -> str:
        return f"{self.author} {self.seconds} +0000"

    def id(self, tree: Tree) -> str:
        parent = f"parent {self.parent}\n" if self.parent else ""
        people = f"author {self.signature}\ncommitter {self.signature}\n"
        return object_id("commit", f"tree {tree_id(tree)}\n{parent}{people}\n{self.message}".encode())


async def write_commit(git_dir: Path, commit: Commit, changes: Changes, branch: str = "work") -> str:
    """Puts `changes` on top of the parent, which that repository must have, and returns the id."""
    message = commit.message.encode()
    parts = [f"commit refs/heads/{branch}\nmark :1\ncommitter {commit.signature}\n".encode(), _data(message)]
    parts += [f"from {commit.parent}\n".encode()] if commit.parent else []
    # Deletions first, since a folder may take the place of a file.
    parts += [b"D %s\n" % _quoted(path) for path, file in changes.items() if file is None]
    for path, file in changes.items():
        if file and file.mode == SUBMODULE:
            parts.append(b"M %s %s %s\n" % (file.mode.encode(), file.id.encode(), _quoted(path)))
        elif file:
            parts += [b"M %s inline %s\n" % (file.mode.encode(), _quoted(path)), _data(file.content)]
    stream = b"".join([*parts, b"\nget-mark :1\n"])
    return (await git(git_dir, "fast-import", "--quiet", "--force", stdin=stream)).decode().strip()


async def patch_of(before: Tree, changes: Changes) -> bytes:
    """As `git apply` takes it, with modes, renames and binary files."""
    async with scratch_repository() as folder:
        old = await write_commit(folder, Commit(), {path: before[path] for path in changes if path in before})
        new = await write_commit(folder, Commit(old), changes)
        return await git(
            folder, "diff-tree", "-p", "-M", "--binary", "--no-ext-diff", "--no-textconv", old, new
        )


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)


def _quoted(path: str) -> bytes:
    return b'"%s"' % b"".join(b"\\%03o" % byte for byte in path_bytes(path))
