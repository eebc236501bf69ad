import asyncio
from typing import Annotated, Any

from kingclaw.sdk import ToolContext, doc
from kingclaw.teams.engineering.workspace.browsing import search
from kingclaw.teams.engineering.workspace.state import has_repository, workspace_of
from kingclaw.teams.engineering.workspace.text import relative

offered = has_repository


async def repo_search(
    context: ToolContext,
    pattern: Annotated[str, doc("A regular expression. (?i) ignores case.")],
    path: Annotated[str, doc("A file, folder or glob. Empty for all.")] = "",
) -> dict[str, Any]:
    """Find lines in the repository, with their numbers."""
    return await asyncio.to_thread(search, (await workspace_of(context)).after, pattern, relative(path))
