"""Live strategies in Discord, with no model: his commands, the notices, and their buttons."""

import re
import unicodedata
from decimal import Decimal

from kingclaw.sdk import (
    BadInput,
    Button,
    ChatCommand,
    ChatContext,
    Company,
    EventLog,
    Message,
    PostButtons,
    TeamNotice,
    Words,
)
from kingclaw.teams.quant import paper
from kingclaw.teams.quant.portfolio.events import ZERO
from kingclaw.teams.quant.portfolio.holdings import LOT, is_taiwanese
from kingclaw.teams.quant.portfolio.limits.strategy import size_limit
from kingclaw.teams.quant.portfolio.live import requests
from kingclaw.teams.quant.portfolio.live.overview import overview_text
from kingclaw.teams.quant.portfolio.live.paper_jobs import find_on_paper
from kingclaw.teams.quant.portfolio.live.requests import GO_LIVE, HALT, REPORT, GoLive, Halt
from kingclaw.teams.quant.portfolio.live.rules import Report, find_ticket
from kingclaw.teams.quant.portfolio.live.wording import headline
from kingclaw.teams.quant.portfolio.state import Portfolio
from kingclaw.teams.quant.portfolio.stream import read_portfolio
from kingclaw.teams.quant.portfolio.tickets.events import Advised, TicketRefused
from kingclaw.teams.quant.portfolio.tickets.state import Ticket
from kingclaw.teams.quant.portfolio.wording import money, number
from proto.events import Event, types
from proto.views import Flow

_ROLE = "quant_strategist"
_OFFERED = (Decimal("0.1"), Decimal("0.25"))  # of his cash, that a paper post's buttons would put in
_NUMBER = r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?"
_SYMBOL = r"[A-Z0-9][A-Z0-9_.-]{0,31}"
_END = r"\s*[。.!！]*"
_HALT = (
    rf"(?:請|全部|立刻)?(?:停止|暫停|停掉|關閉)\s*(?:所有|全部|(?P<symbol>{_SYMBOL}))?\s*的?實盤(?:策略|交易)?{_END}"
    rf"|(?:halt|stop)\s+(?:all\s+)?live(?:\s+(?:strategies|trading|(?P<other>{_SYMBOL})))?{_END}"
)
_LIVE = (
    rf"(?P<symbol>{_SYMBOL})\s*(?:的?策略)?\s*(?:用|以|(?P<english>go live with))\s*"
    rf"(?P<sum>{_NUMBER})\s*(?P<unit>萬)?元?\s*(?(english)|上實盤){_END}"
)
_FILL = (
    rf"(?P<ticket>[TＴ]\d+)\s*(?:全部|已)?(?:成交|filled)\s*"
    rf"(?:(?:(?P<lots>{_NUMBER})\s*(?:張|lots?)\s*)?(?:(?P<shares>{_NUMBER})\s*(?:股|shares?)\s*)?"
    rf"|(?P<bare>{_NUMBER})\s+)(?:[,，@]|at|價格|均價)?\s*(?P<price>{_NUMBER})?\s*元?{_END}"
)
_UNFILLED = (
    r"(?P<ticket>[TＴ]\d+)\s*(?:其餘|剩下的?|rest\s+)?"
    rf"(?:沒有?成交|未成交|沒下單|已?取消|not filled|cancell?ed){_END}"
)


def _number(typed: str | None) -> Decimal:
    return Decimal(unicodedata.normalize("NFKC", typed or "0").replace(",", ""))


async def _halt(match: re.Match[str], context: ChatContext) -> Message:
    halted = await context.send(HALT, Halt(symbol=match["symbol"] or match["other"] or ""))
    return Message(await requests.halt_done(halted, context.log, context.company))


async def _go_live(match: re.Match[str], context: ChatContext) -> Message:
    chosen = await find_on_paper(context.log, context.company, match["symbol"])
    request = GoLive(
        strategy=chosen.flow.id, capital=_number(match["sum"]) * (10_000 if match["unit"] else 1)
    )
    button = Button(context.company.words("live.confirm"), GO_LIVE.subject, request)
    return Message(await requests.ask_live(request, context.log, context.company), [button])


