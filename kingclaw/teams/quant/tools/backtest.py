from typing import Annotated

import msgspec

from kingclaw.sdk import ToolContext
from kingclaw.teams.quant.market import backtest as engine
from kingclaw.teams.quant.market.deflation import fingerprint
from kingclaw.teams.quant.market.sandbox import RULES
from kingclaw.teams.quant.prices import FlowPrices, in_sandbox
from proto.base import Text, doc
from proto.task_events import StrategyTried


class Run(msgspec.Struct):
    run: int
    figures: engine.Result
    curve: str  # the hash of the stored equity curve


async def backtest(context: ToolContext, code: Annotated[Text, doc(RULES)]) -> Run:
    """Backtest a strategy with the instrument's costs and shorting rule, beside buy-and-hold. The most recent
    part of the prices is held out: you never see how it does there. Every distinct strategy that is run is
    counted, and the chairman sees the Sharpe ratio discounted for that count, so do not search.
    Returns, drawdown, win rate and exposure are fractions: 0.05 is 5%."""
    prices, instrument = await FlowPrices(context).in_sample(), FlowPrices(context).instrument
    figures, curve = await in_sandbox(instrument, engine.backtest_with_curve, code, prices)
    context.record(StrategyTried(instrument.symbol, fingerprint(code), figures.sharpe, figures.bars))
    return Run(context.call_number, figures, await context.log.store_blob(msgspec.json.encode(curve)))
