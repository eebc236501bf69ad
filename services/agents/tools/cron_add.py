from decimal import Decimal
from typing import Annotated, Any

from kingclaw.company.schema import SECRETARY
from kingclaw.errors import BadInput
from kingclaw.sdk import ToolContext
from proto import cron, subjects
from proto.base import doc
from proto.plan import Origin
from services.agents.scheduling import At, Cron, Every, add_alert, change_jobs, check_times, he_is_speaking

offered = he_is_speaking


async def cron_add(
    context: ToolContext,
    *,
    role: Annotated[str | None, doc("Who does the work. None for a reminder.")] = None,
    name: Annotated[str | None, doc("A few words, as he would call it. None for a reminder.")] = None,
    task: Annotated[
        str | None,
        doc("What the role is told at each run; it must stand alone. Or a reminder's words: 收衣服."),
    ] = None,
    cron_expression: Cron = None,
    at: At = None,
    every: Every = None,
    remind: Annotated[bool | None, doc("True if he only wants to be reminded. It costs nothing.")] = None,
    watch: Annotated[
        str | None, doc("A page's or feed's URL. Code compares it, and calls the role only on a change.")
    ] = None,
    alert: Annotated[
        str | None, doc("A symbol. Code pings him once it is past `below` or `above`. Give nothing else.")
    ] = None,
    below: float | None = None,
    above: float | None = None,
) -> dict[str, Any]:
    """Schedule a reminder, a watch or work that he has asked for, with one of `cron_expression`, `at` and
    `every`. Code confirms it to him, so write nothing of it yourself. Work may run once an hour at most,
    a watch every 15 minutes, and a reminder every 5."""
    if alert:
        return await add_alert(context, cron.Alert(alert[:40], _exact(below), _exact(above)))
    if not (task and task.strip()):
        raise BadInput("give `task`, or else `alert`")
    origin = context.flow.origin
    request = cron.AddJob(
        agent=context.company.find_role(role if role and not remind else SECRETARY),
        name=None if remind else name or None,
        task=task,
        cron=cron_expression or None,
        at=at or None,
        every=every or None,
        remind=bool(remind),
        watch=watch or None,
        origin=origin and Origin(origin.conversation),
        by=context.assignment.role,
        key=context.key,
    )
    check_times(request, context.company, remind=request.remind, watch=request.watch)
    return await change_jobs(context, subjects.CRON_ADD, request)


def _exact(level: float | None) -> Decimal | None:
    return Decimal(str(level)) if level else None
