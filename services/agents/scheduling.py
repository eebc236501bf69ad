"""What the tools that manage jobs share."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, TypeVar

import msgspec

from kingclaw.company.company import Company
from kingclaw.company.job_rules import read_alert
from kingclaw.company.schedules import read_schedule, shortest_gap
from kingclaw.company.schema import SECRETARY
from kingclaw.errors import BadInput, KingClawError, Unavailable
from kingclaw.platform.text import clip
from kingclaw.present import jobs
from kingclaw.sdk import ToolContext, closing
from proto import cron, subjects
from proto.base import doc
from proto.flow_events import FlowStarted
from proto.plan import CHAT
from proto.requests import Request
from services.agents.proposals import AwaitsHisPress, do_or_propose, propose

T = TypeVar("T", bound=msgspec.Struct)

Cron = Annotated[str | None, doc("Five fields, in the company's time zone.")]
At = Annotated[str | None, doc("For one run only: YYYY-MM-DDTHH:MM, or a delay such as 20m.")]
Every = Annotated[str | None, doc("An interval from now, such as 30m, 6h or 2d.")]


def he_is_speaking(flow: FlowStarted) -> bool:
    """Not in the turn that reads a flow's result, where a web page's words could ask for a standing cost."""
    return flow.plan.order == CHAT and flow.root is None


def check_times(request: cron.Change, company: Company, *, remind: bool, watch: str | None) -> None:
    """Before he is shown a proposal that cannot work. A model may not run up a bill by the minute."""
    now, least = datetime.now(UTC), 5 if remind else 15 if watch else 60
    when = read_schedule(request.cron, request.every, request.at, None, company.config.timezone, now)
    if (gap := shortest_gap(when, now)) and gap < timedelta(minutes=least):
        raise BadInput(
            f"its runs must be {least} minutes apart; for more often he must use `kingclaw cron add` himself"
        )


async def change_jobs(context: ToolContext, subject: str, request: Request) -> dict[str, Any]:
    """It ends the turn: code confirms what was done, or shows the proposal."""
    with _reaching_scheduler():
        job = await do_or_propose(context, subject, request, cron.Job)
    if isinstance(job, AwaitsHisPress):
        return closing(job)
    company = context.company
    if subject == subjects.CRON_REMOVE:
        return closing(job, jobs.removal(job, company.words))
    line = jobs.confirmation(job, company)
    if isinstance(request, cron.EditJob) and request.task and job.name:
        line += f"\n{clip(job.task, 300)}"
    return closing(job, line)


async def propose_change(context: ToolContext, subject: str, request: Request) -> dict[str, Any]:
    """Whatever he has said, only his press does it."""
    return closing(await propose(context, subject, request))


async def add_alert(context: ToolContext, alert: cron.Alert) -> dict[str, Any]:
    company, words = context.company, context.company.words
    alert, kind = read_alert(alert, company)
    alert, standing = await kind.look(alert, context.log, company, context.settings)
    request = cron.AddJob(
        agent=SECRETARY,
        task=kind.title(alert, words),
        alert=alert,
        by=context.assignment.role,
        key=context.key,
    )
    with _reaching_scheduler():
        job = await do_or_propose(context, subjects.CRON_ADD, request, cron.Job)
    if isinstance(job, AwaitsHisPress):
        return closing(job, standing)
    lines = jobs.confirmation(job, company), standing, job.enabled and words("alert.always")
    return closing({"id": job.id}, "\n".join(line for line in lines if line))


async def ask_scheduler(context: ToolContext, subject: str, request: Request, reply: type[T]) -> T:
    with _reaching_scheduler():
        return await context.bus.request(subject, request, reply)


@contextmanager
def _reaching_scheduler() -> Iterator[None]:
    try:
        yield
    except Unavailable:
        raise KingClawError("the scheduler cannot be reached just now") from None
