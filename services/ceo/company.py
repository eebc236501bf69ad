"""Requests about the whole company: the pause, and the chairman's profile."""

import msgspec

from kingclaw.company.company import Company
from kingclaw.company.parameters import clean_profile
from kingclaw.errors import BadInput, Conflict
from kingclaw.platform.bus import Endpoint
from kingclaw.platform.log.commands import change
from kingclaw.platform.log.request_ids import request_id
from kingclaw.platform.log.store import EventLog
from kingclaw.platform.text import explain
from kingclaw.views.company import fold_profile
from proto import company_events as ce
from proto import requests, subjects
from proto.events import Body, Event


def company_endpoints(log: EventLog, company: Company) -> list[Endpoint]:
    async def switch(request: requests.Pause | requests.Unpause) -> requests.Done:
        wanted = isinstance(request, requests.Pause)

        def decide(events: list[Event]) -> list[Body]:
            if wanted == bool(events and isinstance(events[-1].body, ce.CompanyPaused)):
                return []
            return [ce.CompanyPaused(request.by) if wanted else ce.CompanyResumed(request.by)]

        await change(log, ce.PAUSE_STREAM, decide, first_id=request_id(request), actor=request.by)
        return requests.Done()

    async def propose(request: requests.ProposeProfile) -> requests.Done:
        first_id = request_id(request)

        def decide(events: list[Event]) -> list[Body]:
            # On top of what is still pending, since he often tells it over several messages.
            state = fold_profile(events, company.config.profile)
            base = state.pending.profile if state.pending else state.saved
            profile = clean_profile(_changed(base, request.changes), company, stored=base)
            return [ce.ProfileProposed(f"p{len(events) + 1}", profile)]

        await change(log, ce.PROFILE_STREAM, decide, first_id=first_id, actor="ceo", flow=request.parent)
        return requests.Done()

    async def settle(request: requests.ConfirmProfile) -> requests.Done:
        def decide(events: list[Event]) -> list[Body]:
            pending = fold_profile(events, company.config.profile).pending
            if pending is None or pending.proposal != request.id:
                raise Conflict(f"proposal {request.id} is no longer pending; nothing was changed")
            if request.discard:
                return [ce.ProfileDiscarded(request.id, request.by)]
            return [ce.ProfileSaved(request.id, pending.profile, request.by)]

        await change(log, ce.PROFILE_STREAM, decide, first_id=request_id(request), actor=request.by)
        return requests.Done()

    return [
        Endpoint(subjects.PAUSE, requests.Pause, switch),
        Endpoint(subjects.UNPAUSE, requests.Unpause, switch),
        Endpoint(subjects.CEO_PROPOSE_PROFILE, requests.ProposeProfile, propose),
        Endpoint(subjects.CONFIRM_PROFILE, requests.ConfirmProfile, settle),
    ]


def _changed(base: ce.Profile, changes: dict[str, str | list[str]]) -> ce.Profile:
    try:
        profile = msgspec.convert(msgspec.structs.asdict(base) | changes, ce.ProfileInput)
    except msgspec.ValidationError as error:
        raise BadInput(f"that does not fit the profile: {explain(error)}") from None
    return profile
