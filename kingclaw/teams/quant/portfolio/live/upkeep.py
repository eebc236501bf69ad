"""What time, signals and fills call for besides a ticket: expiry, questions, stops and advice. Pure."""

from collections.abc import Iterator, Mapping
from datetime import date, datetime, timedelta
from decimal import Decimal

from msgspec.structs import replace

from kingclaw.lib.words import Words
from kingclaw.teams.quant.portfolio.events import EntryBooked, Stop
from kingclaw.teams.quant.portfolio.live.issuing import wanted
from kingclaw.teams.quant.portfolio.live.position import is_outdated, is_overtaken, live_position
from kingclaw.teams.quant.portfolio.live.rules import halt
from kingclaw.teams.quant.portfolio.live.sizing import NoOrder, draft, paper_exit
from kingclaw.teams.quant.portfolio.live.wording import halt_text, headline
from kingclaw.teams.quant.portfolio.state import Portfolio, evolve
from kingclaw.teams.quant.portfolio.tickets.events import (
    Advised,
    Signal,
    SignalRecorded,
    TicketClosed,
    TicketUnknown,
)
from kingclaw.teams.quant.portfolio.tickets.state import Strategy, Ticket
from kingclaw.teams.quant.portfolio.wording import number, shares_text
from kingclaw.teams.quant.tickets import position_text
from proto.events import Body

_ASK_AFTER = timedelta(hours=2)  # by then the paper run has the session's open, which the question offers
_DAILY_ASKS = 5  # and then weekly
_SIGNAL_LATE = timedelta(hours=6)
_OWN_STOP = "live-stop-"


def record(portfolio: Portfolio, strategy_id: str, signal: Signal, now: datetime, words: Words) -> list[Body]:
    """A paper run's signal, if it is new, and what it changes for the shares that he holds."""
    strategy = portfolio.live.strategies.get(strategy_id)
    if strategy is None or strategy.halted:
        return []
    if (before := strategy.signal) and (before.day, before.session) >= (signal.day, signal.session):
        return []
    fills = tuple(fill for fill in signal.paper_fills if before and fill.day > before.day)
    recorded = SignalRecorded(strategy.id, replace(signal, paper_fills=fills))
    if now >= signal.expires_at:
        return [recorded]
    after = evolve(portfolio, recorded)
    lines = [*_changes(after, after.live.strategies[strategy.id], before, now, words)]
    if not before and not lines and not signal.position:
        return [recorded, Advised(strategy.id, "waiting", words("live.waiting", symbol=strategy.symbol))]
    advice = Advised(strategy.id, f"levels {signal.session}", "\n".join(lines), urgent=True)
    return [recorded, advice] if lines else [recorded]


def upkeep(
    portfolio: Portfolio, jobs: Mapping[str, str], now: datetime, today: date, words: Words
) -> list[Body]:
    """`jobs` are the symbols of the strategies whose paper jobs run."""
    events: list[Body] = []

    def add(new: Iterator[Body]) -> None:
        nonlocal portfolio
        for body in [*new]:
            if isinstance(body, Advised) and body.key in portfolio.live.strategies[body.strategy].advised:
                continue
            events.append(body)
            portfolio = evolve(portfolio, body)

    for strategy in portfolio.live.running:
        add(_of_jobs(portfolio, strategy, jobs, now, words))
    for ticket in portfolio.live.tickets.values():
        if ticket.status == "pending":
            add(_of_pending(portfolio, ticket, now, words))
        elif ticket.is_at_broker:
            add(_of_unreported(portfolio, ticket, now, today, words))
    for strategy in portfolio.live.running:
        add(_of_signal(portfolio, strategy, now, words))
        add(_of_stop(portfolio, strategy, today))
    return events


def _changes(
    portfolio: Portfolio, strategy: Strategy, before: Signal | None, now: datetime, words: Words
) -> Iterator[str]:
    signal, symbol = strategy.signal, strategy.symbol
    held = live_position(portfolio, symbol).shares
    order = wanted(portfolio, strategy, now)
    may_hold = held or any(each.is_at_broker for each in portfolio.live.open_tickets(symbol))
    if not (signal and may_hold) or (order and not order.position):
        return
    lines = []
    if left := paper_exit(signal):
        lines.append(words(f"live.paper_{left.reason}", day=left.day, price=number(left.price)))
        lines += [words("live.stays_in")] if held and signal.position * float(held) > 0 else []
    for name in ("stop", "target") if signal.position or signal.limit else ():
        old, new = getattr(before, name, None), getattr(signal, name)
        if old != new:
            was, becomes = (number(each) if each else words("live.none") for each in (old, new))
            lines.append(words(f"live.{name}_moved", old=was, new=becomes))
    if signal.ex_date in ("cash", "unpriced") and (signal.stop or signal.target):
        lines.append(words(f"live.ex_{signal.ex_date}", cash=number(signal.close - signal.reference)))
    if lines:
        key = "live.levels" if held else "live.levels_if_filled"
        yield words(key, symbol=symbol, shares=shares_text(symbol, held, words), day=signal.session)
        yield from lines


