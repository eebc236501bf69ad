"""What a tool may reach: the company, and its flow's files, cut to the flow's as-of date."""

import asyncio
import functools
from dataclasses import dataclass, field
from datetime import date, timedelta

from kingclaw.company.schema import Company
from kingclaw.errors import BadInput, unknown
from kingclaw.platform.bus import Bus
from kingclaw.platform.log.store import EventLog
from kingclaw.platform.settings import Settings
from kingclaw.teams.quant.market.bars import Prices
from kingclaw.teams.quant.market.instruments import Instrument, resolve
from kingclaw.teams.quant.market.prices import read_prices
from proto.events import Body
from proto.flow_events import FlowStarted
from proto.plan import EARLIER, FileRef
from proto.task_events import FileFetched
from proto.work import Assignment

_read_prices = functools.lru_cache(maxsize=2)(read_prices)


@dataclass(frozen=True)
class ToolContext:
    log: EventLog
    bus: Bus
    company: Company
    settings: Settings
    flow: FlowStarted
    assignment: Assignment
    call_number: int  # 1 for the task's first call of this tool
    key: str  # the same again if a crash repeats this call
    facts: list[Body] = field(default_factory=list)

    @property
    def given(self) -> Assignment:
        """The released name of `assignment`."""
        return self.assignment

    def file(self, name: str) -> FileRef:
        """By the name that it was attached under. Of two with one name, the later."""
        newest_first = sorted(self.flow.files.items(), key=lambda item: item[0].startswith(EARLIER))
        for _, file in newest_first:
            if file.name == name:
                return file
        raise BadInput(unknown("file", name, {file.name for file in self.flow.files.values()}))

    def record(self, fact: Body) -> None:
        """It is committed together with the tool's result."""
        self.facts.append(fact)

    @property
    def instrument(self) -> Instrument:
        """A price file may come with no symbol, and then its market is unknown."""
        return resolve(self.flow.params.get("symbol", "UNNAMED"))

    async def price_file(self) -> FileRef:
        """The one that the flow was given, or else fetched by symbol, once, and kept with the flow."""
        if file := self.flow.files.get("data"):
            return file
        earlier = [event.body for event in await self.log.flow(self.flow.flow, [FileFetched.TYPE])]
        for fact in [*earlier, *self.facts]:
            if isinstance(fact, FileFetched) and fact.key == "data":
                return fact.file
        if "symbol" not in self.flow.params:
            raise BadInput("this flow has no prices; it must be started with a symbol or a price file")
        from kingclaw.lib.web.throttle import Throttle
        from kingclaw.teams.quant.sources.prices import fetch_prices

        fetched = await fetch_prices(self.instrument, self._as_of, Throttle(self.log.database), self.settings)
        digest = await self.log.store_blob(fetched.csv)
        file = FileRef(
            fetched.name or self.instrument.symbol, digest, source=fetched.source, adjusted=fetched.adjusted
        )
        self.record(FileFetched("data", file))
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
        is_tested = any(step.tool == "holdout_score" for step in self.flow.plan.steps)
        return is_tested and "backtest" in self.company.roles[self.assignment.role].tools

    async def prices_to_study(self) -> Prices:
        return await (self.in_sample() if self.is_kept_in_sample else self.prices())

    async def prices_and_adjustment(self) -> tuple[Prices, str]:
        """Adjusted for dividends and splits wherever the source says how."""
        file = await self.price_file()
        [content] = await self.log.blobs([file.hash])
        prices = await asyncio.to_thread(_read_prices, content, file.name)
        prices = prices.until(self._as_of) if self._as_of else prices
        if adjusted := prices.adjusted():
            return adjusted, "dividends_and_splits"
        return prices, file.adjusted or "unknown"

    @property
    def _as_of(self) -> date | None:
        return date.fromisoformat(self.flow.params["as_of"]) if "as_of" in self.flow.params else None
