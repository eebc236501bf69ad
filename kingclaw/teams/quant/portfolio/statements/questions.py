"""A question about a file, which he can answer without editing it."""

from datetime import date
from typing import Annotated, Literal

from kingclaw.sdk import BadInput, Strict, doc
from kingclaw.teams.quant.portfolio.statements.blocks import Unit
from kingclaw.teams.quant.portfolio.statements.spelling import Security, plain


class Answers(Strict, frozen=True):
    unit: Unit | None = None
    day: date | None = None
    codes: Annotated[tuple[str, ...], doc("Like 環球晶=6488.")] = ()

    def code_for(self, security: Security) -> str | None:
        told = dict(plain(each).rpartition("=")[::2] for each in self.codes)
        return next((told[part] for part in security if part and told.get(part)), None)


class Question(BadInput):
    """`option` is the one of `portfolio import` that answers it."""

    def __init__(self, text: str, option: Literal["unit", "date", "code"]) -> None:
        super().__init__(text)
        self.option = option
