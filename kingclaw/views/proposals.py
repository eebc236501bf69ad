"""What roles have proposed to the chairman, and what he has answered."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from kingclaw.platform.log.store import EventLog
from proto.events import Event, types
from proto.proposals import Answer, ProposalAnswered, ProposalMade, proposal_stream


class Proposed(NamedTuple):
    made: ProposalMade
    answer: Answer | None


def last_answer(events: Sequence[Event]) -> ProposalAnswered | None:
    """Of one proposal's stream."""
    return next((e.body for e in reversed(events) if isinstance(e.body, ProposalAnswered)), None)


async def made_in(log: EventLog, flow: str) -> list[ProposalMade]:
    bodies = (event.body for event in await log.flow(flow, types(ProposalMade)))
    return [body for body in bodies if isinstance(body, ProposalMade)]


async def proposed_in(log: EventLog, flow: str) -> list[Proposed]:
    made = await made_in(log, flow)
    streams = await asyncio.gather(*(log.stream(proposal_stream(each.proposal)) for each in made))
    answers = map(last_answer, streams)
    return [Proposed(each, last.answer if last else None) for each, last in zip(made, answers, strict=True)]