async def _fill(match: re.Match[str], context: ChatContext) -> Message:
    words = context.company.words
    order = find_ticket(await read_portfolio(context.log), match["ticket"], words).order
    if (match["bare"] and is_taiwanese(order.symbol)) or (match["lots"] and not is_taiwanese(order.symbol)):
        raise BadInput(words("live.which_unit", id=order.id))
    is_sized = any(match[name] for name in ("lots", "shares", "bare"))
    shares = _number(match["lots"]) * LOT + _number(match["shares"] or match["bare"])
    price = _number(match["price"]) if match["price"] else None
    return await _report(Report(ticket=order.id, price=price, shares=shares if is_sized else None), context)


async def _unfilled(match: re.Match[str], context: ChatContext) -> Message:
    return await _report(Report(ticket=match["ticket"], final=True), context)


async def _report(request: Report, context: ChatContext) -> Message:
    reply = await context.send(REPORT, request)
    return Message(await requests.report_done(reply, context.log, context.company))


async def _overview(match: re.Match[str], context: ChatContext) -> Message:
    return Message(overview_text(await read_portfolio(context.log), context.company.words))


async def _tell(event: Event, log: EventLog, company: Company) -> Message | None:
    words, role = company.words, _ROLE if _ROLE in company.roles else "ceo"
    match event.body:
        case TicketRefused(ticket=order, reasons=reasons):
            lines = [words("live.refused", ticket=headline(order, words)), *reasons, words("live.will_retry")]
            return Message("\n".join(lines), role=role, urgent=True)
        case Advised(ticket=None) as advice:
            return Message(advice.text, role=role, urgent=advice.urgent)
        case Advised(ticket=str(name)) as advice:
            portfolio = await read_portfolio(log)
            if (ticket := portfolio.live.tickets[name]).is_open:
                return Message(advice.text, answers(portfolio, ticket, words), role, urgent=advice.urgent)
    return None


def answers(portfolio: Portfolio, ticket: Ticket, words: Words) -> list[Button]:
    """Each names its price: the session's open if the order would have filled there, or else its limit."""
    order = ticket.order
    signal = portfolio.live.strategies[order.strategy].signal
    opened = signal.open if signal and signal.day == order.session else None
    prices = [opened] if opened and (order.price - opened) * order.sign > 0 else []
    if not (order.at_open and (order.reduces or prices)):
        prices.append(order.price)
    rest = "_rest" if ticket.fills else ""
    filled = (
        Button(words(f"live.all_at{rest}", price=number(p)), REPORT.subject, Report(ticket=order.id, price=p))
        for p in prices
    )
    return [
        *filled,
        Button(words(f"live.none_filled{rest}"), REPORT.subject, Report(ticket=order.id, final=True)),
    ]


async def _offers(flow: Flow, log: EventLog, company: Company) -> list[Button]:
    """Only once he keeps a ledger, which the sums come from."""
    words, portfolio = company.words, await read_portfolio(log)
    symbol, strategy = flow.params["symbol"], flow.params["strategy"]
    if any(each.id == strategy for each in portfolio.live.running):
        return [Button(words("live.halt_one"), HALT.subject, Halt(symbol=symbol))]
    try:
        chosen = await find_on_paper(log, company, strategy)
    except BadInput:
        return []
    cash = portfolio.cash.get(chosen.currency, ZERO)
    if flow.mode != "live" or cash <= 0:
        return []
    most = size_limit(portfolio.limits) or Decimal(1)
    sums = dict.fromkeys(_round(min(cash, cash * min(share, most) / chosen.largest)) for share in _OFFERED)
    return [
        Button(
            words("live.go_with", capital=money(each, chosen.currency)),
            GO_LIVE.subject,
            GoLive(strategy=strategy, capital=each),
            confirm=True,
        )
        for each in sums
    ]


def _round(amount: Decimal) -> Decimal:
    """Down, to two digits."""
    step = Decimal(10) ** (amount.adjusted() - 1)
    return amount // step * step


EXTENSIONS = (
    ChatCommand("halt_live", _HALT, _halt),
    ChatCommand("go_live", _LIVE, _go_live),
    ChatCommand("ticket_filled", _FILL, _fill),
    ChatCommand("ticket_unfilled", _UNFILLED, _unfilled),
    ChatCommand("live_overview", r"(?:實盤|委託單|tickets)[?？]?", _overview),
    TeamNotice("tickets", types(Advised, TicketRefused), _tell),
    PostButtons(paper.ORDER, _offers),
)
