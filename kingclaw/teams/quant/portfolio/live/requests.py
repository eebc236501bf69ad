"""The requests about live strategies, which only he or his programs can send."""

from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal

from msgspec.structs import replace

from kingclaw.sdk import ChairmanRequest, Company, EventLog, TeamContext, TeamRequest, Words, clip
from kingclaw.teams.quant.portfolio.entries import checked_number
from kingclaw.teams.quant.portfolio.events import ZERO, EntryBooked
from kingclaw.teams.quant.portfolio.limits.strategy import of_packet, size_limit
from kingclaw.teams.quant.portfolio.live import rules
from kingclaw.teams.quant.portfolio.live.flows import reconcile, run_paper
from kingclaw.teams.quant.portfolio.live.overview import TicketView, ticket_view
from kingclaw.teams.quant.portfolio.live.paper_jobs import OnPaper, find_on_paper
from kingclaw.teams.quant.portfolio.live.position import live_position
from kingclaw.teams.quant.portfolio.live.rules import Report
from kingclaw.teams.quant.portfolio.live.wording import halt_text, ticket_line
from kingclaw.teams.quant.portfolio.quotes import last_quotes
from kingclaw.teams.quant.portfolio.state import Portfolio, evolve
from kingclaw.teams.quant.portfolio.stream import STREAM, portfolio_of, read_portfolio
from kingclaw.teams.quant.portfolio.tickets.events import Advised, Halted, WentLive
from kingclaw.teams.quant.portfolio.valuation import quoted_symbols, rate_of, value
from kingclaw.teams.quant.portfolio.wording import costs_text, money, percent, shares_text
from proto.base import Record
from proto.events import Body, Event


class GoLive(TeamRequest, frozen=True, kw_only=True):
    """`strategy` is its flow or its symbol. `capital` is in the symbol's currency."""

    strategy: str
    capital: Decimal


class GoneLive(Record, frozen=True, omit_defaults=False):
    strategy: str
    symbol: str
    capital: Decimal
    currency: str


class Halt(TeamRequest, frozen=True, kw_only=True):
    """Without a `symbol`, all of them."""

    symbol: str = ""


class Reported(TicketView):
    """`booked` is the entry that the report added, if any. A repeat has `changed` nothing."""

    booked: str | None
    changed: bool


async def _go_live(request: GoLive, context: TeamContext) -> GoneLive:
    words = context.company.words
    chosen = await find_on_paper(context.log, context.company, request.strategy)

    def decide(events: list[Event]) -> list[Body]:
        portfolio = portfolio_of(events)
        went = chosen.going_live(request.capital, portfolio, context.now, words)
        return rules.go_live(portfolio, went, words)

    went = (await context.change(STREAM, decide))[-1]
    assert isinstance(went, WentLive)
    await run_paper(went, context)
    return GoneLive(went.strategy, went.symbol, went.capital, went.currency)


async def ask_live(request: GoLive, log: EventLog, company: Company) -> str:
    words, now, portfolio = company.words, datetime.now(UTC), await read_portfolio(log)
    chosen = await find_on_paper(log, company, request.strategy)
    went = chosen.going_live(request.capital, portfolio, now, words)
    lines = [
        words("live.ask_live", symbol=went.symbol, capital=f"{money(went.capital)} {went.currency}"),
        words("live.which", id=went.strategy, title=clip(" ".join(went.title.split()), 80)),
        size_text(chosen, went.capital, words),
        words("live.what_follows"),
    ]
    return "\n".join([*lines, *await live_cautions(chosen, went.capital, log, words)])


def size_text(chosen: OnPaper, capital: Decimal, words: Words) -> str:
    most = money(capital * chosen.largest, chosen.currency)
    return words("live.puts_in", position=percent(chosen.largest), most=most)


