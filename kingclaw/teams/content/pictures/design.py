"""What the creative asks of one picture. The model reads the descriptions."""

from typing import Annotated, Literal

import msgspec

from kingclaw.teams.content.formats import FormatName
from proto.base import Strict, doc

COMPOSE = "compose_picture"
WORDED = ("headline", "detail", "action")
Words = Annotated[str, msgspec.Meta(max_length=80)]
Side = Literal["top", "bottom", "left", "right"]


class Design(Strict, frozen=True):
    source: Annotated[str, doc("An image's id, or the name of an attached photo.")]
    format: FormatName
    headline: Annotated[Words, doc("Best within 14 Chinese characters. A newline chooses the break.")] = ""
    detail: Annotated[Words, doc("A smaller line, such as the offer. Or empty.")] = ""
    action: Annotated[Words, doc("A few words on a label. Or empty.")] = ""
    words_at: Annotated[Side, doc("Away from the subject. Left and right suit a wide format.")] = "top"
    layout: Annotated[
        Literal["over", "band"],
        doc("Over the image; or on a band of `colour`, so that none of it is covered."),
    ] = "over"
    colour: Annotated[str, msgspec.Meta(pattern=r"^#[0-9a-fA-F]{6}\Z"), doc("The brand's, as #RRGGBB.")] = (
        "#2b2622"
    )
    font: Literal["sans", "serif"] = "sans"
    focus: Annotated[
        Annotated[float, msgspec.Meta(ge=0, le=1)] | None,
        doc("What a crop keeps: 0 the top or left, 0.5 the middle, 1 the bottom or right. Null: no crop."),
    ] = 0.5
