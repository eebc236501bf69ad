from typing import Annotated, Literal

from kingclaw.sdk import ToolContext
from proto import memory as m
from proto.base import doc
from services.agents.recall import Fact, Owner, change_memory, has_memory

offered = has_memory


async def memory_write(
    context: ToolContext,
    text: Fact,
    kind: Annotated[
        Literal["memory", "note"], doc("`memory` is MEMORY.md, for what lasts; `note` is today's.")
    ],
    agent: Owner = None,
) -> m.Changed:
    """Remember something that will change how later work is done. Your result is noted without this."""
    return await change_memory(context, agent, m.Change(text, kind=kind))
