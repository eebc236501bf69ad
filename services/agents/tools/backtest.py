import asyncio
import threading
from typing import Annotated

import msgspec

from kingclaw.market import backtest as engine
from kingclaw.market.costs import costs_for
from kingclaw.market.sandbox import RULES
from proto.base import Text, doc
from services.agents.context import ToolContext


class Run(msgspec.Struct):
    run: int
    figures: engine.Result
    curve: str  # the hash of the stored equity curve


async def backtest(context: ToolContext, code: Annotated[Text, doc(RULES)]) -> Run:
    """Backtest a strategy on all of this flow's price file, with the instrument's costs, beside buy-and-hold.
    Dividends are not included. Returns, drawdown, win rate and exposure are fractions: 0.05 is 5%.
    `final_position` is what the strategy wants after the last bar."""
    prices, costs = await context.prices(), costs_for(context.flow.params.get("symbol", ""))
    stop = threading.Event()
    try:
        figures, curve = await asyncio.to_thread(engine.backtest_with_curve, code, prices, costs, stop)
    finally:
        stop.set()  # cancelling the task does not end its thread
    return Run(context.call_number, figures, await context.log.store_blob(msgspec.json.encode(curve)))
