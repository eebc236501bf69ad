"""Keeps tickets in step with paper runs, with the clock, and with the flows that ask for their approval."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from kingclaw.sdk import Company, EventLog, TeamContext, list_flows, read_flow
from kingclaw.teams.quant import paper
from kingclaw.teams.quant.portfolio.check import quotes_needed
from kingclaw.teams.quant.portfolio.events import EntryBooked
from kingclaw.teams.quant.portfolio.limits import LimitsSet
from kingclaw.teams.quant.portfolio.live.issuing import issue, wanted
from kingclaw.teams.quant.portfolio.live.paper_jobs import paper_jobs
from kingclaw.teams.quant.portfolio.live.upkeep import record, upkeep
from kingclaw.teams.quant.portfolio.live.wording import headline
from kingclaw.teams.quant.portfolio.quotes import Quote, last_quotes, next_session, refresh_quotes
from kingclaw.teams.quant.portfolio.state import Portfolio
from kingclaw.teams.quant.portfolio.stream import STREAM, portfolio_of, read_portfolio
from kingclaw.teams.quant.portfolio.tickets.events import ExDate, OrderTicket, Signal, TicketClosed, WentLive
from kingclaw.teams.quant.portfolio.tickets.state import Ticket
from kingclaw.teams.quant.portfolio.valuation import day_of
from proto.events import Body, Event, types
from proto.flow_events import FlowEnded, FlowStarted
from proto.plan import Unattended
from proto.views import OPEN, Flow

ORDER = "ticket"
_OF_STREAM = types(EntryBooked, LimitsSet, TicketClosed)
TRIGGERS = [FlowEnded.TYPE, *_OF_STREAM]
_QUOTE_SECONDS = 20.0
_RECENT = 50


async def react(event: Event | None, context: TeamContext) -> None:
    """Each step works from the stream as it is now, so it mends whatever a crash left half done."""
    if event and not await _matters(event, context.log):
        return
    portfolio = await read_portfolio(context.log)
    if portfolio.live.running or portfolio.open_orders():
        await _keep_up(event, portfolio, context)
        await _issue(context)
    if portfolio.live.strategies:
        await reconcile(context)


async def _keep_up(event: Event | None, portfolio: Portfolio, context: TeamContext) -> None:
    words, now = context.company.words, context.now
    flow = await read_flow(context.log, event.flow) if event and event.flow else None
    if flow and (signal := _signal_of(flow, portfolio)):
        strategy, due = flow.params["strategy"], await _carried_over(signal, flow.params["symbol"], context)
        await _change(context, "signal", lambda state: record(state, strategy, due, now, words))

    jobs = {each["strategy"]: each["symbol"] for each in await paper_jobs(context.log, context.company)}
    known, today = {*portfolio.live.strategies}, now.astimezone(context.company.zone).date()

    def kept_up(state: Portfolio) -> list[Body]:
        # One that went live after the jobs were read has a job that is not among them.
        later = {each.id: each.symbol for each in state.live.running if each.id not in known}
        return upkeep(state, jobs | later, now, today, words)

    await _change(context, "upkeep", kept_up)


async def reconcile(context: TeamContext) -> None:
    """A pending ticket has a flow, and no other waits for an approval."""
    words, live = context.company.words, (await read_portfolio(context.log)).live
    for ticket in (each for each in live.tickets.values() if each.status == "pending"):
        name = ticket.order.id
        unattended = Unattended(title=headline(ticket.order, words), silent=True)
        started = await context.start(
            ORDER, key=flow_key(ticket.order), params={"ticket": name}, unattended=unattended
        )
        if (flow := await read_flow(context.log, started)) and not flow.is_open:
            await _close(name, flow, context)
    for flow in await list_flows(context.log, OPEN, None, order=ORDER):
        found = live.tickets.get(flow.params["ticket"])
        # One that he has approved is its check's to refuse, which tells him why.
        if found and found.status != "pending" and (flow.pending or not flow.approvals):
            reason = next(iter(found.reasons), words("live.by_hand" if found.fills else "live.by_halt"))
            await context.withdraw(flow.id, reason)


def flow_key(order: OrderTicket) -> str:
    return f"ticket-{order.strategy}-{order.id}"


async def run_paper(went: WentLive, context: TeamContext) -> None:
    """For the first signal, which would otherwise wait for the next close."""
    await context.start(
        paper.ORDER,
        key=f"live-{went.strategy}-{went.at.isoformat()}",
        params={"symbol": went.symbol, "strategy": went.strategy, "since": went.paper_since},
        unattended=Unattended(silent=True),
    )


async def guard_job(params: Mapping[str, str], log: EventLog, company: Company) -> str | None:
    live = (await read_portfolio(log)).live
    strategy = next((each for each in live.running if each.id == params.get("strategy")), None)
    return company.words("live.guarded_job", symbol=strategy.symbol) if strategy else None


async def guard_ticket(params: Mapping[str, str], log: EventLog, company: Company) -> str | None:
    return company.words("live.guarded_ticket")


async def _matters(event: Event, log: EventLog) -> bool:
    """Of a statement's many entries, only the last does."""
    if event.flow is None or event.type != FlowEnded.TYPE:
        recent = await log.tail(STREAM.stream, _RECENT)
        return not any(each.version > event.version and each.type in _OF_STREAM for each in recent)
    with suppress(msgspec.DecodeError):  # he is told of a damaged flow
        for started in await log.flow(event.flow, [FlowStarted.TYPE]):
            return isinstance(started.body, FlowStarted) and started.body.plan.order in (paper.ORDER, ORDER)
    return False


