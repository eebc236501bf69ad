from typing import Annotated, Any, Literal

from kingclaw.channels.hiring import CHANGE_ROLE, check
from kingclaw.company.company import Company
from kingclaw.company.models import model_for
from kingclaw.company.staff import with_changes
from kingclaw.company.staff_events import ChangeRole
from kingclaw.errors import BadInput
from kingclaw.sdk import ToolContext, closing, in_conversation, propose
from proto.base import doc
from proto.flow_events import FlowStarted


def offered(flow: FlowStarted) -> bool:
    return in_conversation(flow) and flow.root is None


async def propose_role(
    context: ToolContext,
    action: Literal["hire", "change", "dismiss", "show"],
    role: Annotated[str, doc("To hire: a new name, like customer_service.")] = "",
    title: str = "",
    team: str = "",
    persona: Annotated[str, doc("Its instructions, in his language.")] = "",
    replaces: Annotated[str, doc("The passage that `persona` replaces, or * for all. Empty adds it.")] = "",
    tools: tuple[str, ...] = (),
    model: Annotated[str, doc("cheap, strong, or a model that he names.")] = "",
    daily_usd: float | None = None,
) -> dict[str, Any]:
    """When he asks to hire or dismiss a role, or to change one's persona or model. Leave unused fields
    empty. `show` gives a persona, and the tools to hire with (web_search, web_fetch, request_message and
    more). To undo, he types 角色."""
    company = context.company
    if action == "show":
        return _shown(role, company)
    if action == "change" and (persona or replaces):
        persona = _edited(company.personas[company.find_role(role)], replaces, persona)
    request = ChangeRole(
        action=action,
        role=role,
        title=title,
        team=team,
        persona=persona,
        tools=tools,
        model=model,
        daily_usd=daily_usd or None,
        seen=len(company.staff.changes),
    )
    change = await check(request, context.log, company)
    if model and action != "dismiss" and not context.flow.rehearsal:  # only here are the keys at hand
        model_for(change.role, with_changes(company, [*company.staff.changes, change]), context.settings)
    return closing(await propose(context, CHANGE_ROLE.subject, request))


def _shown(typed: str, company: Company) -> dict[str, Any]:
    shown: dict[str, Any] = {
        "tools_to_hire_with": company.grantable_tools,
        "models": [*company.config.models],
    }
    if typed:
        name = company.find_role(typed)
        model = company.staff.model_names.get(name, company.roles[name].model)
        shown |= {"persona": company.personas[name], "model": model, "tools": company.roles[name].tools}
    return shown


def _edited(old: str, passage: str, new: str) -> str:
    """The model sees only the start of a colleague's persona, so nothing is lost unless it names it."""
    if not passage:
        return f"{old.rstrip()}\n\n{new}"
    if passage == "*":
        return new
    if old.count(passage) != 1:
        raise BadInput("`replaces` must occur exactly once in the persona, which `show` gives")
    return old.replace(passage, new)
