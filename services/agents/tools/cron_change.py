from typing import Annotated, Any, Literal

from msgspec.structs import replace

from kingclaw.company.job_rules import may_have_lost_its_guard, why_guarded
from kingclaw.errors import BadInput
from kingclaw.sdk import ToolContext
from kingclaw.views.jobs import find_job, read_jobs
from proto import cron, subjects
from proto.base import doc
from services.agents.scheduling import (
    At,
    Cron,
    Every,
    change_jobs,
    check_times,
    he_is_speaking,
    propose_change,
)

offered = he_is_speaking


async def cron_change(
    context: ToolContext,
    job: Annotated[str, doc("Its id, from cron_list.")],
    change: Literal["edit", "pause", "resume", "remove"] = "edit",
    cron_expression: Cron = None,
    at: At = None,
    every: Every = None,
    task: Annotated[str | None, doc("The whole new task, or a reminder's new words.")] = None,
    name: str | None = None,
    role: str | None = None,
    watch: Annotated[str | None, doc("A watch's new URL.")] = None,
) -> dict[str, Any]:
    """Edit, pause, resume or remove a job, reminder or watch that he has named. Give only what is to change.
    If he could mean several, ask him. Code confirms it to him."""
    by, key, company = context.assignment.role, context.key, context.company
    found = find_job([each for each in await read_jobs(context.log) if not each.removed], job)
    if reason := await why_guarded(found.spec.order, found.spec.params, context.log, company):
        raise BadInput(reason)
    # An alert may be all that stands between him and a loss.
    needs_press = found.spec.alert or may_have_lost_its_guard(found.spec.order, company)
    send = propose_change if needs_press else change_jobs
    if change == "remove":
        return await send(context, subjects.CRON_REMOVE, cron.RemoveJob(id=found.id, by=by, key=key))
    request = cron.EditJob(
        id=found.id,
        enabled=None if change == "edit" else change == "resume",
        cron=cron_expression or None,
        at=at or None,
        every=every or None,
        task=task or None,
        name=name or None,
        agent=company.find_role(role) if role else None,
        watch=watch or None,
    )
    if request == cron.EditJob(id=found.id):
        raise BadInput("say what to change: its time, `task`, `name`, `role` or `watch`")
    if found.spec.alert and request != cron.EditJob(id=found.id, enabled=request.enabled, name=request.name):
        raise BadInput(company.words("alert.no_edit"))
    if request.cron or request.at or request.every:
        check_times(request, company, remind=found.spec.remind, watch=found.spec.watch)
    return await send(context, subjects.CRON_EDIT, replace(request, by=by, key=key))
