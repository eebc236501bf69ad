"""A question about a file, which he can answer without editing it."""

from datetime import date
from typing import Annotated, Literal

import msgspec

from kingclaw.sdk import BadInput, Strict, doc
from kingclaw.teams.quant.portfolio.statements.blocks import Unit


class Answers(Strict, frozen=True):
    unit: Unit | None = None
    day: date | None = None
    codes: Annotated[dict[str, str], doc("Symbols, by the file's names.")] = msgspec.field(
        default_factory=dict
    )


class Question(BadInput):
    """`option` is the one of `portfolio import` that answers it."""

    def __init__(self, text: str, option: Literal["unit", "date", "code"]) -> None:
        super().__init__(text)
        self.option = option
