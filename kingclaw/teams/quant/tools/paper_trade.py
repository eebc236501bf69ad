from datetime import date, datetime, time, timedelta
from functools import partial
from zoneinfo import ZoneInfo

import msgspec

from kingclaw.errors import BadInput
from kingclaw.lib.dates import parse_day
from kingclaw.sdk import ToolContext, Words, list_flows, read_flow
from kingclaw.teams.quant import fundamentals_card
from kingclaw.teams.quant.market.backtest import Result, opening_orders, with_promise
from kingclaw.teams.quant.market.holdout import score_since
from kingclaw.teams.quant.market.ticket import Ticket
from kingclaw.teams.quant.paper_report import paper_summary
from kingclaw.teams.quant.portfolio.live.signals import make_signal
from kingclaw.teams.quant.portfolio.quotes import next_session
from kingclaw.teams.quant.portfolio.stream import read_portfolio
from kingclaw.teams.quant.portfolio.tickets.events import Signal
from kingclaw.teams.quant.prices import FlowPrices, cause_only_in_log, in_sandbox
from kingclaw.teams.quant.sources.facts import Facts, facts_of
from proto.plan import DATA
from proto.views import Flow

BY_ORDER_ONLY = True
_REQUESTS = 6  # to each source: enough to reach the list of ex-dates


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
    next_orders: Ticket | None = None
    signal: Signal | None = None  # only of a live strategy


async def paper_trade(context: ToolContext) -> Paper:
    """Run an approved strategy's code to the latest close: its fills, next orders and result so far."""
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
    last, code, result = prices.bars[-1], approved["code"], None
    with cause_only_in_log(context, "paper_failed", "the latest prices"):
        if last.day >= since:
            run = partial(score_since, symbol=instrument.symbol)
            result, _ = await in_sandbox(instrument, run, code, prices, since)
            ticket = result.next_orders
        else:
            ticket = await in_sandbox(
                instrument, partial(opening_orders, symbol=instrument.symbol), code, prices
            )
    assert ticket is not None
    trades = msgspec.to_builtins(result.trade_list) if result else []
    if result:
        result = with_promise(result, (flow.packet.section("strategy") or {}).get("risk_per_trade"))
        # The list is in adjusted prices, and would be stored again after every close.
        result = msgspec.structs.replace(result, trade_list=[], next_orders=None)
    expected = {name: approved["figures"][name] for name in ("annual_return", "max_drawdown", "sharpe")}
    paper = Paper(
        instrument.symbol,
        flow.id,
        since,
        last.time,
        last.close,
        ticket.position,
        result,
        expected,
        next_orders=ticket,
    )

    facts = None
    if await _is_live(context):
        facts = await _facts(context)
        day_after = datetime.combine(last.day + timedelta(1), time.min, ZoneInfo(instrument.timezone))
        session = await next_session(log, context.settings, instrument.symbol, day_after)
        fills = result.latest_fills if result else []
        paper.signal = make_signal(instrument.symbol, prices, ticket, fills, session, facts)

    earlier = await list_flows(
        log, ["completed"], 5, order=context.flow.plan.order, params={"strategy": flow.id}
    )
    results = (each.result.content for each in earlier if each.result and not _is_for_going_live(each))
    if (before := next(results, None)) is None or before["last"] != last.time:
        paper.summary = paper_summary(msgspec.to_builtins(paper), before, context.company.words, trades)
        if ticket.limit or ticket.stop or ticket.target:
            events = _events(facts or await _facts(context), last.day + timedelta(1), context.company.words)
            paper.summary = "\n".join([paper.summary, *events])
        if paper.signal:
            paper.summary += "\n" + context.company.words("live.paper_only")
    return paper


def _is_for_going_live(run: Flow) -> bool:
    """That run is posted nowhere, so it does not stand for its day's report."""
    return run.unattended is not None and run.unattended.silent and not run.unattended.job


async def _is_live(context: ToolContext) -> bool:
    """A run on a file that it was given, or as of another day, says nothing of the next session."""
    flow = context.flow
    if flow.mode != "live" or flow.as_of or DATA in flow.files:
        return False
    running = (await read_portfolio(context.log)).live.running
    return any(each.id == flow.params["strategy"] for each in running)


async def _facts(context: ToolContext) -> Facts | None:
    found, _ = await facts_of(context, [FlowPrices(context).instrument], requests=_REQUESTS)
    return next(iter(found.values()), None)


def _events(facts: Facts | None, since: date, words: Words) -> list[str]:
    """A stop that is left as posted may be set off by a dividend alone."""
    if facts is None:
        return []
    lines = fundamentals_card.warnings(msgspec.to_builtins(facts), words, since)
    if not (facts.history and facts.history.ex_dates_known):
        lines.append(words("ticket.ex_dates_unseen"))
    return [f"⚠️ {line}" for line in lines]
