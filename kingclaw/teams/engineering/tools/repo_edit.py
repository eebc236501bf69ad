import asyncio
from typing import Annotated, Any

from kingclaw.sdk import ToolContext, doc
from kingclaw.teams.engineering.workspace.editing import record_edits
from kingclaw.teams.engineering.workspace.state import has_repository, workspace_of
from kingclaw.teams.engineering.workspace.text import relative, text_of
from kingclaw.teams.engineering.workspace.tree import File

offered = has_repository


async def repo_edit(
    context: ToolContext,
    path: str,
    old: Annotated[str, doc("Exactly as it stands, and enough of it to be in one place only.")],
    new: str,
    every: Annotated[bool, doc("Replace it in every place.")] = False,
) -> dict[str, Any]:
    """Replace text in a file of the repository."""
    workspace, path = await workspace_of(context), relative(path)
    content, places = await asyncio.to_thread(
        lambda: text_of(workspace.after, path).replaced(old, new, every)
    )
    await record_edits(context, workspace, {path: File.of(workspace.after[path].mode, content)})
    return {"replaced": len(places), "at_line": places[0]}
