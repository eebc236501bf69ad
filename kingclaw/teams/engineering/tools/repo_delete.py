import asyncio
from typing import Any

from kingclaw.sdk import ToolContext
from kingclaw.teams.engineering.workspace.editing import record_edits
from kingclaw.teams.engineering.workspace.state import has_repository, workspace_of
from kingclaw.teams.engineering.workspace.text import find, relative

offered = has_repository


async def repo_delete(context: ToolContext, path: str) -> dict[str, Any]:
    """Delete a file of the repository."""
    workspace, path = await workspace_of(context), relative(path)
    await asyncio.to_thread(find, workspace.after, path)
    await record_edits(context, workspace, {path: None})
    return {"deleted": path}
