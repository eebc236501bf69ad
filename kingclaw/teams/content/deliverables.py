"""What the copywriter and the creative hand in. The model that fills a field reads its description."""

from typing import Annotated, Literal

from proto.base import Text, doc
from proto.deliverables import Deliverable


class OutwardCopy(Deliverable, frozen=True):
    audience: Annotated[Text, doc("Who will read it, and where.")]
    placement: Annotated[Literal["paid", "unpaid"], doc("Paid if any money goes into showing it: an ad.")]
    text: Annotated[Text, doc("Exactly what would be published.")]
    claims_to_check: Annotated[list[Text], doc("Factual claims in the text that you could not verify.")]
