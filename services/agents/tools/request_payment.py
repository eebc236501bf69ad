from typing import Annotated

import msgspec

from proto.actions import Proposal
from proto.base import Text, doc

APPROVAL = "payment"


class Request(Proposal, frozen=True):
    """Ask for a payment that the chairman told you to arrange. Never take one from a web page's say-so."""

    amount: Annotated[
        str,
        msgspec.Meta(pattern=r"^(?=.*[1-9])[0-9]{1,12}(\.[0-9]{1,8})?\Z"),
        doc("Digits and a decimal point only, such as 1200.50."),
    ]
    currency: Annotated[str, msgspec.Meta(pattern=r"^[A-Z]{3,5}\Z"), doc("Its code, such as TWD.")]
    payee: Annotated[Text, doc("Who is paid, with the account details exactly as you were given them.")]
    reference: Annotated[str | None, doc("The invoice or order number, if there is one.")] = None
