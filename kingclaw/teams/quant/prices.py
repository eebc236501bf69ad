"""What the tools that run a strategy share."""

import asyncio
import threading
from collections.abc import Callable
from typing import TypeVar

from kingclaw.teams.quant.market.instruments import Instrument

T = TypeVar("T")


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
