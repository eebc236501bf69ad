from typing import Annotated, Any

from kingclaw.sdk import BadInput, Text, ToolContext, doc
from kingclaw.teams.engineering.workspace.browsing import is_under
from kingclaw.teams.engineering.workspace.commands import run_command
from kingclaw.teams.engineering.workspace.editing import record_edits, require_author
from kingclaw.teams.engineering.workspace.state import has_repository, may_edit, workspace_of
from kingclaw.teams.engineering.workspace.text import relative
from kingclaw.teams.engineering.workspace.tree import Changes

offered = has_repository
_MOST_NAMED, _MAX_COMMAND = 10, 20_000


async def repo_run(
    context: ToolContext,
    command: Text,
    keep: Annotated[
        tuple[str, ...],
        doc("Files, folders or globs whose changes become edits, as after a formatter or mv."),
    ] = (),
) -> dict[str, Any]:
    """Run a shell command in a fresh copy of the repository, with the edits so far and no network.

    `git diff` shows the edits to existing files. What the command writes is discarded, but for `keep`.
    """
    if len(command) > _MAX_COMMAND or "\0" in command:
        raise BadInput(f"a command may have {_MAX_COMMAND:,} characters, and no NUL")
    if wanted := [*map(relative, keep)]:
        require_author(context)
    workspace = await workspace_of(context)
    result, changes, unread = await run_command(context, workspace, command)
    found: dict[str, Any] = {"ended": result.ending, "output": result.output.rstrip()}
    kept = {path: file for path, file in changes.items() if any(is_under(path, each) for each in wanted)}
    if wanted:
        try:
            if result.code is None:
                raise BadInput("it was stopped, so a file may be half written")
            # Or a move would be kept as a deletion.
            for path in (path for path in unread if any(is_under(path, each) for each in wanted)):
                raise BadInput(f"{path} cannot be kept: it is a link, or the command wrote too many files")
            await record_edits(context, workspace, kept)
            found["kept"] = _names(kept)
        except BadInput as error:
            found["nothing_kept"] = str(error)
    if may_edit(context) and (lost := {path: file for path, file in changes.items() if path not in kept}):
        found["discarded"] = _names(lost)
    return found


def _names(changes: Changes) -> list[str]:
    names = [path if file else f"{path} (deleted)" for path, file in changes.items()]
    return [*names[:_MOST_NAMED], *([f"and {len(names) - _MOST_NAMED} more"] if names[_MOST_NAMED:] else [])]
