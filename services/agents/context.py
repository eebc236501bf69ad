"""Released: `ToolContext` at its first address, with what has since moved to the quant team."""

from pkgutil import resolve_name
from typing import Any

from kingclaw import sdk
from proto.work import Assignment


class ToolContext(sdk.ToolContext):
    @property
    def given(self) -> Assignment:
        return self.assignment

    @property
    def _moved(self) -> Any:
        return resolve_name("kingclaw.teams.quant.prices:FlowPrices")(self)

    @property
    def instrument(self) -> Any:
        return self._moved.instrument

    @property
    def is_kept_in_sample(self) -> Any:
        return self._moved.is_kept_in_sample

    async def price_file(self) -> Any:
        return await self._moved.price_file()

    async def prices(self) -> Any:
        return await self._moved.prices()

    async def prices_and_adjustment(self) -> Any:
        return await self._moved.prices_and_adjustment()

    async def in_sample(self) -> Any:
        return await self._moved.in_sample()

    async def prices_to_study(self) -> Any:
        return await self._moved.prices_to_study()
