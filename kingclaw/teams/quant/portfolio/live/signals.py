"""What a paper run asks of the next session."""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal

from kingclaw.teams.quant.market.account import Execution
from kingclaw.teams.quant.market.bars import Prices
from kingclaw.teams.quant.market.sessions import Session
from kingclaw.teams.quant.market.ticket import Ticket
from kingclaw.teams.quant.portfolio.live.prices import exact, on_tick
from kingclaw.teams.quant.portfolio.tickets.events import ExDate, PaperFill, Signal
from kingclaw.teams.quant.sources.facts import Facts


def make_signal(
    symbol: str,
    prices: Prices,
    orders: Ticket,
    fills: Sequence[Execution],
    session: Session,
    facts: Facts | None,
) -> Signal:
    last = prices.bars[-1]
    scale = prices.scales.get(last.time, 1.0)
    close = exact(last.close / scale)
    ex_date, dividend = _ex_date(facts, session.day)
    is_long = (orders.position or orders.held) > 0

    def moved(price: float | None, *, up: bool) -> Decimal | None:
        """The strategy runs on adjusted prices, in which a dividend is no fall."""
        return on_tick(symbol, exact(price) * (close - dividend) / close, up=up) if price else None

    return Signal(
        day=last.day,
        session=session.day,
        expires_at=session.closes,
        open=exact(last.open / scale),
        close=close,
        reference=close - dividend,
        position=orders.position,
        paper_held=orders.held,
        limit=moved(orders.limit, up=orders.side == "sell"),
        stop=moved(orders.stop, up=not is_long),
        target=moved(orders.target, up=is_long),
        paper_fills=tuple(
            PaperFill(date.fromisoformat(fill.time[:10]), fill.side, exact(fill.price), fill.reason)
            for fill in fills
        ),
        ex_date=ex_date,
    )


def _ex_date(facts: Facts | None, session: date) -> tuple[ExDate, Decimal]:
    if not (facts and facts.history and facts.history.ex_dates_known):
        return "unseen", Decimal(0)
    due = [each for each in facts.ex_dates if each.date == session]
    if any(each.new_shares or each.cash_dividend is None for each in due):
        return "unpriced", Decimal(0)
    dividend = sum((exact(each.cash_dividend or 0) for each in due), Decimal(0))
    return "cash" if dividend else "none", dividend
