from typing import Any

import msgspec

from kingclaw.sdk import ToolContext, in_conversation
from proto import cron, subjects
from services.agents.scheduling import ask_scheduler

offered = in_conversation


async def cron_list(context: ToolContext) -> dict[str, Any]:
    """The scheduled jobs, also those that approvals started, with each one's next run and last outcome."""
    listed = await ask_scheduler(context, subjects.CRON_LIST, cron.ListJobs(), cron.Jobs)
    return {
        "jobs": [_briefly(job, context.company.config.timezone) for job in listed.jobs if not _is_done(job)]
    }


def _is_done(job: cron.Job) -> bool:
    return bool(job.at and not job.next_run and job.last_run and job.last_run.status == "completed")


def _briefly(job: cron.Job, zone: str) -> dict[str, Any]:
    """Each character is paid for, so what is empty or usual is left out."""
    fields = msgspec.to_builtins(job) | {"tz": job.tz != zone and job.tz, "alert": bool(job.alert)}
    if run := fields["last_run"]:
        fields["last_run"] = {
            name: value for name, value in run.items() if value and (name, value) != ("count", 1)
        }
    return {name: value for name, value in fields.items() if value or name == "enabled"}
