"""`kingclaw portfolio limits` and `kingclaw portfolio check`."""

from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated, Any

import typer

from kingclaw.sdk import CommandTerminal, Words
from kingclaw.teams.quant.portfolio.check import quotes_needed, what_if
from kingclaw.teams.quant.portfolio.entries import checked_number, spell
from kingclaw.teams.quant.portfolio.limits import FRACTIONS, Breach, Order, Side
from kingclaw.teams.quant.portfolio.limits.wording import describe
from kingclaw.teams.quant.portfolio.quotes import last_quotes
from kingclaw.teams.quant.portfolio.risk.requests import SET_LIMITS, from_text
from kingclaw.teams.quant.portfolio.risk.showing import limits_text
from kingclaw.teams.quant.portfolio.stream import read_portfolio
from kingclaw.teams.quant.portfolio.typed import new_code, read_number, read_shares

_Fraction = str | None


def _option(meaning: str) -> Any:
    return typer.Option(metavar="F", help=f"{meaning}: 0.3 or 30% of your equity, or none.")


async def limits(
    terminal: CommandTerminal,
    max_position: Annotated[_Fraction, _option("The most in one symbol")] = None,
    risk_per_trade: Annotated[_Fraction, _option("The most that one stop-out may lose")] = None,
    max_exposure: Annotated[_Fraction, _option("The most in all positions together")] = None,
    max_drawdown: Annotated[_Fraction, _option("The deepest fall from the peak")] = None,
    shorts: Annotated[bool | None, typer.Option("--shorts/--no-shorts", help="Allow short sales.")] = None,
) -> None:
    """Show your risk limits, or set some. Those that you leave out keep their value."""
    typed = dict(zip(FRACTIONS, [max_position, risk_per_trade, max_exposure, max_drawdown], strict=True))
    request = from_text(typed, None if shorts is None else not shorts, terminal.words)
    async with terminal.connect() as company:
        withdrawn = (await company.send(SET_LIMITS, request)).withdrawn if request else []
        current = (await read_portfolio(company.log)).limits
        terminal.line(await limits_text(company.log, terminal.company))
    for title in withdrawn:
        terminal.line(terminal.words("limits.withdrew", title=title))
    fractions = {name: _plain(getattr(current, name)) for name in FRACTIONS}
    terminal.value(fractions | {"no_shorts": current.no_shorts})


async def check(
    terminal: CommandTerminal,
    side: Annotated[Side, typer.Argument(metavar="buy|sell")],
    symbol: str,
    shares: Annotated[str, typer.Argument(help="Shares, or lots like 2張.")],
    price: str,
    stop: Annotated[str | None, typer.Option(metavar="PRICE", help="Where you would give up.")] = None,
) -> None:
    """Say whether an order would keep your limits, at the price given. Nothing is booked or sent."""
    words = terminal.words
    size = checked_number(read_shares(terminal, shares), "shares", words)
    at = checked_number(read_number(terminal, price, "price"), "price", words)
    stop_at = None if stop is None else checked_number(read_number(terminal, stop, "price"), "price", words)
    async with terminal.connect() as company:
        portfolio = await read_portfolio(company.log)
        known = {*portfolio.holdings, *(each.symbol for each in portfolio.open_orders())}
        if code := new_code(symbol, known):
            symbol = f"{code}.TW"  # the answer is the same on either board
        order = Order(spell(symbol, words, known), side, size, at, stop_at)
        quotes = await last_quotes(company.log, quotes_needed(portfolio, order))
        breaches = what_if(portfolio, order, quotes, datetime.now(UTC))
    allowed = "limits.keeps" if portfolio.limits.are_set else "limits.keeps_none"
    terminal.line(words("limits.breaks" if breaches else allowed))
    for breach in breaches:
        terminal.line(f"- {describe(breach, words)}")
    terminal.value({"allowed": not breaches, "breaches": [_as_json(each, words) for each in breaches]})


def _as_json(breach: Breach, words: Words) -> dict[str, object]:
    figures = {"value": _plain(breach.value), "limit": _plain(breach.limit)}
    return {"rule": breach.rule, "symbol": breach.symbol or None, **figures, "text": describe(breach, words)}


def _plain(fraction: Decimal | None) -> float | None:
    return None if fraction is None else float(fraction)
