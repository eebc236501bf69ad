import math

import msgspec

from kingclaw.errors import BadInput
from kingclaw.sdk import Dossier, ToolContext, load_dossier, read_facts
from kingclaw.teams.quant.market.backtest import Result, backtest_with_curve
from kingclaw.teams.quant.market.curve import Curve, Level, joined, with_traded
from kingclaw.teams.quant.market.deflation import deflated_sharpe
from kingclaw.teams.quant.market.holdout import holdout_start, score_since
from kingclaw.teams.quant.prices import FlowPrices, cause_only_in_log, in_sandbox
from proto.task_events import StrategyTried

BY_ORDER_ONLY = True


class Score(msgspec.Struct):
    """`held_out` is null if the history is too short to spare any."""

    held_out: Result | None
    trials: int
    deflated_sharpe: float | None
    position: float
    curve: str


async def holdout_score(context: ToolContext) -> Score:
    """Score the flow's backtested strategy on the prices that were held out from its author."""
    dossier = await load_dossier(context.log, context.flow.flow)
    if (work := dossier.work_of("backtest")) is None:
        raise BadInput("this flow has no backtest to score")
    flow, code = FlowPrices(context), work.content["code"]
    series, instrument = (await flow.checked()).series, flow.instrument
    prices, start = series.adjusted(), holdout_start(series.traded)
    with cause_only_in_log(context, "holdout_failed", "the held-out prices"):
        whole, curve = await in_sandbox(instrument, backtest_with_curve, code, prices)
        held_out, later = (
            await in_sandbox(instrument, score_since, code, prices, start) if start else (None, None)
        )
    # A rehearsal's trials count only for rehearsals. Of two runs of one strategy, the later counts.
    tried = await read_facts(context.log, StrategyTried, symbol=instrument.symbol)
    bodies = (event.body for event in tried if event.rehearsal == context.flow.rehearsal)
    trials = {body.fingerprint: body for body in bodies if isinstance(body, StrategyTried)}
    tested = msgspec.convert(work.content["figures"], Result)
    # A trial on a few weeks has a wild ratio, whose noise would otherwise count against every later strategy.
    sharpes = [trial.sharpe * math.sqrt(min(trial.bars / tested.bars, 1)) for trial in trials.values()]
    if start and later:
        [earlier] = await context.log.blobs([work.content["curve"]])
        curve = joined(curve, msgspec.json.decode(earlier, type=Curve), later, start)
    curve = msgspec.structs.replace(curve, symbol=flow.symbol, levels=_levels(dossier))
    curve = with_traded(curve, series)
    return Score(
        held_out,
        len(sharpes),
        deflated_sharpe(tested, sharpes),
        whole.final_position,
        await context.log.store_blob(msgspec.json.encode(curve)),
    )


def _levels(dossier: Dossier) -> list[Level]:
    """Those that the flow's own reports name, for the chart."""
    levels = []
    if structure := dossier.work_of("market_structure"):
        levels += [Level(each["price"], "support") for each in structure.content["supports"]]
        levels += [Level(each["price"], "resistance") for each in structure.content["resistances"]]
    if (strategy := dossier.work_of("strategy")) and strategy.content["invalidation_price"]:
        levels.append(Level(strategy.content["invalidation_price"], "invalidation"))
    return levels
