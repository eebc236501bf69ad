"""What every wire type shares."""

from typing import Annotated

import msgspec


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """Stored or sent by us. Unknown keys are ignored, so an older reader accepts a newer writer."""


class Strict(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Written by a person, a model or another program. A misspelt key is an error."""


NOT_BLANK = r"\S"
Text = Annotated[str, msgspec.Meta(pattern=NOT_BLANK)]


def doc(description: str) -> msgspec.Meta:
    """Describe a field to the model that fills it in."""
    return msgspec.Meta(description=description)
