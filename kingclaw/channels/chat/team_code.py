"""What a team adds to the conversation: its chat commands, its requests in words, and its buttons."""

from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, TypeVar

import msgspec
import structlog
from msgspec.structs import replace

from kingclaw.channels.chat import answers
from kingclaw.channels.chat.actions import Action, ChatReply, Choice, Heard, Verb
from kingclaw.company.company import Company
from kingclaw.company.streams import ChairmanRequest, Q, R, request_at
from kingclaw.company.team_posts import Button, ChatCommand
from kingclaw.company.teams import Extension, explain_crash
from kingclaw.errors import BadInput, Conflict, KingClawError, NotFound, Unavailable
from kingclaw.operations import Operations
from kingclaw.platform.link import Link
from kingclaw.platform.log.store import EventLog
from proto import subjects
from proto.team_requests import TeamRequest

T = TypeVar("T")
AnyRequest = ChairmanRequest[Any, Any]
MOST_BUTTONS = 20  # Discord takes 25, and the core may add some

logger = structlog.get_logger()


class TeamFailed(KingClawError):
    """A team's code crashed, or is not there to be run."""


async def guarded(work: Awaitable[T], log: EventLog) -> T:
    """Anything but a refusal or an outage becomes TeamFailed."""
    try:
        return await work
    except Conflict as error:  # or he would only be told that it is out of date
        raise BadInput(str(error)) from None
    except (BadInput, NotFound, Unavailable):
        raise
    except (Exception, SystemExit) as error:
        logger.error("team_code_failed", error=str(error), exc_info=not isinstance(error, KingClawError))
        raise TeamFailed(explain_crash(error, log.secrets.blank)) from None


def require_request(subject: str, company: Company) -> AnyRequest:
    if (kind := request_at(subject, company)) is None:
        raise TeamFailed(f"no team has the request {subject}{company.teams.doubt}")
    return kind


def _require_on(extension: Extension, company: Company) -> None:
    if extension not in company.teams.every(type(extension)):
        raise BadInput(company.words("team_code.off"))


def request_of(kind: AnyRequest, fields: object) -> TeamRequest:
    try:
        request: TeamRequest = msgspec.convert(fields, kind.request)
    except msgspec.ValidationError as error:
        raise TeamFailed(f"this does not fit the request {kind.name}: {error}") from None
    return request


async def wording(kind: AnyRequest, request: TeamRequest, log: EventLog, company: Company) -> str:
    if kind.ask is None:
        raise TeamFailed(f"the request {kind.name} has no `ask`, so it cannot be put to him")
    return await guarded(kind.ask(request, log, company), log)


async def send_once(
    kind: AnyRequest, request: TeamRequest, name: str, by: str, link: Link, company: Company
) -> ChatReply:
    """`name` is that of the proposal or the button."""
    _require_on(kind, company)

    async def carry_out() -> ChatReply:
        sent = replace(request, key=name, by=by)
        reply = await guarded(Operations(link).request(kind.name, sent, kind.reply), link.log)
        try:
            text = await guarded(kind.done(reply, link.log, company), link.log) if kind.done else ""
        except KingClawError as error:  # only its wording has failed
            return ChatReply(company.words("answered.plainly"), detail=str(error))
        return ChatReply(text or company.words("answered.plainly"))

    return await answers.accept(name, by, carry_out, link.bus, company)


def choices_of(buttons: Sequence[Button], post: str, company: Company) -> tuple[Choice, ...]:
    """Each holds all of its request, so it outlives a restart. `post` names what they are under."""
    if len(buttons) > MOST_BUTTONS:
        raise TeamFailed(f"a message may have {MOST_BUTTONS} buttons, not {len(buttons)}")
    choices = []
    for number, button in enumerate(buttons):
        kind = require_request(button.subject, company)
        fields = msgspec.json.encode(replace(button.request, key=None)).decode()
        verb: Verb = "press_ask" if button.confirm else "press"
        choices.append(Choice(button.label, Action(verb, _button_id(kind, f"{post}:{number}"), fields)))
    return tuple(choices)


async def press(action: Action, heard: Heard, link: Link, company: Company) -> ChatReply:
    words = company.words
    if action.verb == "press_no":
        return await answers.decline(action.target, heard.by, link.bus, company)
    kind = require_request(subjects.chairman(action.target.partition("-")[0]), company)
    try:
        request = request_of(kind, msgspec.json.decode(action.text))
    except msgspec.DecodeError:
        return ChatReply(words("chat.outdated"))
    if action.verb == "press":
        return await send_once(kind, request, action.target, heard.by, link, company)
    name = _button_id(kind, f"{action.target}:{heard.key}")
    choices = (
        Choice(words("proposal.accept"), Action("press", name, action.text)),
        Choice(words("proposal.decline"), Action("press_no", name)),
    )
    return ChatReply(await wording(kind, request, link.log, company), choices, private=kind.private)


def _button_id(kind: AnyRequest, place: str) -> str:
    return f"{kind.name}-{sha256(place.encode()).hexdigest()[:16]}"


def read_team_command(text: str, company: Company) -> Action | None:
    """Also of a team that is switched off, so that its 「停止…」 is refused, and stops nothing else."""
    commands = company.teams.every(ChatCommand, even_off=True)
    return next((Action("team", each.name, text) for each in commands if each.match(text)), None)


async def answer(action: Action, heard: Heard, link: Link, company: Company) -> ChatReply:
    if (command := company.teams.find(ChatCommand, action.target)) is None:
        raise TeamFailed(f"no team has the chat command {action.target}{company.teams.doubt}")
    _require_on(command, company)
    if (match := command.match(action.text)) is None:
        return ChatReply(company.words("chat.outdated"))
    message = await guarded(command.answer(match, _Context(link.log, company, link, heard)), link.log)
    choices = choices_of(message.buttons, heard.key, company)
    text = "\n".join(filter(None, [message.title, message.text]))
    return ChatReply(text, choices, role=message.role, private=True)


@dataclass
class _Context:
    log: EventLog
    company: Company
    _link: Link
    _heard: Heard

    async def send(self, kind: ChairmanRequest[Q, R], request: Q) -> R:
        sent = replace(request, key=self._heard.key, by=self._heard.by)
        return await Operations(self._link).request(kind.name, sent, kind.reply)
