"""What management adds so that the chairman can hire and change roles: his request, and commands in chat."""

import re

from kingclaw.channels.chat.commands import read_command
from kingclaw.company.company import Company
from kingclaw.company.outputs import DeliverableType
from kingclaw.company.staff import with_changes
from kingclaw.company.staff_events import (
    REQUEST,
    REVIEWED_REPORT,
    ROLES,
    Change,
    ChangeRole,
    Hired,
    RoleChanged,
)
from kingclaw.company.staff_rules import decide, undoable
from kingclaw.company.streams import ChairmanRequest, TeamContext
from kingclaw.company.team_posts import Button, ChatCommand, ChatContext, Message, TeamNotice
from kingclaw.errors import BadInput
from kingclaw.platform.log.store import EventLog
from kingclaw.present import roles
from kingclaw.views.staff import changes_in, refresh_roles
from proto.deliverables import Report
from proto.events import Event
from proto.memory import memory_stream
from proto.task_events import ModelFailed

_MOST_LINES, _MOST_BUTTONS = 15, 5


async def check(request: ChangeRole, log: EventLog, company: Company) -> Change:
    """What the request would do now. Raises BadInput if the CEO service would refuse it."""
    await refresh_roles(log, company)
    return _decide(request, company, await _has_memory(request, log))


async def _has_memory(request: ChangeRole, log: EventLog) -> bool:
    return request.action == "hire" and bool(await log.version(memory_stream(request.role)))


def _decide(request: ChangeRole, company: Company, has_memory: bool) -> Change:
    change = decide(request, company)
    if has_memory:  # of a role whose files are gone
        raise BadInput(company.words("staff_refused.name_taken", name=request.role))
    # 「停止，…」 would then address a role, and stop nothing.
    for word in (change.role, change.title) if isinstance(change, Hired) else ():
        if (command := read_command(word)) and not command.rest:
            raise BadInput(company.words("staff_refused.keyword", word=word))
    return change


async def _handle(request: ChangeRole, context: TeamContext) -> RoleChanged:
    has_memory = await _has_memory(request, context.log)

    def decided(events: list[Event]) -> list[Change]:
        return [_decide(request, with_changes(context.company, changes_in(events)), has_memory)]

    [made] = await context.change(ROLES, decided)
    await refresh_roles(context.log, context.company)
    return RoleChanged(max(n for n, change in enumerate(context.company.staff.changes, 1) if change == made))


async def _ask(request: ChangeRole, log: EventLog, company: Company) -> str:
    return roles.question(await check(request, log, company), company)


async def _done(reply: RoleChanged, log: EventLog, company: Company) -> str:
    await refresh_roles(log, company)
    change, words = company.staff.changes[reply.number - 1], company.words
    lines = [f"✅ {roles.summary(change, company)}"]
    if isinstance(change, Hired):
        lines.append(words("staff.how_to_address", title=change.title))
    if reply.number in undoable(company):
        lines.append(words("staff.how_to_undo", number=reply.number))
    return "\n".join(lines)


CHANGE_ROLE = ChairmanRequest(REQUEST, ChangeRole, RoleChanged, _handle, _ask, _done)


def _undoing(number: int, company: Company) -> ChangeRole:
    return ChangeRole(action="undo", number=number, seen=len(company.staff.changes))


async def _list(_: re.Match[str], context: ChatContext) -> Message:
    events = await ROLES.read(context.log)
    company = with_changes(context.company, changes_in(events))
    words, teams = company.words, dict[str, list[str]]()
    for name, role in company.roles.items():
        teams.setdefault(company.title_of_team(role.team), []).append(company.title_of(name))
    lines = [
        words("staff.note", title=team, note=words("mark.list").join(all)) for team, all in teams.items()
    ]
    changes = roles.history(events, company)[-_MOST_LINES:]
    lines += ["", words("staff.history"), *changes] if changes else ["", words("staff.no_history")]
    buttons = [
        Button(
            words("staff.undo", number=number), CHANGE_ROLE.subject, _undoing(number, company), confirm=True
        )
        for number in undoable(company)[:_MOST_BUTTONS]
    ]
    return Message("\n".join([*lines, *roles.notes(company)]), buttons)


async def _offer_undo(match: re.Match[str], context: ChatContext) -> Message:
    """It needs no model, so it works when his change has silenced the CEO."""
    log, company = context.log, context.company
    await refresh_roles(log, company)
    if not (numbers := [int(match["number"])] if match["number"] else undoable(company)):
        return Message(company.words("staff.no_history"))
    request = _undoing(numbers[0], company)
    button = Button(company.words("staff.undo", number=numbers[0]), CHANGE_ROLE.subject, request)
    return Message(await _ask(request, log, company), [button])


async def _tell_of_failure(event: Event, log: EventLog, company: Company) -> Message | None:
    """The work goes on with the table's model, so he would not notice. He is told once for each change."""
    await refresh_roles(log, company)
    role = event.actor
    if (name := company.staff.model_names.get(role)) is None:
        return None
    changed = [each for each in await ROLES.read(log) if changes_in([each])[0].role == role][-1]
    failures, _ = await log.page(changed.position, types=[ModelFailed.TYPE])
    own = (
        each
        for each in failures
        if each.actor == role and isinstance(each.body, ModelFailed) and each.body.fallback
    )
    if next((each.id for each in own), None) != event.id:
        return None
    usual = roles.table_label(company.roles[role].model, company)
    return Message(company.words("staff.model_failed", title=company.title_of(role), name=name, usual=usual))


_UNDO = r"(?:(?:復原|還原|撤銷)角色(?:變更)?|undo role(?: change)?)\s*[#＃]?(?P<number>\d{1,6})?"
EXTENSIONS = (
    ROLES,
    CHANGE_ROLE,
    DeliverableType(REVIEWED_REPORT, Report, gated=True),
    TeamNotice("role_model", [ModelFailed.TYPE], _tell_of_failure),
    ChatCommand("roles", "角色(?:變更)?(?:[紀記]錄|歷史|列表|名單)?|roles|role history", _list),
    ChatCommand("undo_role", _UNDO, _offer_undo),
)
