"""The chairman's requests to add and remove skills, and his list of them in chat."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

import msgspec

from kingclaw.company.company import Company
from kingclaw.company.skills import wording
from kingclaw.company.skills.record import (
    EVERY_ROLE,
    SKILLS,
    Given,
    Key,
    SkillAdded,
    SkillRemoved,
    decide_to_add,
    fold,
    read_skills,
)
from kingclaw.company.skills.skill import MAIN, Refusal, Skill, is_safe_path, spelling
from kingclaw.company.streams import ChairmanRequest, TeamContext
from kingclaw.company.team_posts import Button, ChatCommand, ChatContext, Message
from kingclaw.errors import BadInput, NotFound
from kingclaw.lib.hidden import visible
from kingclaw.platform.log.store import EventLog
from kingclaw.platform.text import clip
from proto.base import Record
from proto.events import Body, Event
from proto.team_requests import TeamRequest

_SHORT = 60  # characters of a description in a list on a phone


class AddSkills(TeamRequest, frozen=True, kw_only=True):
    """Their files are stored first. With no `roles`, every role but the reviewer gets them."""

    skills: Annotated[tuple[Skill, ...], msgspec.Meta(min_length=1)]
    roles: tuple[str, ...] = ()
    only_new: bool = False  # one that a role has, or once had, is left alone


class RemoveSkill(TeamRequest, frozen=True, kw_only=True):
    """With no `role`, from all that have it."""

    name: str
    role: str | None = None


class SkillsChanged(Record, frozen=True):
    skills: tuple[Skill, ...]
    roles: tuple[str, ...]
    changed: bool


async def _add(request: AddSkills, context: TeamContext) -> SkillsChanged:
    roles = _roles(request, context.company)
    wanted = [SkillAdded(skill, role) for skill in request.skills for role in roles]
    try:
        _check(request.skills)
        await context.log.require_blobs(file.hash for skill in request.skills for file in skill.files)
        made = await context.change(
            SKILLS, lambda past: decide_to_add(past, wanted, only_new=request.only_new)
        )
    except Refusal as refusal:
        raise BadInput(refusal.why(context.company.words)) from None
    return SkillsChanged(request.skills, roles, bool(made))


def _roles(request: AddSkills, company: Company) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(company.find_role, request.roles))) or (EVERY_ROLE,)


def _check(skills: Sequence[Skill]) -> None:
    """A program may send this request too."""
    for skill in skills:
        paths = [file.path for file in skill.files]
        if MAIN not in paths:
            raise Refusal("none")
        if skill.name != spelling(skill.name):
            raise Refusal("name")
        if [each.name for each in skills].count(skill.name) > 1:
            raise Refusal("same_name", skill.name)
        for path in paths:
            if not is_safe_path(path) or paths.count(path) > 1:
                raise Refusal("path", clip(path, 80))


async def _ask_to_add(request: AddSkills, log: EventLog, company: Company) -> str:
    words, roles, given = company.words, _roles(request, company), await read_skills(log)
    parts, texts = [words("skills.ask", roles=wording.whose(roles, company))], []
    for skill in request.skills:
        lines = [f"📘 {skill.name}", skill.description]
        lines += wording.cautions(skill, roles, skill.found, company) + wording.changes(skill, company)
        lines += [words("skills.replaces")] * any(Key(skill.name, role) in given for role in roles)
        lines += [words("skills.anyway")] * skill.anyway
        if skill.scripts:
            lines.append(words("skills.scripts", files=words("mark.list").join(skill.scripts)))
        parts.append("\n".join(lines))
        texts += await wording.whole_text(skill, log, company)
    whole = "\n\n".join([*parts, words("skills.whole", count=len(texts)), *texts])
    if (shown := visible(whole)) != whole:
        return f"{words('skills.hidden')}\n{shown}"
    return whole


async def _added(reply: SkillsChanged, log: EventLog, company: Company) -> str:
    lines = []
    for skill in reply.skills:
        lines.append(
            company.words("skills.added", name=skill.name, roles=wording.whose(reply.roles, company))
        )
        lines += wording.cautions(skill, reply.roles, skill.found, company)
    return "\n".join(lines)


def _meant(request: RemoveSkill, given: Given, company: Company) -> Given:
    role = request.role
    with suppress(NotFound):  # a role that has left may still have skills
        role = role and company.find_role(role)
    named = {key: skill for key, skill in given.items() if spelling(key.name) == spelling(request.name)}
    if not named:
        raise NotFound(company.words("skills.unknown", name=clip(request.name, 80)))
    if meant := {key: skill for key, skill in named.items() if role in (None, key.role)}:
        return meant
    roles = wording.whose([key.role for key in named], company)
    raise NotFound(company.words("skills.not_theirs", name=request.name, roles=roles))


async def _remove(request: RemoveSkill, context: TeamContext) -> SkillsChanged:
    def decide(events: list[Event]) -> list[Body]:
        return [SkillRemoved(*key) for key in _meant(request, fold(events), context.company)]

    keys = [(e.name, e.role) for e in await context.change(SKILLS, decide) if isinstance(e, SkillRemoved)]
    past = (event.body for event in await SKILLS.read(context.log))
    *_, last = (e.skill for e in past if isinstance(e, SkillAdded) and (e.skill.name, e.role) in keys)
    return SkillsChanged((last,), tuple(role for _, role in keys), True)


async def _removed(reply: SkillsChanged, log: EventLog, company: Company) -> str:
    return company.words(
        "skills.removed", name=reply.skills[0].name, roles=wording.whose(reply.roles, company)
    )


async def _list(match: re.Match[str], context: ChatContext) -> Message:
    company, given = context.company, await read_skills(context.log)
    parts = [
        "\n".join(
            [
                company.words("skills.entry", name=key.name, roles=wording.whose([key.role], company)),
                clip(skill.description, _SHORT),
                *wording.cautions(skill, [key.role], skill.found, company),
            ]
        )
        for key, skill in given.items()
    ]
    return Message("\n\n".join([*parts, company.words("skills.how" if parts else "skills.none")]))


async def _offer_to_remove(match: re.Match[str], context: ChatContext) -> Message:
    words, request = context.company.words, RemoveSkill(name=match["name"])
    try:
        meant = _meant(request, await read_skills(context.log), context.company)
    except NotFound as error:
        return Message(str(error))
    roles = wording.whose([key.role for key in meant], context.company)
    button = Button(words("skills.remove"), REMOVE.subject, request)
    return Message(words("skills.ask_to_remove", name=spelling(request.name), roles=roles), [button])


ADD = ChairmanRequest("skills_add", AddSkills, SkillsChanged, _add, _ask_to_add, _added, private=False)
REMOVE = ChairmanRequest("skills_remove", RemoveSkill, SkillsChanged, _remove, done=_removed)

EXTENSIONS = (
    SKILLS,
    ADD,
    REMOVE,
    ChatCommand("skills", r"(?:有哪些)?技能(?:清單|列表)?[?？]?|(?:list )?skills", _list),
    ChatCommand(
        "remove_skill",
        r"(?:(?:移除|刪除)技能|(?:remove|delete) skill )[\s「]*(?P<name>[\w.-]{1,64})」?",
        _offer_to_remove,
    ),
)
