"""A change as he gets it: a patch and the files. And the diff that is read on a page."""

import io
import re
import zipfile
from datetime import UTC, datetime
from email.header import Header
from email.utils import format_datetime
from pathlib import PurePosixPath

from kingclaw.lib.hidden import visible
from kingclaw.teams.engineering.change.records import ChangedFile
from kingclaw.teams.engineering.workspace.commits import Commit
from kingclaw.teams.engineering.workspace.git import git, scratch_repository
from kingclaw.teams.engineering.workspace.tree import Changes, Tree

MOST_LOOSE_FILES, READ_CHARACTERS = 4, 20_000
_PLAIN_NAME = re.compile(r"\w[\w.-]{0,79}", re.A)
_CUT = "\n[cut: the rest of this file's diff is not shown]\n"


def patch_name(commit: str) -> str:
    return f"change-{commit[:7]}.patch"


def mailed(commit: Commit, commit_id: str, diff: bytes) -> bytes:
    """As `git format-patch` writes it, which both `git am` and `git apply` take."""
    subject, _, body = commit.message.partition("\n")
    head = [
        f"From {commit_id} Mon Sep 17 00:00:00 2001",
        f"From: {commit.author}",
        f"Date: {format_datetime(datetime.fromtimestamp(commit.seconds, UTC))}",
        f"Subject: [PATCH] {subject if subject.isascii() else Header(subject, 'utf-8').encode()}",
        "MIME-Version: 1.0",
        "Content-Type: text/plain; charset=UTF-8",
        "Content-Transfer-Encoding: 8bit",
    ]
    return "\n".join([*head, "", body.lstrip("\n") + "---", "", ""]).encode() + diff


async def changed_files(before: Tree, changes: Changes, diff: bytes) -> tuple[ChangedFile, ...]:
    async with scratch_repository() as folder:
        listed = await git(folder, "apply", "--numstat", "-z", stdin=diff)
    rows = (row.split("\t", 2) for row in listed.decode(errors="surrogateescape").split("\0")[:-1])
    counts = {path: (int(added), int(removed)) for added, removed, path in rows if added != "-"}
    return tuple(
        ChangedFile(
            path,
            "deleted" if file is None else "changed" if path in before else "added",
            *counts.get(path, (0, 0)),
        )
        for path, file in changes.items()
    )


def readable(diff: bytes) -> tuple[str, bool]:
    """And whether it was cut. Small files stay whole, so that one large file hides no other."""
    texts = map(_decoded, re.split(rb"(?m)^(?=diff --git )", diff)[1:])
    # A character that turns the text round, or a lone CR, would make code read otherwise than it runs.
    files = ["\r\n".join(map(visible, text.split("\r\n"))) for text in texts]
    room, shares = READ_CHARACTERS, {}
    for done, n in enumerate(sorted(range(len(files)), key=lambda n: len(files[n]))):
        shares[n] = min(len(files[n]), room // (len(files) - done))
        room -= shares[n]
    shown = [text if shares[n] == len(text) else text[: shares[n]] + _CUT for n, text in enumerate(files)]
    return "".join(shown), shown != files


def files_to_attach(changes: Changes, commit: str) -> dict[str, bytes]:
    """A few as they are, since a phone opens those. Else a zip, which also has their folders."""
    kept = {path: file for path, file in changes.items() if file}
    loose = {PurePosixPath(path).name: file.content for path, file in kept.items()}
    are_plain = all(_PLAIN_NAME.fullmatch(name) and content for name, content in loose.items())
    if len(loose) == len(kept) <= MOST_LOOSE_FILES and are_plain:
        return loose
    # Not compressed, so that `erase` finds words in it.
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for path, file in kept.items():
            entry = zipfile.ZipInfo(path.encode(errors="replace").decode())
            entry.external_attr = int(file.mode, 8) << 16
            archive.writestr(entry, file.content)
    return {f"files-{commit[:7]}.zip": packed.getvalue()}


def _decoded(diff: bytes) -> str:
    head, is_binary, _ = diff.partition(b"\nGIT binary patch\n")
    if is_binary:
        return head.decode(errors="replace") + "\n[binary]\n"
    try:
        return diff.decode()
    except UnicodeError:
        return diff.decode("cp950", errors="replace")
