from typing import Annotated

from proto.actions import Proposal
from proto.base import Text, doc

APPROVAL = "outward_message"


class Request(Proposal, frozen=True):
    """Ask to send a message to someone outside the company. Not for an ad, or for a word to the chairman."""

    audience: Annotated[Text, doc("The recipient and the channel, exactly as you were given them.")]
    text: Annotated[Text, doc("Exactly what would be sent.")]
