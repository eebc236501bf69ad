"""The notices and buttons that teams add. One that cannot be made is told of, and holds back no other."""

from dataclasses import replace

from kingclaw.channels.chat.actions import Choice
from kingclaw.channels.chat.team_code import choices_of, guarded
from kingclaw.channels.notices.kinds import Notice
from kingclaw.channels.notices.work import key_of
from kingclaw.company.company import Company
from kingclaw.company.team_posts import PostButtons, TeamNotice
from kingclaw.errors import KingClawError, Unavailable
from kingclaw.platform.log.store import EventLog
from proto.events import Event
from proto.views import Flow


def told_by_teams(company: Company) -> dict[str, list[str]]:
    """The types of event that each team that is on may have a notice for."""
    told = {team: [kind for each in _notices(team, company) for kind in each.types] for team in _on(company)}
    return {team: [*dict.fromkeys(kinds)] for team, kinds in told.items() if kinds}


async def team_news(team: str, event: Event, log: EventLog, company: Company) -> list[Notice]:
    notices = []
    for kind in _notices(team, company):
        if event.type in kind.types:
            key = f"team:{kind.name}:{event.id}"
            try:
                notice = await _told(kind, key, event, log, company)
            except Unavailable:
                raise
            except KingClawError as error:
                notice = _failed(key, f"{kind.name}, event {event.position}: {error}", company)
            notices += [notice] if notice else []
    return notices


async def with_buttons(notice: Notice, flow: Flow, log: EventLog, company: Company) -> list[Notice]:
    """If it is a post of work, it gains the buttons that teams have for its order."""
    added: tuple[Choice, ...] = ()
    for kind in company.teams.every(PostButtons) if notice.key.startswith(key_of("")) else []:
        if kind.name == flow.order:
            try:
                buttons = await guarded(kind.buttons(flow, log, company), log)
                added += choices_of(buttons, f"{notice.key}:{len(added)}", company)
            except Unavailable:
                raise
            except KingClawError as error:
                return [notice, _failed(f"buttons:{notice.key}", f"{kind.name}: {error}", company)]
    return [replace(notice, choices=added + notice.choices) if added else notice]


async def _told(kind: TeamNotice, key: str, event: Event, log: EventLog, company: Company) -> Notice | None:
    message = await guarded(kind.tell(event, log, company), log)
    return message and Notice(
        key=key,
        place=company.channel_of(message.role),
        role=message.role,
        title=message.title,
        text=message.text,
        tone="warning" if message.urgent else "info",
        urgent=message.urgent,
        timed=message.timed,
        choices=choices_of(message.buttons, key, company),
    )


def _failed(key: str, detail: str, company: Company) -> Notice:
    text, place = company.words("team_code.no_notice"), company.channels.routes.errors
    return Notice(key=key, place=place, text=text, detail=detail, tone="bad", urgent=True)


def _on(company: Company) -> list[str]:
    return [team for team in company.teams.installed if team not in company.teams.off]


def _notices(team: str, company: Company) -> list[TeamNotice]:
    return [each for each in company.teams.installed[team].extensions if isinstance(each, TeamNotice)]
