"""A flow's prices, cut to its as-of date, and running a strategy on them."""

import asyncio
import functools
import threading
from collections.abc import Callable
from datetime import timedelta
from typing import TypeVar

from kingclaw.sdk import BadInput, ToolContext, to_json
from kingclaw.teams.quant.market.bars import Prices
from kingclaw.teams.quant.market.instruments import Instrument, resolve
from kingclaw.teams.quant.market.prices import read_prices
from proto.flow_events import FlowStarted
from proto.plan import CHAT, DATA, FileRef
from proto.task_events import FileFetched

T = TypeVar("T")

_read_prices = functools.lru_cache(maxsize=2)(read_prices)


def has_prices(flow: FlowStarted) -> bool:
    return DATA in flow.files or "symbol" in flow.params


def situation(flow: FlowStarted) -> list[str]:
    if file := flow.files.get(DATA):
        sample = ["Its prices are a generated sample, not a real market."] if file.generated else []
        return [f"Price file: {to_json(file.name)}. Its last bar is the latest price known.", *sample]
    if "symbol" in flow.params:
        return ["Price tools work on that symbol's daily bars. The last is the latest price known."]
    if flow.plan.order == CHAT:
        return []
    return ["This flow has no symbol or price file, so price and backtest tools will not work in it."]


class FlowPrices:
    def __init__(self, context: ToolContext) -> None:
        self._context = context
        self._flow = context.flow

    @property
    def instrument(self) -> Instrument:
        """A price file may come with no symbol, and then its market is unknown."""
        return resolve(self._flow.params.get("symbol", "UNNAMED"))

    async def price_file(self) -> FileRef:
        """The one that the flow was given, or else fetched by symbol, once, and kept with the flow."""
        if file := self._flow.files.get(DATA):
            return file
        earlier = [event.body for event in await self._context.log.flow(self._flow.flow, [FileFetched.TYPE])]
        for fact in [*earlier, *self._context.facts]:
            if isinstance(fact, FileFetched) and fact.key == DATA:
                return fact.file
        if "symbol" not in self._flow.params:
            raise BadInput("this flow has no prices; it must be started with a symbol or a price file")
        from kingclaw.lib.web.throttle import Throttle
        from kingclaw.teams.quant.sources.prices import fetch_prices

        fetched = await fetch_prices(
            self.instrument, self._flow.as_of, Throttle(self._context.log.database), self._context.settings
        )
        digest = await self._context.log.store_blob(fetched.csv)
        file = FileRef(
            fetched.name or self.instrument.symbol, digest, source=fetched.source, adjusted=fetched.adjusted
        )
        self._context.record(FileFetched(DATA, file))
        return file

    async def prices(self) -> Prices:
        return (await self.prices_and_adjustment())[0]

    async def in_sample(self) -> Prices:
        """Without the part that is held out."""

        from kingclaw.teams.quant.market.holdout import holdout_start

        prices = await self.prices()
        start = holdout_start(prices)
        return prices.until(start - timedelta(1)) if start else prices

    @property
    def is_kept_in_sample(self) -> bool:
        """Where a held-out test is to come, whoever can backtest could score himself on those bars."""
        is_tested = any(step.tool == "holdout_score" for step in self._flow.plan.steps)
        return is_tested and "backtest" in self._context.company.roles[self._context.assignment.role].tools

    async def prices_to_study(self) -> Prices:
        return await (self.in_sample() if self.is_kept_in_sample else self.prices())

    async def prices_and_adjustment(self) -> tuple[Prices, str]:
        """Adjusted for dividends and splits wherever the source says how."""
        file = await self.price_file()
        [content] = await self._context.log.blobs([file.hash])
        prices = await asyncio.to_thread(_read_prices, content, file.name)
        prices = prices.until(self._flow.as_of) if self._flow.as_of else prices
        if adjusted := prices.adjusted():
            return adjusted, "dividends_and_splits"
        return prices, file.adjusted or "unknown"


async def in_sandbox(instrument: Instrument, run: Callable[..., T], *arguments: object) -> T:
    """`run` is one of the market library's scorers, which is given the instrument's terms."""
    stop = threading.Event()
    terms = {"can_short": instrument.can_short, "bars_per_year": instrument.bars_per_year}
    if instrument.market == "other":
        del terms["bars_per_year"]  # counted from the bars themselves
    try:
        return await asyncio.to_thread(run, *arguments, instrument.costs, stop, **terms)
    finally:
        stop.set()  # cancelling the task does not end its thread
