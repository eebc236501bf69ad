"""Turns a source into a skill, and stores its files."""

from collections.abc import Callable
from hashlib import sha256
from typing import NamedTuple

from msgspec.structs import replace

from kingclaw.company.skills.front_matter import read_front_matter
from kingclaw.company.skills.needs import declared, runner_of, with_evident
from kingclaw.company.skills.skill import MAIN, Refusal, Skill, SkillFile, text_of
from kingclaw.company.skills.sources import Source
from kingclaw.platform.log.store import EventLog
from kingclaw.platform.secrets import REMOVED


class Loaded(NamedTuple):
    skill: Skill
    contents: list[bytes]  # of its files, in their order

    async def store(self, log: EventLog) -> Skill:
        files = zip(self.skill.files, self.contents, strict=True)
        stored = [replace(file, hash=await log.store_blob(content)) for file, content in files]
        return replace(self.skill, files=tuple(stored))


def load(
    source: Source, blank: Callable[[bytes], bytes], *, anyway: bool = False, only_text: bool = False
) -> Loaded:
    """`blank` takes the secrets out of a file. Raises Refusal."""
    given, left_out = source.read()
    contents, texts = dict[str, bytes](), dict[str, str]()
    for path, content in given.items():
        text = text_of(content)
        if text is None and only_text:
            left_out.append(path)
            continue
        is_prose_or_script = text is not None and (path.lower().endswith(".md") or runner_of(path, text))
        if text is not None and is_prose_or_script:  # a shell stumbles over a BOM or a CR
            contents[path] = blank(text.replace("\r\n", "\n").replace("\r", "\n").encode())
            texts[path] = contents[path].decode(errors="replace")
        else:
            contents[path] = blank(content)
    if MAIN not in texts:
        raise Refusal("encoding")
    front = read_front_matter(texts[MAIN], source.folder)
    runners = {path: runner for path, text in texts.items() if (runner := runner_of(path, text))}
    needs = declared(front.gating, runners.values())
    if not anyway:
        needs = with_evident(needs, front, {path: texts[path] for path in runners}, [*contents])
    files = (SkillFile(p, sha256(content).hexdigest(), runners.get(p, "")) for p, content in contents.items())
    skill = Skill(
        front.name,
        front.description,
        tuple(files),
        needs,
        only_if_asked=front.only_if_asked,
        anyway=anyway,
        left_out=tuple(left_out),
        blanked=tuple(path for path, content in contents.items() if REMOVED.encode() in content),
    )
    return Loaded(skill, [*contents.values()])
