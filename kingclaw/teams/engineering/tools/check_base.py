import asyncio

from kingclaw.sdk import ToolContext, read_facts
from kingclaw.teams.engineering.change.base import BaseSeen
from kingclaw.teams.engineering.change.records import BaseNow
from kingclaw.teams.engineering.settings import EngineeringSettings
from kingclaw.teams.engineering.workspace.state import read_base

BY_ORDER_ONLY = True
WAIT_SECONDS = 300


async def check_base(context: ToolContext) -> BaseNow:
    """Learn whether the branch has moved since the flow began. Not knowing holds nothing up."""
    base = await read_base(context.log, context.flow.flow)
    if base is None or base.zip:
        return BaseNow()
    if base.repository not in context.company.settings_of(EngineeringSettings).repositories:
        return BaseNow(base.branch, unknown=context.company.words("change.no_source", name=base.repository))
    context.allow(WAIT_SECONDS)
    for _ in range(WAIT_SECONDS * 4):
        for event in await read_facts(context.log, BaseSeen, task=context.assignment.task):
            if isinstance(event.body, BaseSeen):
                return event.body.base
        await asyncio.sleep(0.25)
    return BaseNow(base.branch, unknown=context.company.words("change.no_answer"))
