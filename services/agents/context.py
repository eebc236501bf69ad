"""What a tool may reach: its flow's parameters and files, cut to the flow's as-of date."""

import asyncio
import functools
from dataclasses import dataclass
from datetime import date

from kingclaw.errors import BadInput
from kingclaw.log.store import EventLog
from kingclaw.market.bars import Prices
from kingclaw.market.prices import read_prices
from proto.flow_events import FlowStarted

_read_prices = functools.lru_cache(maxsize=2)(read_prices)


@dataclass(frozen=True)
class ToolContext:
    log: EventLog
    flow: FlowStarted
    call_number: int  # 1 for the task's first call of this tool

    async def prices(self) -> Prices:
        file = self.flow.files.get("data")
        if file is None:
            raise BadInput("this flow has no price file; it must be started with one (--data FILE)")
        [content] = await self.log.blobs([file.hash])
        prices = await asyncio.to_thread(_read_prices, content, file.name)
        as_of = self.flow.params.get("as_of")
        return prices.until(date.fromisoformat(as_of)) if as_of else prices
