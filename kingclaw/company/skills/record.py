"""Which role has which skill: the events, and the rules for changing them. No I/O but `read_skills`."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from kingclaw.company.schema import REVIEWER
from kingclaw.company.skills.skill import LIMITS, Refusal, Skill
from kingclaw.company.streams import TeamStream
from kingclaw.platform.log.store import EventLog
from proto.events import Body, Event

SKILLS = TeamStream("skills")
EVERY_ROLE = ""  # but the reviewer, whose judgement a stranger's text must not reach unasked

Outcome = Literal["added", "replaced", "unchanged", "kept"]


class SkillAdded(Body, frozen=True):
    """It takes the place of that role's skill of the same name. `prune` keeps the blobs that it names."""

    TYPE = "team.skills.added"
    skill: Skill
    role: str = EVERY_ROLE


class SkillRemoved(Body, frozen=True):
    TYPE = "team.skills.removed"
    name: str
    role: str = EVERY_ROLE


class Key(NamedTuple):
    name: str
    role: str


Given = dict[Key, Skill]


def fold(events: Iterable[Event]) -> Given:
    given: Given = {}
    for body in (event.body for event in events):
        if isinstance(body, SkillAdded):
            given[Key(body.skill.name, body.role)] = body.skill
        elif isinstance(body, SkillRemoved):
            given.pop(Key(body.name, body.role), None)
    return dict(sorted(given.items()))


async def read_skills(log: EventLog) -> Given:
    return fold(await SKILLS.read(log))


def of_role(given: Given, role: str) -> dict[str, Skill]:
    """A role's own takes the place of everyone's of that name."""
    shared = {key.name: skill for key, skill in given.items() if key.role == EVERY_ROLE and role != REVIEWER}
    return shared | {key.name: skill for key, skill in given.items() if key.role == role}


def outcome_of(events: Sequence[Event], skill: Skill, role: str, *, only_new: bool = False) -> Outcome:
    """With `only_new`, what he has since changed or removed is `kept` as it is."""
    key = Key(skill.name, role)
    present = fold(events).get(key)
    if only_new and any(
        isinstance(e.body, SkillAdded) and (e.body.skill.name, e.body.role) == key for e in events
    ):
        return "unchanged" if present and present.files == skill.files else "kept"
    return "added" if present is None else "unchanged" if present == skill else "replaced"


def decide_to_add(events: Sequence[Event], wanted: Sequence[SkillAdded], *, only_new: bool) -> list[Body]:
    """Raises Refusal."""
    new = [
        e for e in wanted if outcome_of(events, e.skill, e.role, only_new=only_new) in ("added", "replaced")
    ]
    after = fold(events) | {Key(each.skill.name, each.role): each.skill for each in new}
    if any(len(of_role(after, role)) > LIMITS["skills"] for role in {key.role for key in after}):
        raise Refusal("too_many")
    return [*new]