def _of_jobs(
    portfolio: Portfolio, strategy: Strategy, jobs: Mapping[str, str], now: datetime, words: Words
) -> Iterator[Body]:
    if strategy.id not in jobs:
        halted = halt(portfolio, [strategy.id], now)
        lines = [words("live.job_gone"), halt_text(halted, evolve(portfolio, halted), words)]
        yield from (halted, Advised(strategy.id, "job gone", "\n".join(lines), urgent=True))
        return
    for other, symbol in jobs.items():
        if symbol == strategy.symbol and other not in portfolio.live.strategies:
            yield Advised(strategy.id, f"beside {other}", words("live.beside", symbol=symbol, id=strategy.id))


def _of_pending(portfolio: Portfolio, ticket: Ticket, now: datetime, words: Words) -> Iterator[Body]:
    order = ticket.order
    if now >= order.expires_at:
        yield TicketClosed(order.id, "expired", (words("live.expired"),))
        text = words("live.missed", ticket=headline(order, words))
        yield Advised(order.strategy, f"expired {order.id}", text, urgent=order.reduces)
    elif is_outdated(portfolio, order):
        yield TicketClosed(order.id, "cancelled", (words("live.outdated"),))


def _of_unreported(
    portfolio: Portfolio, ticket: Ticket, now: datetime, today: date, words: Words
) -> Iterator[Body]:
    order = ticket.order
    if is_overtaken(portfolio, order, ticket.remaining):
        text = words("live.overtaken", ticket=headline(order, words), id=order.id)
        yield Advised(order.strategy, f"overtaken {order.id}", text, urgent=True)
    if (days := (now - order.expires_at - _ASK_AFTER).days) < 0:
        return
    if not ticket.unknown_since:
        yield TicketUnknown(order.id, today)
    rest = shares_text(order.symbol, ticket.remaining, words)
    lines = [
        words("live.ask_rest" if ticket.fills else "live.ask", ticket=headline(order, words), rest=rest),
        words("live.how_to_report", id=order.id),
        words("live.until_reported"),
    ]
    turn = days if days < _DAILY_ASKS else _DAILY_ASKS + days // 7
    yield Advised(order.strategy, f"ask {order.id} {turn}", "\n".join(lines), urgent=True, ticket=order.id)


def _of_signal(portfolio: Portfolio, strategy: Strategy, now: datetime, words: Words) -> Iterator[Body]:
    signal, symbol = strategy.signal, strategy.symbol
    if now >= (signal.expires_at if signal else strategy.since) + _SIGNAL_LATE:
        text = words("live.no_signal", symbol=symbol, job=f"paper_{strategy.id}")
        yield Advised(strategy.id, f"late {signal and signal.session}", text, urgent=True)
    if signal is None:
        return
    try:
        draft(portfolio, strategy, now)
    except NoOrder as cause:
        # The question about an unreported ticket says enough, unless the strategy now wants something else.
        open_tickets = portfolio.live.open_tickets(symbol)
        if open_tickets and all(each.order.position == signal.position for each in open_tickets):
            return
        shown = {"symbol": symbol, "position": position_text(signal.position, words)}
        text = words(f"live.no_order_{cause}", ids=", ".join(t.order.id for t in open_tickets), **shown)
        occasion = signal.position if str(cause) == "too_small" else signal.day
        yield Advised(strategy.id, f"{cause} {occasion}", text, urgent=bool(open_tickets))
    else:
        unsure = [each.order.id for each in portfolio.live.open_tickets(symbol) if each.is_at_broker]
        entries = [name for name in unsure if not portfolio.live.tickets[name].order.reduces]
        if entries and not signal.position and now < signal.expires_at:
            text = words("live.out_if_filled", symbol=symbol, ids=", ".join(entries))
            yield Advised(strategy.id, f"out {entries}", text, urgent=True)


def _of_stop(portfolio: Portfolio, strategy: Strategy, today: date) -> Iterator[Body]:
    """A stop that he has set himself stands until the strategy's own moves."""
    signal, holding = strategy.signal, portfolio.holdings.get(strategy.symbol)
    if not (signal and holding):
        return
    held = live_position(portfolio, strategy.symbol).shares
    stops = (each for each in reversed(portfolio.entries) if isinstance(each, Stop))
    ours = next((s for s in stops if s.symbol == holding.symbol and s.id.startswith(_OWN_STOP)), None)
    last: Decimal | None = ours.price if ours else None
    is_current = ours is not None and ours.note == _occasion(portfolio, strategy)
    if held and (signal.position or signal.paper_held) * float(held) <= 0:
        return  # paper is out and he is not, so the last stop matters all the more
    if held and signal.stop:
        is_due = holding.stop != signal.stop and (last != signal.stop or not is_current)
    else:
        is_due = last is not None and holding.stop == last and not (held and not signal.position)
    if is_due:
        yield EntryBooked(
            Stop(
                id=f"{_OWN_STOP}{len(portfolio.entries) + 1}",
                day=today,
                symbol=holding.symbol,
                price=signal.stop if held else None,
                note=_occasion(portfolio, strategy),
            )
        )


def _occasion(portfolio: Portfolio, strategy: Strategy) -> str:
    """The last ticket that filled, which tells one trade's stop from an equal one of the trade before."""
    tickets = reversed(portfolio.live.tickets.values())
    return next(
        (each.order.id for each in tickets if each.fills and each.order.symbol == strategy.symbol), ""
    )
