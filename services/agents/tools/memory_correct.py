from kingclaw.sdk import ToolContext
from proto import memory as m
from proto.base import Text
from services.agents.recall import Fact, Owner, change_memory, has_memory

offered = has_memory


async def memory_correct(context: ToolContext, id: Text, text: Fact, agent: Owner = None) -> m.Changed:
    """Replace the text of a memory entry that is wrong."""
    return await change_memory(context, agent, m.Change(text, id))
