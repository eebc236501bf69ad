from typing import Annotated, Any

import msgspec

from kingclaw.sdk import ToolContext
from kingclaw.teams.quant.market import backtest as engine
from kingclaw.teams.quant.market.curve import with_traded
from kingclaw.teams.quant.market.deflation import fingerprint
from kingclaw.teams.quant.market.sandbox import RULES
from kingclaw.teams.quant.prices import FlowPrices, in_sandbox
from proto.base import Text, doc
from proto.task_events import StrategyTried


class Run(msgspec.Struct):
    run: int
    figures: dict[str, Any]  # a Result, and what its prices were `adjusted` for
    curve: str  # the hash of the stored equity curve


async def backtest(context: ToolContext, code: Annotated[Text, doc(RULES)]) -> Run:
    """Backtest a strategy with the instrument's costs and shorting rule. Judge it against `equal_exposure`,
    which holds the strategy's `average_position` throughout; `buy_and_hold` is fully invested. The latest
    part of the prices is held out: you never see how it does there. Every distinct strategy that is run is
    counted, and the chairman sees the Sharpe ratio discounted for that count, so do not search.
    Returns, drawdown, win rate, exposure and position are fractions: 0.05 is 5%."""
    flow = FlowPrices(context)
    prices, instrument = await flow.in_sample(), flow.instrument
    result, curve = await in_sandbox(instrument, engine.backtest_with_curve, code, prices)
    context.record(StrategyTried(instrument.symbol, fingerprint(code), result.sharpe, result.bars))
    series = (await flow.checked(prices.bars[-1].day)).series
    curve = with_traded(msgspec.structs.replace(curve, symbol=flow.symbol), series)
    adjusted = None if instrument.market == "crypto" else series.adjustment  # a coin pays no dividend
    figures = msgspec.to_builtins(result) | {"adjusted": adjusted}
    return Run(context.call_number, figures, await context.log.store_blob(msgspec.json.encode(curve)))
