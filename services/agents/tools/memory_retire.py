from kingclaw.sdk import ToolContext
from proto import memory as m
from proto.base import Text
from services.agents.recall import Owner, change_memory, has_memory

offered = has_memory


async def memory_retire(context: ToolContext, id: Text, reason: Text, agent: Owner = None) -> m.Changed:
    """Take an entry that no longer holds out of its memory file. It can still be found by search."""
    return await change_memory(context, agent, m.Change(None, id, reason=reason))
