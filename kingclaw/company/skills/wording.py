"""What he is told of a skill, as plain text for any medium."""

from collections.abc import Sequence

from kingclaw.company.company import Company
from kingclaw.company.skills.lacks import equipped, lacks
from kingclaw.company.skills.record import EVERY_ROLE
from kingclaw.company.skills.skill import Skill, Toolchain, text_of
from kingclaw.platform.log.store import EventLog


def whose(roles: Sequence[str], company: Company) -> str:
    titles = (company.words("skills.everyone") if r == EVERY_ROLE else company.title_of(r) for r in roles)
    return company.words("mark.list").join(titles)


def cautions(skill: Skill, roles: Sequence[str], toolchain: Toolchain, company: Company) -> list[str]:
    """Why it will not be used, or not by all."""
    words = company.words
    lacking = [lacks(skill, role, toolchain, company) for role in roles]
    if all(lacking):
        return [words("skills.unusable", why=words("skills.and").join(lacking[0].values()))]
    able = equipped(skill, roles, company)
    if (skill.needs.tools or skill.needs.shell) and (EVERY_ROLE in roles or any(lacking)):
        return [words("skills.only_for", roles=whose(able, company))]
    return []


def changes(skill: Skill, company: Company) -> list[str]:
    """How it differs from what he gave."""
    listed = {"left_out": skill.left_out, "blanked": skill.blanked}
    comma = company.words("mark.list")
    return [company.words(f"skills.{key}", files=comma.join(paths)) for key, paths in listed.items() if paths]


async def whole_text(skill: Skill, log: EventLog, company: Company) -> list[str]:
    """Every file, from the bytes that are stored."""
    parts = []
    for file, content in zip(skill.files, await log.blobs([f.hash for f in skill.files]), strict=True):
        text = text_of(content)
        shown = company.words("skills.not_text") if text is None else text.replace("\r\n", "\n").strip()
        parts.append(f"━━ {skill.name}/{file.path} ━━\n{shown}")
    return parts
