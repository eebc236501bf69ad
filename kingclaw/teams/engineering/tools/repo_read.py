import asyncio
from typing import Any

from kingclaw.sdk import ToolContext
from kingclaw.teams.engineering.workspace.browsing import read
from kingclaw.teams.engineering.workspace.state import has_repository, workspace_of
from kingclaw.teams.engineering.workspace.text import relative

offered = has_repository


async def repo_read(
    context: ToolContext, path: str, start: int = 1, end: int | None = None
) -> dict[str, Any]:
    """Read lines `start` to `end` of a file in the repository: 200, if there is no `end`."""
    return await asyncio.to_thread(read, (await workspace_of(context)).after, relative(path), start, end)
