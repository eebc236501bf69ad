from kingclaw.sdk import ToolContext
from proto import cron, subjects
from services.agents.delegation import in_conversation
from services.agents.scheduling import ask_scheduler

offered = in_conversation


async def cron_list(context: ToolContext) -> cron.Jobs:
    """The scheduled jobs, also those that approvals started, with each one's next run and last outcome."""
    return await ask_scheduler(context, subjects.CRON_LIST, cron.ListJobs(), cron.Jobs)
