"""Keeps the chairman's answer to each proposal and button, so that a yes counts once and a no is final."""

from uuid import uuid4

from kingclaw.platform.bus import Endpoint
from kingclaw.platform.log.commands import change
from kingclaw.platform.log.store import EventLog
from kingclaw.views.proposals import last_answer
from proto import subjects
from proto.events import Body, Event
from proto.proposals import Answer, Answered, AnswerProposal, ProposalAnswered, proposal_stream

_MAY_FOLLOW: dict[Answer, tuple[Answer, ...]] = {
    "pressed": ("done", "refused"),
    "refused": ("pressed", "declined", "done"),  # two presses may have raced
    "done": (),
    "declined": (),
}


def answers_endpoint(log: EventLog) -> Endpoint:
    async def record(request: AnswerProposal) -> Answered:
        stands = request.answer

        def decide(events: list[Event]) -> list[Body]:
            nonlocal stands
            last = last_answer(events)
            if last and request.answer not in _MAY_FOLLOW[last.answer]:
                stands = last.answer
                return []
            stands = request.answer
            return [ProposalAnswered(request.id, request.answer, request.by)]

        await change(log, proposal_stream(request.id), decide, first_id=uuid4(), actor=request.by)
        return Answered(stands)

    return Endpoint(subjects.ANSWER_PROPOSAL, AnswerProposal, record)
