import asyncio
from typing import TYPE_CHECKING, Annotated, Any

from kingclaw.company.schema import REVIEWER
from kingclaw.company.skills.lacks import with_found
from kingclaw.company.skills.requests import ADD, AddSkills
from kingclaw.company.skills.skill import LIMITS, Refusal
from kingclaw.local.skill_toolchain import toolchain_for
from kingclaw.sdk import ToolContext, closing, in_conversation, propose
from proto.base import doc
from proto.flow_events import FlowStarted
from services.agents.files.opening import load

if TYPE_CHECKING:
    from kingclaw.company.skills.loading import Loaded


def offered(flow: FlowStarted) -> bool:
    names = (file.name.lower() for file in flow.files.values())
    return in_conversation(flow) and any(
        name.endswith((".md", ".md.txt", ".zip", ".skill")) for name in names
    )


async def propose_skill(
    context: ToolContext,
    file: str,
    roles: Annotated[tuple[str, ...], doc("Whom it is for. Empty for all.")] = (),
    anyway: Annotated[bool, doc("Only if he insists, after code said that it cannot work.")] = False,
) -> dict[str, Any]:
    """When the chairman sends a skill to add (a SKILL.md, or a zip of them). Code shows it to him."""
    company = context.company
    names = () if {"*", "all"} & {*roles} else tuple(dict.fromkeys(map(company.find_role, roles)))
    _, content = await load(context, file)
    try:
        if REVIEWER in names:
            raise Refusal("reviewer")
        loaded = await asyncio.to_thread(_read, context, file, content, anyway)
    except Refusal as refusal:
        line = company.words("skills.refused", label=file, why=refusal.why(company.words))
        return closing({"proposed": False}, line)
    toolchain = await toolchain_for([each.skill for each in loaded], company, context.settings)
    skills = [with_found(await each.store(context.log), toolchain) for each in loaded]
    return closing(await propose(context, ADD.subject, AddSkills(skills=tuple(skills), roles=names)))


def _read(context: ToolContext, name: str, content: bytes, anyway: bool) -> list["Loaded"]:
    """No more than he can be shown, and nothing that is not text."""
    from kingclaw.company.skills import loading, sources  # every role loads this tool, and few need YAML

    if not (found := sources.in_file(name.rpartition("/")[2], content)):
        raise Refusal("none")
    if len(found) > LIMITS["in_chat"]:
        raise Refusal("too_much_for_chat")
    blank, loaded = context.log.secrets.blank_file, dict[str, loading.Loaded]()
    for source in found:
        try:
            each = loading.load(source, blank, anyway=anyway, only_text=True)
        except Refusal as refusal:
            if len(found) == 1:
                raise
            raise Refusal("one_of_them", f"{source.folder}: {refusal.why(context.company.words)}") from None
        if loaded.setdefault(each.skill.name, each) is not each:
            raise Refusal("same_name", each.skill.name)
    if sum(len(content) for each in loaded.values() for content in each.contents) > LIMITS["chat_mib"] << 20:
        raise Refusal("too_much_for_chat")
    return [*loaded.values()]
