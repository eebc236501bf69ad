"""The portfolio as he reads it, in lines that fit a phone, and as programs and the CEO read it."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from decimal import Decimal
from typing import Any

import msgspec

from kingclaw.sdk import EventLog, Words
from kingclaw.teams.quant.portfolio import unbooked
from kingclaw.teams.quant.portfolio.check import broken_at
from kingclaw.teams.quant.portfolio.closes import due, unrecorded
from kingclaw.teams.quant.portfolio.events import BASE, ZERO, Entry
from kingclaw.teams.quant.portfolio.holdings import LOT, is_taiwanese
from kingclaw.teams.quant.portfolio.limits.wording import describe as describe_breach
from kingclaw.teams.quant.portfolio.performance import BENCHMARK, Performance
from kingclaw.teams.quant.portfolio.quotes import Quote, is_current, last_quotes
from kingclaw.teams.quant.portfolio.state import Portfolio
from kingclaw.teams.quant.portfolio.stream import read_portfolio
from kingclaw.teams.quant.portfolio.valuation import Position, Valuation, quoted_symbols, value
from kingclaw.teams.quant.portfolio.wording import entry_lines, money, percent, price_text, shares_text


class Report(msgspec.Struct, frozen=True):
    portfolio: Portfolio
    quotes: Mapping[str, Quote]
    now: datetime
    worth: Valuation

    @property
    def lacks_quotes(self) -> bool:
        quotes = map(self.quotes.get, quoted_symbols(self.portfolio))
        return not all(quote and is_current(quote, self.now) for quote in quotes)

    @property
    def lacks_closes(self) -> bool:
        return bool(due(self.portfolio, self.now))


def make_report(portfolio: Portfolio, quotes: Mapping[str, Quote], now: datetime) -> Report:
    return Report(portfolio, quotes, now, value(portfolio, quotes, now))


async def read_report(log: EventLog) -> Report:
    """From what is stored. It asks no source."""
    portfolio = await read_portfolio(log)
    [(now,)] = await log.database.query("SELECT now()")
    return make_report(portfolio, await last_quotes(log, quoted_symbols(portfolio)), now)


def as_text(report: Report, words: Words) -> str:
    if not report.portfolio.in_force:
        return words("holdings.empty")
    blocks = [
        _totals(report, words),
        (f"⚠️ {each}" for each in warnings(report, words)),
        *(position_lines(each, report, words) for each in report.worth.positions.values()),
    ]
    return "\n\n".join(filter(None, map("\n".join, blocks)))


def _totals(report: Report, words: Words) -> Iterator[str]:
    worth, record = report.worth, report.worth.performance
    yield words("holdings.value", amount=money(worth.value))
    balances = [money(cash, name) for name, cash in report.portfolio.cash.items() if cash] or ["0"]
    yield words("holdings.cash", amount=words("ledger.comma").join(balances))
    if worth.positions:
        weight = (
            words("holdings.weight", weight=percent(worth.exposure / worth.value))
            if _has_weights(report)
            else ""
        )
        yield words("holdings.exposure", amount=money(worth.exposure)) + weight
        yield words("holdings.unrealised", amount=money(worth.unrealised, signed=True))
    if worth.realised:
        yield words("holdings.realised", amount=money(worth.realised, signed=True))
    if worth.positions or record.total_return:
        yield words("holdings.return", gain=percent(record.total_return, signed=True), since=record.since)
    if record.compared is not None and record.benchmark is not None:
        his, theirs = percent(record.compared, signed=True), percent(record.benchmark, signed=True)
        yield words("holdings.compared", until=f"{record.compared_until:%m/%d}", his=his, benchmark=theirs)
    elif worth.positions:
        yield words("holdings.not_compared")
    if round(record.drawdown, 3):
        yield words("holdings.drawdown", fall=percent(record.drawdown))


def _has_weights(report: Report) -> bool:
    return report.worth.value > 0


def position_lines(position: Position, report: Report, words: Words) -> Iterator[str]:
    held, price = position.holding, position.price
    name = quote.name if (quote := report.quotes.get(held.symbol)) else ""
    size = shares_text(held.symbol, held.shares, words)
    yield " ".join(
        filter(None, [held.symbol, name, words("holdings.short") if held.shares < 0 else "", size])
    )
    has_weight = position.weight is not None and held.currency not in report.worth.missing_rates
    weight = words("holdings.weight", weight=percent(abs(position.weight or ZERO))) if has_weight else ""
    yield words("holdings.worth", amount=money(held.shares * price.amount, held.currency)) + weight
    shown = {"cost": price_text(held.cost / held.shares), "price": price_text(price.amount)}
    yield words(f"holdings.price_{price.state}", day=f"{price.day:%m/%d}", **shown)
    gain = percent(position.unrealised / abs(held.cost), signed=True) if held.cost else "-"
    yield words("holdings.gain", amount=money(position.unrealised, held.currency, signed=True), gain=gain)
    if held.stop:
        is_passed = price.state != "booked" and (price.amount - held.stop) * held.shares <= 0
        yield words("holdings.stop_passed" if is_passed else "holdings.stop", price=price_text(held.stop))


def warnings(report: Report, words: Words) -> Iterator[str]:
    portfolio, worth, listed = report.portfolio, report.worth, words("mark.list").join
    for jump in unbooked.jumps(portfolio, report.quotes):
        yield unbooked.describe(jump, words)
    for breach in broken_at(portfolio, report.worth):
        yield describe_breach(breach, words)
    if old := [symbol for symbol, each in worth.positions.items() if each.price.state != "current"]:
        yield words("holdings.no_price", symbols=listed(old))
    for currency, rate in worth.rates.items():
        if rate is None:
            yield words("holdings.no_rate", currency=currency)
        elif rate.state != "current":
            yield words("holdings.old_rate", currency=currency, rate=price_text(rate.amount), day=rate.day)
    if missing := unrecorded(portfolio, report.now):
        yield words("holdings.no_closes", symbols=listed(missing))
    for currency, cash in portfolio.cash.items():
        if cash < 0:
            yield words("ledger.overdrawn", cash=money(cash, currency))


def entries_text(portfolio: Portfolio, entries: list[Entry], words: Words) -> str:
    lines = [line for entry in entries for line in entry_lines(entry, portfolio, words)]
    return "\n".join(lines) or words("holdings.no_entries")


def as_json(report: Report, words: Words) -> dict[str, Any]:
    """`cash` is the balance in the base currency alone. A holding's amounts are in its own currency."""
    worth, record = report.worth, report.worth.performance
    fields = {
        "currency": BASE,
        "cash": report.portfolio.cash.get(BASE, ZERO),
        "balances": report.portfolio.cash,
        "holdings": [*map(_holding, worth.positions.values())],
        "equity": worth.value,
        "exposure": worth.exposure,
        "realised": worth.realised,
        "unrealised": worth.unrealised,
        "since": record.since,
        "return": record.total_return,
        "drawdown": record.drawdown,
        "compared": _compared(record),
        "rates": {currency: rate and rate.amount for currency, rate in worth.rates.items()},
        "warnings": [*warnings(report, words)],
    }
    return {name: with_numbers(each) for name, each in fields.items()}


