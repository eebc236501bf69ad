import asyncio
from typing import Annotated, Any

from kingclaw.sdk import ToolContext, doc
from kingclaw.teams.engineering.workspace.browsing import list_folder
from kingclaw.teams.engineering.workspace.state import has_repository, workspace_of
from kingclaw.teams.engineering.workspace.text import relative

offered = has_repository


async def repo_list(
    context: ToolContext, path: Annotated[str, doc("A folder, or a glob such as *.py. Empty for all.")] = ""
) -> dict[str, Any]:
    """List the repository's files."""
    tree = (await workspace_of(context)).after
    return {"files": await asyncio.to_thread(list_folder, tree, relative(path))}
