"""`kingclaw portfolio live`, `halt`, `tickets` and `fill`."""

from decimal import Decimal
from typing import Annotated

import msgspec
import typer

from kingclaw.sdk import CommandTerminal
from kingclaw.teams.quant.portfolio.live import requests
from kingclaw.teams.quant.portfolio.live.overview import overview, overview_text
from kingclaw.teams.quant.portfolio.live.paper_jobs import find_on_paper
from kingclaw.teams.quant.portfolio.live.rules import Report
from kingclaw.teams.quant.portfolio.report import with_numbers
from kingclaw.teams.quant.portfolio.stream import read_portfolio
from kingclaw.teams.quant.portfolio.typed import read_day, read_number, read_shares


async def live(
    terminal: CommandTerminal,
    strategy: Annotated[str, typer.Argument(help="Its symbol, or the flow that you approved.")],
    amount: Annotated[str, typer.Argument(help="In the symbol's currency, like 500000.")],
) -> None:
    """Trade a paper strategy with a sum of money. Each signal becomes a ticket for you to approve."""
    async with terminal.connect() as company:
        chosen = await find_on_paper(company.log, terminal.company, strategy)
        request = requests.GoLive(strategy=chosen.flow.id, capital=read_number(terminal, amount, "amount"))
        cautions = await requests.live_cautions(chosen, request.capital, company.log, terminal.words)
        reply = await company.send(requests.GO_LIVE, request)
        terminal.line(await requests.live_done(reply, company.log, terminal.company))
    terminal.line(requests.size_text(chosen, request.capital, terminal.words))
    for caution in cautions:
        terminal.warn(caution)
    terminal.value(_json(reply))


async def halt(
    terminal: CommandTerminal, symbol: Annotated[str, typer.Argument(help="Only this symbol's.")] = ""
) -> None:
    """Halt all live strategies, and withdraw their pending tickets. It sells nothing."""
    async with terminal.connect() as company:
        reply = await company.send(requests.HALT, requests.Halt(symbol=symbol))
        terminal.line(await requests.halt_done(reply, company.log, terminal.company))
    terminal.value(msgspec.structs.asdict(reply))


async def tickets(terminal: CommandTerminal) -> None:
    """Show live strategies, their tickets, and how they differ from paper."""
    async with terminal.connect() as company:
        portfolio = await read_portfolio(company.log)
    terminal.line(overview_text(portfolio, terminal.words))
    terminal.value(_json(overview(portfolio)))


async def fill(
    terminal: CommandTerminal,
    ticket: Annotated[str, typer.Argument(help="Like T3.")],
    price: Annotated[str | None, typer.Argument(help="Of one share. Leave it out if none filled.")] = None,
    shares: Annotated[str | None, typer.Option(help="Of this fill; by default, all that is left.")] = None,
    final: Annotated[bool, typer.Option("--final", help="No more of it will fill.")] = False,
    fee: Annotated[str | None, typer.Option(help="The commission; by default, Taiwan's.")] = None,
    tax: Annotated[str | None, typer.Option(help="The transaction tax; by default, Taiwan's.")] = None,
    day: Annotated[str | None, typer.Option("--date", help="By default, the ticket's session.")] = None,
    id_: Annotated[str | None, typer.Option("--id", help="The broker's id of this fill.")] = None,
) -> None:
    """Report what became of a ticket. The same report twice adds nothing."""
    report = Report(
        ticket=ticket,
        price=None if price is None else read_number(terminal, price, "price"),
        shares=None if shares is None else read_shares(terminal, shares),
        fee=None if fee is None else read_number(terminal, fee, "fee"),
        tax=None if tax is None else read_number(terminal, tax, "tax"),
        day=None if day is None else read_day(terminal, day),
        id=id_,
        final=final,
    )
    async with terminal.connect() as company:
        reply = await company.send(requests.REPORT, report)
        terminal.line(await requests.report_done(reply, company.log, terminal.company))
    terminal.value(_json(reply))


def _json(value: object) -> object:
    return with_numbers(msgspec.to_builtins(value, builtin_types=(Decimal,)))
