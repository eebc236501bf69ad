from typing import Annotated

import msgspec

from kingclaw.sdk import ToolContext
from proto import memory as m
from proto import subjects
from proto.base import doc
from services.agents.recall import Owner, ask_memory, has_memory

offered = has_memory


async def memory_get(
    context: ToolContext,
    path: Annotated[str, doc("MEMORY.md, DREAMS.md or memory/YYYY-MM-DD.md.")],
    agent: Owner = None,
    offset: Annotated[int, msgspec.Meta(ge=0), doc("0, or the `next_offset` of the last page.")] = 0,
) -> m.Page:
    """Read a whole memory file."""
    role = context.assignment.role
    request = m.Get(agent=role, owner=agent or role, path=path, offset=offset, until=context.flow.as_of)
    return await ask_memory(context, subjects.MEMORY_GET, request, m.Page)
