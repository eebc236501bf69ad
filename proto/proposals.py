"""A request that a role has drafted in a conversation, and that only the chairman's press sends."""

from hashlib import sha256
from typing import Any, Literal

from proto.base import Record
from proto.events import Body
from proto.requests import Command

_MARK = "-p"

# A yes is `pressed` before its request is sent, and then `done` or `refused`.
Answer = Literal["pressed", "done", "refused", "declined"]


class ProposalMade(Body, frozen=True):
    """In the stream of the task that made it. What he is shown is made by code from `request`."""

    TYPE = "task.proposed"
    proposal: str
    subject: str
    request: dict[str, Any]


class ProposalAnswered(Body, frozen=True):
    """In a stream of its own. A team's button counts as a proposal."""

    TYPE = "proposal.answered"
    proposal: str
    answer: Answer
    by: str


class AnswerProposal(Command, frozen=True, kw_only=True):
    """It only keeps the record. Whoever showed him the proposal sends its request."""

    answer: Answer


class Answered(Record, frozen=True):
    stands: Answer  # an earlier one, if the new one cannot follow it


def proposal_stream(proposal: str) -> str:
    return f"proposal-{proposal}"


def proposal_id(flow: str, key: str) -> str:
    return f"{flow}{_MARK}{sha256(key.encode()).hexdigest()[:6]}"


def flow_of_proposal(proposal: str) -> str:
    return proposal.rpartition(_MARK)[0]
