"""His yes or no to a proposal or a button. A yes is carried out once, and never after a no."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from kingclaw.channels.chat.actions import ChatReply
from kingclaw.company.company import Company
from kingclaw.errors import BadInput, Conflict, NotFound, Unavailable
from kingclaw.platform.bus import Bus
from proto import subjects
from proto.proposals import Answer, Answered, AnswerProposal


async def accept(
    name: str, by: str, carry_out: Callable[[], Awaitable[ChatReply]], bus: Bus, company: Company
) -> ChatReply:
    """`carry_out` must be safe to repeat: it is, by the next press, if its outcome was not learnt."""
    stands = await _record(name, "pressed", by, bus)
    if stands != "pressed":
        return ChatReply(company.words(f"answered.{stands}"))
    try:
        reply = await carry_out()
    except (BadInput, NotFound, Conflict):
        await _record(name, "refused", by, bus)
        raise
    with suppress(Unavailable):  # it is done, and he must not be told otherwise
        await _record(name, "done", by, bus)
    return reply


async def decline(name: str, by: str, bus: Bus, company: Company) -> ChatReply:
    stands = await _record(name, "declined", by, bus)
    return ChatReply(company.words("proposal.declined" if stands == "declined" else f"answered.{stands}"))


async def _record(name: str, answer: Answer, by: str, bus: Bus) -> Answer:
    request = AnswerProposal(id=name, answer=answer, by=by)
    return (await bus.request(subjects.ANSWER_PROPOSAL, request, Answered, resend=True)).stands
