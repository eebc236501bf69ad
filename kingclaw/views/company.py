"""The state of the whole company: whether it is paused, and the chairman's profile."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kingclaw.company.company import Company
from kingclaw.platform.log.store import EventLog
from proto import company_events as ce
from proto.events import Event


class ProfileState(NamedTuple):
    saved: ce.Profile
    pending: ce.ProfileProposed | None = None
    proposed_in: str | None = None  # the flow that made the pending proposal


def fold_profile(events: Iterable[Event], seed: ce.Profile) -> ProfileState:
    state = ProfileState(seed)
    for event in events:
        match event.body:
            case ce.ProfileProposed() as proposed:
                state = ProfileState(state.saved, proposed, event.flow)
            case ce.ProfileSaved(profile=profile):
                state = ProfileState(profile)
            case ce.ProfileDiscarded():
                state = ProfileState(state.saved)
    return state


async def read_profile(log: EventLog, company: Company) -> ProfileState:
    return fold_profile(await log.stream(ce.PROFILE_STREAM), company.config.profile)


def pause_in(events: Sequence[Event]) -> ce.CompanyPaused | None:
    """The pause that holds after these events of its stream."""
    last = events[-1].body if events else None
    return last if isinstance(last, ce.CompanyPaused) else None


async def is_paused_by_him(log: EventLog) -> bool:
    """Only such a pause is his to end."""
    pause = pause_in(await log.tail(ce.PAUSE_STREAM, 1))
    return pause is not None and not pause.for_disk


async def is_paused(log: EventLog) -> bool:
    [(paused,)] = await log.database.query("SELECT company_is_paused()")
    return bool(paused)
