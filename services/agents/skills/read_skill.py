import asyncio
from typing import Annotated

import msgspec

from kingclaw.company.skills.skill import MAIN, text_of
from kingclaw.errors import BadInput, unknown
from kingclaw.sdk import ToolContext
from proto.base import doc
from proto.plan import FileRef
from services.agents.skills.contents import BASE_DIR, inside, why_withheld
from services.agents.skills.offer import find


class SkillText(msgspec.Struct, omit_defaults=True):
    text: str
    files: list[str] = []
    scripts: list[str] = []  # for `run_skill`


async def read_skill(context: ToolContext, skill: str, file: Annotated[str, doc(MAIN)] = MAIN) -> SkillText:
    """Read a skill, or another of its files."""
    found, path = await find(context, skill), inside(file or MAIN)
    hashes = {each.path: each.hash for each in found.files}
    if path not in hashes:
        raise BadInput(unknown("file of this skill", path, hashes))
    [content] = await context.log.blobs([hashes[path]])
    if reason := await asyncio.to_thread(why_withheld, context, FileRef(path, hashes[path]), content):
        raise BadInput(reason)
    if (text := text_of(content)) is None:
        raise BadInput(f"{path} is not text")
    if path != MAIN:
        return SkillText(text)
    others = [each for each in hashes if each != MAIN and each not in found.scripts]
    return SkillText(text.replace(BASE_DIR, "."), others, [*found.scripts])
