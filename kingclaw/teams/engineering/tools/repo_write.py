from typing import Any

from kingclaw.sdk import ToolContext
from kingclaw.teams.engineering.workspace.editing import record_edits
from kingclaw.teams.engineering.workspace.state import has_repository, workspace_of
from kingclaw.teams.engineering.workspace.text import relative, text_of
from kingclaw.teams.engineering.workspace.tree import EXECUTABLE, PLAIN, File

offered = has_repository


async def repo_write(context: ToolContext, path: str, content: str) -> dict[str, Any]:
    """Create a file in the repository, or replace the whole of one."""
    workspace, path = await workspace_of(context), relative(path)
    if old := workspace.after.get(path):
        file = File.of(old.mode, text_of(workspace.after, path).rewritten(content))
    else:
        file = File.of(EXECUTABLE if content.startswith("#!/") else PLAIN, content.encode())
    await record_edits(context, workspace, {path: file})
    return {"replaced" if old else "created": path}
