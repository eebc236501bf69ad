from datetime import date

import msgspec

from kingclaw.errors import BadInput
from kingclaw.lib.dates import parse_day
from kingclaw.sdk import ToolContext, list_flows, read_flow
from kingclaw.teams.quant.figures import paper_summary
from kingclaw.teams.quant.market.backtest import Result, backtest
from kingclaw.teams.quant.market.holdout import score_since
from kingclaw.teams.quant.prices import FlowPrices, cause_only_in_log, in_sandbox

BY_ORDER_ONLY = True


class Paper(msgspec.Struct):
    """`result` is null until the first bar after the approval has closed."""

    symbol: str
    strategy: str
    since: date
    last: str
    last_close: float
    position: float
    result: Result | None
    backtest: dict[str, float | None]
    summary: str = ""  # empty if there is no new bar


async def paper_trade(context: ToolContext) -> Paper:
    """Run an approved strategy's code to the latest close: its position, and its result so far."""
    log, params, instrument = context.log, context.flow.params, FlowPrices(context).instrument
    flow = await read_flow(log, params["strategy"])
    if not (flow and flow.packet and flow.packet.goes_on_paper and flow.approvals[-1].status == "approved"):
        raise BadInput(f"flow {params['strategy'][:40]} has no approved strategy to trade on paper")
    if flow.params["symbol"] != instrument.symbol:
        raise BadInput(f"that strategy was approved for {flow.params['symbol']}, not {instrument.symbol}")
    approved, prices, since = (
        flow.packet.section("backtest"),
        await FlowPrices(context).prices(),
        parse_day(params["since"]),
    )
    assert approved is not None
    last, result = prices.bars[-1], None
    with cause_only_in_log(context, "paper_failed", "the latest prices"):
        if last.day >= since:
            result, _ = await in_sandbox(instrument, score_since, approved["code"], prices, since)
        position = (result or await in_sandbox(instrument, backtest, approved["code"], prices)).final_position
    expected = {name: approved["figures"][name] for name in ("annual_return", "max_drawdown", "sharpe")}
    paper = Paper(instrument.symbol, flow.id, since, last.time, last.close, position, result, expected)

    earlier = await list_flows(
        log, ["completed"], 5, order=context.flow.plan.order, params={"symbol": instrument.symbol}
    )
    results = (each.result.content for each in earlier if each.result and each.params["strategy"] == flow.id)
    if (before := next(results, None)) is None or before["last"] != last.time:
        paper.summary = paper_summary(msgspec.to_builtins(paper), before, context.company.words)
    return paper
