import math
from functools import partial

import msgspec

from kingclaw.errors import BadInput
from kingclaw.sdk import Content, Dossier, ToolContext, load_dossier, read_facts
from kingclaw.teams.quant.market.backtest import Result, backtest_with_curve, with_promise
from kingclaw.teams.quant.market.curve import Curve, Level, joined, with_closes, with_traded
from kingclaw.teams.quant.market.deflation import counted_trials, deflated_sharpe
from kingclaw.teams.quant.market.holdout import holdout_start, score_since
from kingclaw.teams.quant.market.ticket import Ticket
from kingclaw.teams.quant.market.trades import TradeRecord
from kingclaw.teams.quant.portfolio.risk.research import for_packet
from kingclaw.teams.quant.prices import FlowPrices, cause_only_in_log, in_sandbox
from proto.task_events import StrategyTried

BY_ORDER_ONLY = True
_MOST_TRADES = 300  # of each sample, in the packet's attachment


class Score(msgspec.Struct):
    """`held_out` is null if the history is too short to spare any.

    `next_orders` are those of the rule as it has run over every bar. They tell of held-out prices, so they
    are for his card alone. `tested_trades` are the latest of the in-sample backtest.
    """

    held_out: Result | None
    trials: int
    deflated_sharpe: float | None
    position: float
    curve: str
    next_orders: Ticket | None = None
    tested_trades: list[TradeRecord] = []


async def holdout_score(context: ToolContext) -> Content:
    """Score the flow's backtested strategy on the prices that were held out from its author."""
    dossier = await load_dossier(context.log, context.flow.flow)
    if (work := dossier.work_of("backtest")) is None:
        raise BadInput("this flow has no backtest to score")
    flow, code = FlowPrices(context), work.content["code"]
    series, instrument = (await flow.checked()).series, flow.instrument
    prices, start = series.adjusted(), holdout_start(series.traded)
    run_whole = partial(backtest_with_curve, symbol=flow.symbol)
    run_since = partial(score_since, symbol=flow.symbol)
    with cause_only_in_log(context, "holdout_failed", "the held-out prices"):
        whole, curve = await in_sandbox(instrument, run_whole, code, prices)
        held_out, later = (
            await in_sandbox(instrument, run_since, code, prices, start) if start else (None, None)
        )
    # A rehearsal's trials count only for rehearsals.
    tried = await read_facts(context.log, StrategyTried)  # of any symbol, since a pick may be of a peer
    bodies = (event.body for event in tried if event.rehearsal == context.flow.rehearsal)
    trials = counted_trials([b for b in bodies if isinstance(b, StrategyTried)], instrument.symbol, code)
    tested = msgspec.convert(work.content["figures"], Result)
    # A trial on a few weeks has a wild ratio, whose noise would otherwise count against every later strategy.
    sharpes = [trial.sharpe * math.sqrt(min(trial.bars / tested.bars, 1)) for trial in trials]
    tested_trades = whole.trade_list
    if start and later:
        [stored] = await context.log.blobs([work.content["curve"]])
        earlier = msgspec.json.decode(stored, type=Curve)
        curve, tested_trades = joined(curve, earlier, later, start), earlier.trade_list
    curve = msgspec.structs.replace(curve, symbol=flow.symbol, levels=_levels(dossier))
    curve = with_closes(with_traded(curve, series), prices.bars)
    score = Score(
        _for_packet(held_out, dossier) if held_out else None,
        len(sharpes),
        deflated_sharpe(tested, sharpes),
        whole.final_position,
        await context.log.store_blob(msgspec.json.encode(curve)),
        whole.next_orders,
        tested_trades[-_MOST_TRADES:],
    )
    fields: Content = msgspec.to_builtins(score)
    return fields | await for_packet(context, dossier, fields["held_out"])


def _for_packet(result: Result, dossier: Dossier) -> Result:
    strategy = dossier.work_of("strategy")
    result = with_promise(result, strategy.content.get("risk_per_trade") if strategy else None)
    trades = result.trade_list[-_MOST_TRADES:]
    return msgspec.structs.replace(result, trade_list=trades, latest_fills=[], next_orders=None)


def _levels(dossier: Dossier) -> list[Level]:
    """Those that the flow's own reports name, for the chart."""
    levels = []
    if structure := dossier.work_of("market_structure"):
        levels += [Level(each["price"], "support") for each in structure.content["supports"]]
        levels += [Level(each["price"], "resistance") for each in structure.content["resistances"]]
    if (strategy := dossier.work_of("strategy")) and strategy.content["invalidation_price"]:
        levels.append(Level(strategy.content["invalidation_price"], "invalidation"))
    return levels
