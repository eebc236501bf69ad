"""`kingclaw portfolio`: showing the ledger, and booking one entry."""

import re
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import typer
from msgspec.structs import replace

from kingclaw.sdk import CommandTerminal
from kingclaw.teams.quant.portfolio import events
from kingclaw.teams.quant.portfolio.entries import checked_number, new_id
from kingclaw.teams.quant.portfolio.events import BASE, ZERO, Entry, Side
from kingclaw.teams.quant.portfolio.ledger import book, reversible
from kingclaw.teams.quant.portfolio.report import as_json, as_text, entries_text, entry_json, read_report
from kingclaw.teams.quant.portfolio.requests import BOOK, REFRESH, BookEntries, Refresh, booked_lines
from kingclaw.teams.quant.portfolio.statements.directory import load_directory
from kingclaw.teams.quant.portfolio.statements.drafts import known_symbols
from kingclaw.teams.quant.portfolio.statements.listings import READ_LISTINGS, ReadListings
from kingclaw.teams.quant.portfolio.statements.spelling import Security
from kingclaw.teams.quant.portfolio.stream import read_portfolio
from kingclaw.teams.quant.portfolio.typed import new_code, read_day, read_number, read_shares
from kingclaw.teams.quant.portfolio.wording import money, shares_text

_CLOSES_SECONDS = 10

Symbol = Annotated[str, typer.Argument(help="Like 2330, 6488.TWO, AAPL or BTC-USD.")]
Shares = Annotated[str, typer.Argument(help="Shares, not lots: 2300, or 2張300股.")]
Price = Annotated[str, typer.Argument(help="Of one share.")]
Amount = Annotated[str, typer.Argument(help="Like 1000000 or 100萬.")]
Currency = Annotated[str, typer.Option(help="Like USD.")]
OwnCurrency = Annotated[str, typer.Option("--currency", help="Only if the symbol does not tell it.")]
Fee = Annotated[
    str | None,
    typer.Option(help="All costs, unless --tax is given too; 0 for none. By default, Taiwan's fee and tax."),
]
Tax = Annotated[str | None, typer.Option(help="The transaction tax.")]
Short = Annotated[bool, typer.Option("--short", help="The shares are sold short.")]
Unlisted = Annotated[bool, typer.Option("--unlisted", help="Book a symbol that no source of prices knows.")]
Day = Annotated[str | None, typer.Option("--date", help="Like 2026-03-02; today by default.")]
ExDay = Annotated[str | None, typer.Option("--date", help="The first day of trading on the new basis.")]
Note = Annotated[str, typer.Option(help="Kept with the entry.")]
Replaces = Annotated[
    str, typer.Option(help="The number of a wrong entry, which is reversed. Its date is kept.")
]
Id = Annotated[str | None, typer.Option("--id", help="An entry with this id is booked only once.")]


async def show(
    terminal: CommandTerminal,
    offline: Annotated[bool, typer.Option("--offline", help="Ask no source for prices.")] = False,
) -> None:
    """Show cash, holdings, profit and loss, and the return against 0050."""
    async with terminal.connect() as company:
        report = await read_report(company.log)
        if not offline and (report.lacks_quotes or report.lacks_closes):
            await company.send(REFRESH, Refresh(seconds=_CLOSES_SECONDS))
            report = await read_report(company.log)
    terminal.line(as_text(report, terminal.words))
    if not report.portfolio.in_force:
        terminal.line(terminal.words("holdings.first_commands", command=terminal.command), "dim")
    terminal.value(as_json(report, terminal.words))


async def entries(
    terminal: CommandTerminal,
    symbol: Annotated[str, typer.Argument(help="Only this symbol's.")] = "",
    limit: Annotated[int | None, typer.Option(min=1, help="Only the last so many.")] = None,
) -> None:
    """List the entries as they were booked, each with the number that `undo` takes."""
    async with terminal.connect() as company:
        portfolio = await read_portfolio(company.log)
    listed = portfolio.entries_of(symbol)[-(limit or 0) :]
    terminal.line(entries_text(portfolio, listed, terminal.words))
    terminal.value([entry_json(entry, portfolio) for entry in listed])


