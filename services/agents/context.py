"""What a tool may reach: the company, and its flow's files, cut to the flow's as-of date."""

import asyncio
import functools
from dataclasses import dataclass
from datetime import date

from kingclaw.bus import Bus
from kingclaw.company.schema import Company
from kingclaw.errors import BadInput, unknown
from kingclaw.log.store import EventLog
from kingclaw.market.bars import Prices
from kingclaw.market.prices import read_prices
from kingclaw.settings import Settings
from proto.flow_events import FlowStarted
from proto.plan import EARLIER, FileRef
from proto.work import Assignment

_read_prices = functools.lru_cache(maxsize=2)(read_prices)


@dataclass(frozen=True)
class ToolContext:
    log: EventLog
    bus: Bus
    company: Company
    settings: Settings
    flow: FlowStarted
    given: Assignment
    call_number: int  # 1 for the task's first call of this tool
    key: str  # the same again if a crash repeats this call

    def file(self, name: str) -> FileRef:
        """By the name that it was attached under. Of two with one name, the later."""
        newest_first = sorted(self.flow.files.items(), key=lambda item: item[0].startswith(EARLIER))
        for _, file in newest_first:
            if file.name == name:
                return file
        raise BadInput(unknown("file", name, {file.name for file in self.flow.files.values()}))

    async def prices(self) -> Prices:
        file = self.flow.files.get("data")
        if file is None:
            raise BadInput("this flow has no price file; it must be started with one (--data FILE)")
        [content] = await self.log.blobs([file.hash])
        prices = await asyncio.to_thread(_read_prices, content, file.name)
        as_of = self.flow.params.get("as_of")
        return prices.until(date.fromisoformat(as_of)) if as_of else prices
