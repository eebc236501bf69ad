"""What the copywriter and the creative hand in. The model that fills a field reads its description."""

from typing import Annotated, Literal

import msgspec

from kingclaw.teams.content.formats import FormatName
from proto.base import Text, doc
from proto.deliverables import Deliverable

MOST_PICTURES = 6


class OutwardCopy(Deliverable, frozen=True, omit_defaults=True):
    audience: Annotated[Text, doc("Who will read it, and where.")]
    placement: Annotated[Literal["paid", "unpaid"], doc("Paid if any money goes into showing it: an ad.")]
    text: Annotated[Text, doc("Exactly what would be published.")]
    claims_to_check: Annotated[list[Text], doc("Factual claims in the text that you could not verify.")]
    formats: Annotated[tuple[FormatName, ...], doc("Each of these in which it will appear.")] = ()
    headline: Annotated[
        Text | None, doc("Copy only: an ad's headline or a listing's name, where that is a field of its own.")
    ] = None
    pictures: Annotated[
        tuple[str, ...], msgspec.Meta(max_length=MOST_PICTURES), doc("Those to publish, if you composed any.")
    ] = ()
