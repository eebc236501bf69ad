from functools import partial
from typing import Annotated, Any

import msgspec

from kingclaw.sdk import ToolContext, load_dossier
from kingclaw.teams.quant.market import backtest as engine
from kingclaw.teams.quant.market.curve import with_traded
from kingclaw.teams.quant.market.deflation import fingerprint
from kingclaw.teams.quant.market.indicators import rounded
from kingclaw.teams.quant.market.sandbox import RULES
from kingclaw.teams.quant.market.trades import TradeRecord
from kingclaw.teams.quant.portfolio.risk.research import backtest_breaches
from kingclaw.teams.quant.prices import FlowPrices, in_sandbox
from kingclaw.teams.quant.score.earlier import refuse_rejected_code
from proto.base import Text, doc
from proto.task_events import StrategyTried

_TRADES_SHOWN = 3
# The orders after the last in-sample bar are years old, and could be taken for today's.
_NOT_SHOWN = ("trade_list", "latest_fills", "next_orders", "capital", "unaffordable")


class Run(msgspec.Struct, omit_defaults=True):
    run: int
    figures: dict[str, Any]  # a Result with a few of its trades, and what its prices were `adjusted` for
    curve: str  # the hash of the stored equity curve, which has the whole trade list
    breaches: list[str] = []  # of his limits


async def backtest(context: ToolContext, code: Annotated[Text, doc(RULES)]) -> Run:
    """Backtest a strategy with the instrument's costs and shorting rule. Judge it against `equal_exposure`,
    which holds the strategy's `average_position` throughout; `buy_and_hold` is fully invested. The latest
    part of the prices is held out: you never see how it does there. Every distinct strategy that is run is
    counted, and the chairman sees the Sharpe ratio discounted for that count, so do not search.
    Returns, drawdown, win rate, exposure and position are fractions: 0.05 is 5%. Wins, losses and risks are
    fractions of equity, after costs. `stop_risk` counts the trades that lost more than their own stop and
    size allowed, and `promised_risk` those that lost more than the strategy's `risk_per_trade`."""
    await refuse_rejected_code(context, code)
    flow = FlowPrices(context)
    prices, instrument = await flow.in_sample(), flow.instrument
    run = partial(engine.backtest_with_curve, symbol=flow.symbol)
    result, curve = await in_sandbox(instrument, run, code, prices)
    strategy = (await load_dossier(context.log, context.flow.flow)).work_of("strategy")
    result = engine.with_promise(result, strategy.content.get("risk_per_trade") if strategy else None)
    context.record(StrategyTried(instrument.symbol, fingerprint(code), result.sharpe, result.bars))
    series = (await flow.checked(prices.bars[-1].day)).series
    curve = with_traded(msgspec.structs.replace(curve, symbol=flow.symbol), series)
    adjusted = None if instrument.market == "crypto" else series.adjustment  # a coin pays no dividend
    figures = _figures(result) | {"adjusted": adjusted}
    stored = await context.log.store_blob(msgspec.json.encode(curve))
    return Run(context.call_number, figures, stored, await backtest_breaches(context, figures))


def _figures(result: engine.Result) -> dict[str, Any]:
    """Every later role reads these, so they stay small."""
    losers = [trade for trade in result.trade_list if trade.equity_return < 0]
    worst = sorted(losers, key=lambda trade: trade.equity_return)[:_TRADES_SHOWN]
    figures = {name: value for name, value in msgspec.to_builtins(result).items() if name not in _NOT_SHOWN}
    return figures | {
        "worst_trades": [_brief(trade) for trade in worst],
        "latest_trades": [_brief(trade) for trade in result.trade_list[-_TRADES_SHOWN:]],
    }


def _brief(trade: TradeRecord) -> dict[str, Any]:
    return {
        name: rounded(value, 6 if name.endswith("price") else 4) if isinstance(value, float) else value
        for name, value in msgspec.to_builtins(trade).items()
    }
