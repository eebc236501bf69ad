"""Which skills a task is offered. They are read from the log as it starts, so a new one needs no restart."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import structlog

from kingclaw.company.skills.lacks import ShellTool, lacks
from kingclaw.company.skills.record import of_role, read_skills
from kingclaw.company.skills.skill import Skill
from kingclaw.company.teams import attempt
from kingclaw.errors import BadInput, Unreadable, unknown
from kingclaw.local.skill_toolchain import toolchain_for
from kingclaw.sdk import ToolContext
from proto.deliverables import CONSOLIDATES
from services.agents import toolbox
from services.agents.skills.listing import listing

READ, RUN = "read_skill", "run_skill"

logger = structlog.get_logger()


class Offer(NamedTuple):
    text: str = ""
    tools: tuple[str, ...] = ()


def offer_of(skills: list[Skill]) -> Offer:
    if not skills:
        return Offer()
    return Offer(listing(skills), (READ, RUN) if any(skill.scripts for skill in skills) else (READ,))


async def offer(context: ToolContext) -> Offer:
    if context.flow.plan.step(context.assignment.step).deliverable in CONSOLIDATES:
        return Offer()
    try:
        judged = await _judged(context)
    except Unreadable as error:  # `skills list` says so too, and the work can do without
        logger.error("skills_unreadable", error=str(error))
        return Offer()
    usable = (skill for skill, lacking in judged.values() if not lacking)
    return offer_of([skill for skill in usable if not skill.needs.shell or _has_shell(context)])


def _has_shell(context: ToolContext) -> bool:
    """A role may have such a tool in only some of its flows."""
    company = context.company
    own = company.roles[context.assignment.role].tools
    shells = (each.name for each in company.teams.every(ShellTool) if each.name in own)
    return any(attempt(name, partial(toolbox.load(company, name).offered, context.flow)) for name in shells)


def tools(names: Iterable[str]) -> dict[str, toolbox.Tool]:
    """Those of the names that are the skills' tools."""
    return {name: toolbox.of_module(f"{__package__}.{name}") for name in names if name in (READ, RUN)}


async def find(context: ToolContext, name: str) -> Skill:
    """As it is now, so one that he has removed meanwhile is gone."""
    judged = await _judged(context)
    if name not in judged:
        raise BadInput(unknown("skill", name, [each for each, (_, lacking) in judged.items() if not lacking]))
    skill, lacking = judged[name]
    if lacking:
        raise BadInput(f"the skill {name} cannot work here: {'; '.join(lacking)}")
    return skill


async def _judged(context: ToolContext) -> dict[str, tuple[Skill, list[str]]]:
    """The role's skills, each with what it lacks."""
    company, role = context.company, context.assignment.role
    skills = of_role(await read_skills(context.log), role)
    toolchain = await toolchain_for(skills.values(), company, context.settings)
    return {name: (each, [*lacks(each, role, toolchain, company).values()]) for name, each in skills.items()}
