"""Records a task's edits. They are committed with the tool's result, so a crash leaves both or neither."""

import asyncio
import re

from kingclaw.sdk import BadInput, ToolContext
from kingclaw.teams.engineering.workspace.events import Edit, Edited
from kingclaw.teams.engineering.workspace.state import Workspace, may_edit
from kingclaw.teams.engineering.workspace.text import kind_of
from kingclaw.teams.engineering.workspace.tree import (
    BLANK,
    SUBMODULE,
    Changes,
    Tree,
    changed,
    folders_of,
    is_safe,
)
from proto.task_events import BlobsUsed

MAX_FILE_BYTES, MAX_CHANGED_FILES, MAX_CHANGED_BYTES = 2 * 2**20, 200, 8 * 2**20
_PLAIN_PATH = re.compile(r"[^\\\x00-\x1f\x7f\ud800-\udfff]{1,240}")


def require_author(context: ToolContext) -> None:
    if not may_edit(context):
        raise BadInput("this task can read and run the files, but not change them")


async def record_edits(context: ToolContext, workspace: Workspace, changes: Changes) -> None:
    """All of them, or none."""
    require_author(context)
    await asyncio.to_thread(check_changes, workspace, changes)
    for path, file in changes.items():
        if file and await asyncio.to_thread(context.log.secrets.blank_file, file.content) != file.content:
            raise BadInput(
                f"{path} would hold what looks like a real key or password, so nothing was changed. "
                "Read it from the environment; in a test, use a short made-up value such as 'x'."
            )
    edits = [
        Edit(path, file.mode, await context.log.store_blob(file.content)) if file else Edit(path)
        for path, file in changes.items()
    ]
    if edits:
        context.record(Edited(tuple(edits)))
        context.record(BlobsUsed(tuple(edit.blob for edit in edits if edit.blob)))


def check_changes(workspace: Workspace, changes: Changes) -> None:
    after = changed(workspace.after, changes)
    differing = {p: f for p, f in {**workspace.changes, **changes}.items() if f != workspace.before.get(p)}
    size = sum(len(file.content) for file in differing.values() if file)
    if len(differing) > MAX_CHANGED_FILES or size > MAX_CHANGED_BYTES:
        raise BadInput(
            f"one change may touch {MAX_CHANGED_FILES} files, of {MAX_CHANGED_BYTES >> 20} MiB in all"
        )
    for path, file in changes.items():
        old = workspace.after.get(path)
        if old and (old.is_blanked or path in workspace.base.blanked):
            raise BadInput(
                f"{path} holds a key or password that was blanked in your copy, so it cannot be changed. "
                "Say what it needs in your summary."
            )
        if file and workspace.base.blanked and BLANK in file.content and not (old and BLANK in old.content):
            raise BadInput(f"{path} would hold the mark of a blanked key, in place of the key itself")
        if old and old.mode == SUBMODULE:
            raise BadInput(f"{path} is {kind_of(old)}")
        if file and len(file.content) > MAX_FILE_BYTES:
            raise BadInput(f"{path} is too large: a changed file may have {MAX_FILE_BYTES >> 20} MiB")
        if old is None:
            _check_new(after, path)


def _check_new(tree: Tree, path: str) -> None:
    if not (is_safe(path) and _PLAIN_PATH.fullmatch(path) and len(path.encode()) <= 240):
        raise BadInput("a new file's path must have 1 to 240 bytes, with / between folders, and no .git")
    for folder in filter(tree.get, folders_of(path)):
        raise BadInput(f"{folder} is {kind_of(tree[folder])}, so nothing can be put in it")
    for other in tree:
        if other.startswith(f"{path}/"):
            raise BadInput(f"{path} is a folder")
        if other != path and other.lower() == path.lower():
            raise BadInput(f"{other} exists, and on Windows and macOS that is the same name")