def _compared(record: Performance) -> dict[str, Any] | None:
    if record.compared_until is None:
        return None
    benchmark = {"symbol": BENCHMARK, "return": record.benchmark}
    return {"until": record.compared_until, "return": record.compared, "benchmark": benchmark}


def _holding(position: Position) -> dict[str, Any]:
    held = position.holding
    lots, odd = divmod(held.shares, LOT)
    return {
        "symbol": held.symbol,
        "currency": held.currency,
        "shares": held.shares,
        **({"lots": lots, "odd_shares": odd} if is_taiwanese(held.symbol) else {}),
        "cost": held.cost,
        "average_cost": held.cost / held.shares,
        "price": position.price.amount,
        "price_day": position.price.day,
        "price_state": position.price.state,
        "market_value": held.shares * position.price.amount,
        "unrealised": position.unrealised,
        "weight": position.weight,
        "stop": held.stop,
    }


def entry_json(entry: Entry, portfolio: Portfolio) -> dict[str, Any]:
    head = {"number": portfolio.numbers[entry.id], "kind": entry.__struct_config__.tag}
    fields = {name: with_numbers(each) for name, each in msgspec.structs.asdict(entry).items()}
    return head | fields | {"reversed": entry.id in portfolio.reversed}


def with_numbers(data: object) -> Any:
    """msgspec would write each decimal as a string."""
    match data:
        case Decimal():
            return int(data) if data == int(data) else round(float(data), 10)
        case dict():
            return {key: with_numbers(each) for key, each in data.items()}
        case list():
            return [*map(with_numbers, data)]
    return msgspec.to_builtins(data)
