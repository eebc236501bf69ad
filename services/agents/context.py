"""Released: `ToolContext` under its first address, with the attributes that have since moved."""

from pkgutil import resolve_name
from typing import Any

from kingclaw import sdk
from proto.work import Assignment

_OF_PRICES = {
    *("instrument", "price_file", "prices", "prices_and_adjustment"),
    *("in_sample", "is_kept_in_sample", "prices_to_study"),
}


class ToolContext(sdk.ToolContext):
    @property
    def given(self) -> Assignment:
        return self.assignment


def _forward(name: str) -> property:
    def read(context: ToolContext) -> Any:
        return getattr(resolve_name("kingclaw.teams.quant.prices:FlowPrices")(context), name)

    return property(read)


for _name in _OF_PRICES:
    setattr(ToolContext, _name, _forward(_name))
