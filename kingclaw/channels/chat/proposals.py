"""Shows the chairman what a role has proposed, and sends it when he accepts."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, NamedTuple

import msgspec

from kingclaw.channels.chat import answers, job_proposals, quiet_hours, rule_proposals, steering, team_code
from kingclaw.channels.chat.actions import Action, ChatReply, Choice, Heard
from kingclaw.company.company import Company
from kingclaw.company.streams import request_at
from kingclaw.errors import KingClawError, Unavailable, no_such
from kingclaw.platform.bus import Bus
from kingclaw.platform.link import Link
from kingclaw.platform.log.store import EventLog
from kingclaw.present.documents import titled
from kingclaw.views.dossier import load_dossier
from kingclaw.views.proposals import made_in
from proto import requests, subjects
from proto.contract import REQUESTS
from proto.proposals import ProposalMade, flow_of_proposal


class Kind(NamedTuple):
    """Each gives plain text. `ask` must show all that the request would do."""

    ask: Callable[[Any, EventLog, Company], Awaitable[str]]  # of the request
    done: Callable[[Any, EventLog, Company], Awaitable[str]]  # of the reply to it
    private: bool = False  # `ask` may quote memory
    in_part: Callable[[Any, Company], str | None] = lambda *_: None  # a button that accepts less than all
    send: Callable[[Any, bool, Bus], Awaitable[Any]] | None = None  # it is told whether he pressed that one


_IN_PART = "in_part"


async def _ask_to_stop(request: requests.Cancel, log: EventLog, company: Company) -> str:
    return company.words(
        "proposal.stop", title=titled((await load_dossier(log, request.id)).view, company.words)
    )


async def _stopped(reply: requests.Accepted, log: EventLog, company: Company) -> str:
    return company.words(
        "chat.cancelled", title=titled((await load_dossier(log, reply.flow)).view, company.words)
    )


# Nothing else of the core's can be proposed. An approval, above all, cannot.
_KINDS = {
    subjects.CRON_ADD: Kind(job_proposals.ask_to_add, job_proposals.scheduled),
    subjects.CRON_EDIT: Kind(job_proposals.ask_to_edit, job_proposals.scheduled),
    subjects.CRON_REMOVE: Kind(job_proposals.ask_to_remove, job_proposals.removed),
    subjects.SET_QUIET_HOURS: Kind(quiet_hours.ask_to_set, quiet_hours.now_set),
    subjects.SAVE_RULE: Kind(
        rule_proposals.ask_to_save,
        rule_proposals.now_saved,
        private=True,
        in_part=rule_proposals.keeping_guesses,
        send=rule_proposals.save,
    ),
    subjects.CEO_CANCEL: Kind(_ask_to_stop, _stopped),
    subjects.STEER: Kind(steering.ask_to_steer, steering.now_steered),
}


async def proposals_of(flow: str, log: EventLog, company: Company) -> list[ChatReply]:
    """What cannot be shown has no button."""
    replies = []
    for made in await made_in(log, flow):
        try:
            replies += [await _shown(made, log, company)] if _can_be_proposed(made.subject, company) else []
        except Unavailable:
            raise
        except KingClawError as error:
            replies.append(ChatReply(company.words("team_code.no_proposal"), detail=str(error), private=True))
    return replies


async def _shown(made: ProposalMade, log: EventLog, company: Company) -> ChatReply:
    if kind := _KINDS.get(made.subject):
        request = msgspec.convert(made.request, REQUESTS[made.subject][0])
        choices = _choices(made, kind.in_part(request, company), company)
        return ChatReply(await kind.ask(request, log, company), choices, private=kind.private)
    of_team = team_code.require_request(made.subject, company)
    text = await team_code.wording(of_team, team_code.request_of(of_team, made.request), log, company)
    return ChatReply(text, _choices(made, None, company), private=of_team.private)


def _choices(made: ProposalMade, less: str | None, company: Company) -> tuple[Choice, ...]:
    return (
        Choice(company.words("proposal.accept"), Action("accept", made.proposal)),
        *([Choice(less, Action("accept", made.proposal, _IN_PART))] if less else []),
        Choice(company.words("proposal.decline"), Action("decline", made.proposal)),
    )


async def settle(action: Action, heard: Heard, link: Link, company: Company) -> ChatReply:
    """The proposal's id is the request's key, so a press that is repeated changes nothing more."""
    name = action.target
    made = next((m for m in await made_in(link.log, flow_of_proposal(name)) if m.proposal == name), None)
    if made is None or not _can_be_proposed(made.subject, company):
        raise no_such("proposal", name)
    if action.verb == "decline":
        return await answers.decline(name, heard.by, link.bus, company)
    if made.subject in _KINDS:
        carry_out = partial(_send, made, action.text == _IN_PART, heard.by, link, company)
        return await answers.accept(name, heard.by, carry_out, link.bus, company)
    kind = team_code.require_request(made.subject, company)
    request = team_code.request_of(kind, made.request)
    return await team_code.send_once(kind, request, name, heard.by, link, company)


def _can_be_proposed(subject: str, company: Company) -> bool:
    """The request of a team that is broken gets its own error."""
    if subject in REQUESTS:
        return subject in _KINDS
    kind = request_at(subject, company)
    return kind is None or kind.ask is not None


async def _send(made: ProposalMade, in_part: bool, by: str, link: Link, company: Company) -> ChatReply:
    kind, (shape, reply) = _KINDS[made.subject], REQUESTS[made.subject]
    request = msgspec.convert(made.request | {"by": by, "key": made.proposal}, shape)
    if kind.send:
        answer = await kind.send(request, in_part, link.bus)
    else:
        answer = await link.bus.request(made.subject, request, reply)
    return ChatReply(await kind.done(answer, link.log, company))
