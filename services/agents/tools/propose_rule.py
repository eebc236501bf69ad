from typing import Annotated, Any

import msgspec

from kingclaw.errors import BadInput, unknown
from kingclaw.sdk import ToolContext, closing
from kingclaw.views.company import read_profile
from proto import memory as m
from proto import subjects
from proto.base import Strict, doc
from proto.company_events import Entry
from proto.flow_events import FlowStarted
from services.agents.proposals import propose
from services.agents.recall import ask_memory, may_propose_rules


def offered(flow: FlowStarted) -> bool:
    return may_propose_rules(flow)


class Rewording(Strict, frozen=True):
    entry: str
    text: Annotated[Entry, doc("The whole entry, with what should stay.")]


async def propose_rule(
    context: ToolContext,
    rule: Annotated[
        m.RuleText, doc("One or two sentences that stand alone, as near to his words as can be.")
    ],
    roles: Annotated[tuple[str, ...], doc('Every role whose work it concerns, or ["*"] for all.')],
    replaces: Annotated[
        tuple[str, ...],
        msgspec.Meta(max_length=m.MAX_REPLACED),
        doc("The ids of the memory entries that you can see and that it contradicts."),
    ] = (),
    mistake: Annotated[
        Annotated[str, msgspec.Meta(max_length=m.MAX_RULE)] | None,
        doc("What a colleague wrongly believes, as they may have put it. Code looks for it in their memory."),
    ] = None,
    profile: Annotated[tuple[Rewording, ...], doc("The entries of his profile that it contradicts.")] = (),
) -> dict[str, Any]:
    """When the chairman corrects you or a colleague, or says how things are to be from now on, propose it as
    a rule. Code shows it to him, and his press saves it and removes what it replaces. Not for a wish about
    one piece of work."""
    if not roles:
        raise BadInput('name the roles that it binds, or ["*"] for all')
    bound = [m.EVERY_ROLE] if {m.EVERY_ROLE, "all"} & {*roles} else [*map(context.company.find_role, roles)]
    bound = [*dict.fromkeys(bound)]
    reworded = await _reworded(context, profile)
    asked = m.DraftRule(
        task=context.assignment.task, text=rule, roles=bound, replaces=replaces, mistake=mistake or ""
    )
    draft = await ask_memory(context, subjects.MEMORY_DRAFT_RULE, asked, m.Draft)
    doubts = [name for name in draft.doubts if name not in {each.entry for each in profile}]
    if doubts and context.call_number == 1:
        raise BadInput(
            f"not proposed yet: his profile speaks of this too, in {', '.join(doubts)}. Call again, "
            "with that entry reworded in `profile` if it contradicts the rule, or else just as before"
        )
    request = m.SaveRule(
        text=rule, roles=bound, replaces=draft.replaces, profile=(*reworded,), flow=context.flow.flow
    )
    return closing(await propose(context, subjects.SAVE_RULE, request))


async def _reworded(context: ToolContext, wanted: tuple[Rewording, ...]) -> list[m.Reworded]:
    saved = msgspec.structs.asdict((await read_profile(context.log, context.company)).saved)
    texts = {name: text for name, text in saved.items() if isinstance(text, str)}
    after = {each.entry: each.text.strip() for each in wanted}
    for name in after.keys() - texts.keys():
        raise BadInput(unknown("text entry of the profile", name, texts))
    return [m.Reworded(name, texts[name], text) for name, text in after.items() if text != texts[name]]