def _cash_command(kind: Callable[..., Entry], description: str) -> Callable[..., Any]:
    async def command(
        terminal: CommandTerminal,
        amount: Amount,
        currency: Currency = BASE,
        day: Day = None,
        note: Note = "",
        id_: Id = None,
        replaces: Replaces = "",
    ) -> None:
        entry = partial(kind, amount=read_number(terminal, amount, "amount"), currency=currency)
        await _book(terminal, entry, day, note, id_, replaces)

    command.__doc__ = description
    return command


cash = _cash_command(
    events.Balance, "Set the cash balance. The difference counts as a deposit or withdrawal."
)
deposit = _cash_command(events.Deposit, "Book money that you put in.")
withdraw = _cash_command(events.Withdrawal, "Book money that you took out.")
income = _cash_command(events.Interest, "Book interest, a rebate of fees, or other income.")
charge = _cash_command(events.Charge, "Book a cost that belongs to no trade.")


def _trade_command(side: Side, description: str) -> Callable[..., Any]:
    async def command(
        terminal: CommandTerminal,
        symbol: Symbol,
        shares: Shares,
        price: Price,
        fee: Fee = None,
        tax: Tax = None,
        short: Short = False,
        ticket: Annotated[str | None, typer.Option(help="The order ticket that it fills.")] = None,
        currency: OwnCurrency = "",
        unlisted: Unlisted = False,
        day: Day = None,
        note: Note = "",
        id_: Id = None,
        replaces: Replaces = "",
    ) -> None:
        taxed = None if fee is None else ZERO
        entry = partial(
            events.Fill,
            symbol=symbol,
            side=side,
            shares=read_shares(terminal, shares),
            price=read_number(terminal, price, "price"),
            fee=None if fee is None else read_number(terminal, fee, "fee"),
            tax=taxed if tax is None else read_number(terminal, tax, "tax"),
            currency=currency,
            short=short,
            ticket=ticket,
        )
        await _book(terminal, entry, day, note, id_, replaces, verify=not unlisted)

    command.__doc__ = description
    return command


buy = _trade_command("buy", "Book a purchase that you made. It places no order.")
sell = _trade_command("sell", "Book a sale that you made. It places no order.")


async def hold(
    terminal: CommandTerminal,
    symbol: Symbol,
    shares: Shares,
    price: Annotated[str, typer.Argument(help="The average cost of one share.")],
    short: Short = False,
    currency: OwnCurrency = "",
    unlisted: Unlisted = False,
    day: Day = None,
    note: Note = "",
    id_: Id = None,
    replaces: Replaces = "",
) -> None:
    """Book shares that you already had. No cash moves."""
    count = checked_number(read_shares(terminal, shares), "shares", terminal.words)
    cost = count * checked_number(read_number(terminal, price, "price"), "price", terminal.words)
    entry = partial(events.Opening, symbol=symbol, shares=count, cost=cost, currency=currency, short=short)
    await _book(terminal, entry, day, note, id_, replaces, verify=not unlisted)


async def exchange(
    terminal: CommandTerminal,
    amount: Amount,
    currency: Annotated[str, typer.Argument(help="That you gave, like TWD.")],
    received: Amount,
    into: Annotated[str, typer.Argument(help="That you got, like USD.")],
    day: Day = None,
    note: Note = "",
    id_: Id = None,
    replaces: Replaces = "",
) -> None:
    """Book a change of currency: 32000 TWD 1000 USD."""
    given, got = read_number(terminal, amount, "amount"), read_number(terminal, received, "received")
    entry = partial(events.Exchange, amount=given, currency=currency, received=got, into=into)
    await _book(terminal, entry, day, note, id_, replaces)


async def dividend(
    terminal: CommandTerminal,
    symbol: Symbol,
    amount: Annotated[str, typer.Argument(help="All the cash that you received, not that of one share.")],
    currency: OwnCurrency = "",
    day: Day = None,
    note: Note = "",
    id_: Id = None,
    replaces: Replaces = "",
) -> None:
    """Book a cash dividend."""
    paid = read_number(terminal, amount, "amount")
    await _book(
        terminal,
        partial(events.Dividend, symbol=symbol, amount=paid, currency=currency),
        day,
        note,
        id_,
        replaces,
    )