async def live_cautions(chosen: OnPaper, capital: Decimal, log: EventLog, words: Words) -> list[str]:
    symbol, currency, capital = chosen.symbol, chosen.currency, checked_number(capital, "amount", words)
    portfolio, now = await read_portfolio(log), datetime.now(UTC)
    quotes, held = await last_quotes(log, quoted_symbols(portfolio)), live_position(portfolio, symbol)
    equity, rate = value(portfolio, quotes, now).value, rate_of(portfolio, currency, quotes, now)
    cash, most = portfolio.cash.get(currency, ZERO), size_limit(portfolio.limits)
    put_in = capital * chosen.largest

    def lines() -> Iterator[str]:
        for each in portfolio.live.running:
            if each.symbol == symbol:
                yield words("live.takes_over", id=each.id, capital=money(each.capital, currency))
        if held.shares:
            yield words("live.inherits", shares=shares_text(symbol, held.shares, words))
        if not portfolio.entries:
            yield words("live.no_ledger")
        elif put_in > cash + max(held.cost, ZERO):
            yield words("live.little_cash", cash=money(cash, currency))
        if most and rate and equity > 0 and (share := put_in * rate.amount / equity) > most:
            yield words("live.over_limit", share=percent(share), most=percent(most))
        # It may have been approved before he set them. Its size is judged above, with the sum.
        others = replace(portfolio.limits, max_position=None, max_exposure=None)
        for breach in of_packet(others, chosen.packet, words):
            yield words("live.as_tested", breach=breach)

    return [f"⚠️ {line}" for line in lines()]


async def live_done(reply: GoneLive, log: EventLog, company: Company) -> str:
    capital = f"{money(reply.capital)} {reply.currency}"
    return company.words("live.went_live", symbol=reply.symbol, capital=capital)


async def _halt(request: Halt, context: TeamContext) -> Halted:
    outcome: list[Halted] = []

    def decide(events: list[Event]) -> list[Body]:
        portfolio = portfolio_of(events)
        named = rules.strategies_of(portfolio, request.symbol, context.company.words)
        outcome.append(rules.halt(portfolio, named, context.now))
        return [outcome[-1]] if outcome[-1].strategies else []

    [halted] = await context.change(STREAM, decide) or outcome[-1:]
    assert isinstance(halted, Halted)
    await reconcile(context)
    return halted


async def halt_done(reply: Halted, log: EventLog, company: Company) -> str:
    return halt_text(reply, await read_portfolio(log), company.words)


async def _report(request: Report, context: TeamContext) -> Reported:
    words, today = context.company.words, context.now.astimezone(context.company.zone).date()

    def decide(events: list[Event]) -> list[Body]:
        portfolio = portfolio_of(events)
        bodies = rules.report(portfolio, request, today, words)
        return [*bodies, _news(portfolio, bodies, request, words)] if bodies and request.id else bodies

    appended = await context.change(STREAM, decide)
    portfolio = await read_portfolio(context.log)
    view = ticket_view(portfolio, rules.find_ticket(portfolio, request.ticket, words))
    booked = next((body.entry.id for body in appended if isinstance(body, EntryBooked)), None)
    fields = {name: getattr(view, name) for name in view.__struct_fields__}
    return Reported(**fields, booked=booked, changed=bool(appended))


def _news(portfolio: Portfolio, bodies: list[Body], request: Report, words: Words) -> Advised:
    """A report with an id is a program's, and he has not seen it."""
    for body in bodies:
        portfolio = evolve(portfolio, body)
    ticket = rules.find_ticket(portfolio, request.ticket, words)
    text = words("live.reported", ticket=ticket_line(ticket, words))
    return Advised(ticket.order.strategy, f"report {ticket.order.id} {request.id}", text)


async def report_done(reply: Reported, log: EventLog, company: Company) -> str:
    words, portfolio = company.words, await read_portfolio(log)
    ticket = portfolio.live.tickets[reply.ticket.id]
    lines = [ticket_line(ticket, words)]
    for fill in (each for each in ticket.fills if each.id == reply.booked):
        lines.append(words("live.booked", number=portfolio.numbers[fill.id], costs=costs_text(fill, words)))
    if not reply.changed:
        lines.append(words("live.repeat"))
    if ticket.is_open:
        lines.append(words("live.rest_open", id=ticket.order.id))
    return "\n".join(lines)


GO_LIVE = ChairmanRequest("portfolio_live", GoLive, GoneLive, _go_live, ask_live, live_done)
HALT = ChairmanRequest("portfolio_halt", Halt, Halted, _halt, done=halt_done)
REPORT = ChairmanRequest("portfolio_fill", Report, Reported, _report, done=report_done)