def _signal_of(flow: Flow, portfolio: Portfolio) -> Signal | None:
    strategy = portfolio.live.strategies.get(flow.params.get("strategy", ""))
    if not (strategy and flow.order == paper.ORDER and flow.status == "completed" and flow.result):
        return None
    is_its_own = flow.mode == "live" and flow.params["since"] == strategy.paper_since
    return msgspec.convert(flow.result.content.get("signal"), Signal | None) if is_its_own else None


async def _carried_over(signal: Signal, symbol: str, context: TeamContext) -> Signal:
    """To the next session, if its own has neither a bar nor a quote: a typhoon day is in no calendar."""
    if context.now < signal.expires_at:
        return signal
    quote = (await _quotes(context, [symbol])).get(symbol)
    if quote is None or day_of(quote) != signal.day:
        return signal
    session = await next_session(context.log, context.settings, symbol, context.now)
    ex_date: ExDate = "unseen" if signal.ex_date == "none" else signal.ex_date
    return replace(signal, session=session.day, expires_at=session.closes, ex_date=ex_date)


async def _quotes(context: TeamContext, symbols: list[str]) -> Mapping[str, Quote]:
    with suppress(TimeoutError):
        async with asyncio.timeout(_QUOTE_SECONDS):
            await refresh_quotes(context, symbols)
    return await last_quotes(context.log, symbols)


async def _issue(context: TeamContext) -> None:
    portfolio, now = await read_portfolio(context.log), context.now
    orders = [order for each in portfolio.live.running if (order := wanted(portfolio, each, now))]
    if not orders:
        return
    symbols = sorted({name for order in orders for name in quotes_needed(portfolio, Ticket(order).rest)})
    quotes = await _quotes(context, symbols)
    await _change(context, "issue", lambda state: issue(state, quotes, now, context.company.words))


async def _close(name: str, flow: Flow, context: TeamContext) -> None:
    """What became of an action is for `sending` to record."""
    if any(approval.action and not approval.trial for approval in flow.approvals):
        return
    closed = TicketClosed(name, "declined" if flow.status == "rejected" else "cancelled")
    await _change(
        context, name, lambda state: [closed] if state.live.tickets[name].status == "pending" else []
    )


async def _change(context: TeamContext, key: str, decide: Callable[[Portfolio], list[Body]]) -> None:
    await context.change(STREAM, lambda events: decide(portfolio_of(events)), key=key)