async def stock_dividend(
    terminal: CommandTerminal,
    symbol: Symbol,
    shares: Shares,
    day: ExDay = None,
    note: Note = "",
    id_: Id = None,
    replaces: Replaces = "",
) -> None:
    """Book the new shares of a stock dividend."""
    entry = partial(events.StockDividend, symbol=symbol, shares=read_shares(terminal, shares))
    await _book(terminal, entry, day, note, id_, replaces)


async def split(
    terminal: CommandTerminal,
    symbol: Symbol,
    new: Annotated[str, typer.Argument(help="The shares after it, for each OLD.")],
    old: Annotated[str, typer.Argument(help="The shares before it.")] = "1",
    day: ExDay = None,
    note: Note = "",
    id_: Id = None,
    replaces: Replaces = "",
) -> None:
    """Book a split (4), a reverse split (1 10) or a reduction of capital (600 1000)."""
    after, before = read_number(terminal, new, "new"), read_number(terminal, old, "old")
    await _book(
        terminal, partial(events.Split, symbol=symbol, new=after, old=before), day, note, id_, replaces
    )


async def stop(
    terminal: CommandTerminal,
    symbol: Symbol,
    price: Annotated[str, typer.Argument(help="A price, or `none` to take the stop away.")],
) -> None:
    """Set a holding's stop. You are told when it is reached; no order is placed."""
    level = None if price.lower() == "none" else read_number(terminal, price, "price")
    await _book(terminal, partial(events.Stop, symbol=symbol, price=level))


async def undo(
    terminal: CommandTerminal,
    entry: Annotated[str, typer.Argument(help="Its number, as `entries` shows it, or its id.")],
    note: Note = "",
) -> None:
    """Correct a mistake, by a new entry that reverses it."""
    await _book(terminal, partial(events.Reversal, of=_named(entry)), note=note)


def _named(typed: str) -> str:
    return f"#{typed}" if re.fullmatch("[0-9]{1,7}", typed) else typed


async def _book(
    terminal: CommandTerminal,
    make: Callable[..., Entry],
    day: str | None = None,
    note: str = "",
    id_: str | None = None,
    replaces: str = "",
    *,
    verify: bool = False,
) -> None:
    words, today = terminal.words, terminal.company.today
    entry = make(
        id=new_id() if id_ is None else id_, day=today if day is None else read_day(terminal, day), note=note
    )
    async with terminal.connect() as company:
        before, doubt = await read_portfolio(company.log), ""
        known = known_symbols(before)
        if (
            verify
            and isinstance(entry, events.Fill | events.Opening)
            and (code := new_code(entry.symbol, known))
        ):
            fetch = partial(company.send, READ_LISTINGS, ReadListings())
            symbol, doubt = (await load_directory(fetch, words, known, [(code,)])).find(Security(code, ""))
            entry = replace(entry, symbol=symbol)
        sent = [entry]
        if replaces and entry.id not in before.numbers:
            wrong = reversible(before, _named(replaces), words)
            right = replace(entry, day=entry.day if day else wrong.day, replaces=wrong.id)
            sent = [events.Reversal(id=new_id(), day=today, of=wrong.id), right]
        book(before, sent, today, words)  # bad input is refused before a service is started for it
        reply = await company.send(BOOK, BookEntries(entries=(*sent,), verify=verify))
        report = await read_report(company.log)
    portfolio = report.portfolio
    kept = portfolio.entry(entry.id)
    terminal.line("\n".join(booked_lines(reply, portfolio, words)))
    if isinstance(kept, events.Fill | events.Opening | events.Split | events.StockDividend):
        held = portfolio.shares(kept.symbol)
        key = "holdings.now_short" if held < 0 else "holdings.now_held"
        terminal.line(words(key, symbol=kept.symbol, shares=shares_text(kept.symbol, held, words)))
    currency = getattr(kept, "currency", BASE)
    terminal.line(words("holdings.cash", amount=money(portfolio.cash.get(currency, ZERO), currency)))
    doubts = [*filter(None, [doubt, *reply.warnings])]
    for warning in doubts:
        terminal.warn(warning)
    shown = as_json(report, words)
    warnings = [*dict.fromkeys([*doubts, *shown["warnings"]])]
    terminal.value(
        shown | {"entry": entry_json(kept, portfolio), "is_new": bool(reply.booked), "warnings": warnings}
    )
