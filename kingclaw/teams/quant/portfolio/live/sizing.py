"""The order that takes what he really holds to what a live strategy wants. Pure."""

from datetime import date, datetime, timedelta
from decimal import Decimal

from msgspec.structs import replace

from kingclaw.teams.quant.market.instruments import resolve
from kingclaw.teams.quant.portfolio.events import ZERO
from kingclaw.teams.quant.portfolio.fees import fee_and_tax
from kingclaw.teams.quant.portfolio.holdings import LOT, is_taiwanese
from kingclaw.teams.quant.portfolio.live.position import is_outdated, live_position
from kingclaw.teams.quant.portfolio.live.prices import day_limits, on_tick
from kingclaw.teams.quant.portfolio.state import Portfolio
from kingclaw.teams.quant.portfolio.tickets.events import Cause, OrderTicket, PaperFill, Side, Signal
from kingclaw.teams.quant.portfolio.tickets.state import Strategy, Ticket

# How far from the reference an order "at the open" may fill. An exit goes to the day's limit if there is one.
_ENTRY_ROOM, _EXIT_ROOM = Decimal("0.02"), Decimal("0.05")
_NEAR_ENOUGH = Decimal("0.05")  # of the wanted shares: a smaller gap is not worth catching up
_COIN_STEP = Decimal("0.00001")


class NoOrder(Exception):
    """The strategy wants a trade that cannot be ordered. Its argument names the cause."""


def draft(portfolio: Portfolio, strategy: Strategy, now: datetime) -> OrderTicket | None:
    """None if nothing is to be ordered. Limits are checked apart."""
    signal, symbol = strategy.signal, strategy.symbol
    if strategy.halted or signal is None or now >= signal.expires_at:
        return None
    holding = live_position(portfolio, symbol, strategy.since.date())
    held, last = holding.shares, last_ticket(portfolio, strategy)
    position, limit = _aim(signal, held, last)
    if last and last.order.position == position and _is_settled(portfolio, last, signal, held):
        return None

    # Losses shrink the sum, and profits do not add to it.
    budget = strategy.capital + min(holding.profit(signal.reference), ZERO)
    worth = max(budget, ZERO) * Decimal(str(position))
    if worth == held * signal.reference:
        return None
    side: Side = "buy" if worth > held * signal.reference else "sell"
    sign = 1 if side == "buy" else -1
    reduces = held * sign < 0
    price = _price(symbol, signal, limit, sign, reduces=reduces)
    if price is None or (not reduces and _has_left(holding.left_on, strategy, signal)):
        return None
    shares = _shares(symbol, worth, held, signal.reference if reduces else price, sign)
    cause = _cause(signal, held, position)
    if not _may_order(portfolio, signal, symbol, side, reduces=reduces):
        return None
    if shares <= 0 and not held:
        raise NoOrder("too_small")
    is_resized = last is not None and bool(held) and last.order.position != position
    is_backwards = is_resized and last is not None and (position - last.order.position) * sign < 0
    is_near = bool(position) and not is_resized and shares < abs(held) * _NEAR_ENOUGH
    if shares <= 0 or is_backwards or is_near:
        return None
    if not reduces:
        _require_entry(signal, price, sign)

    stop, target = (signal.stop, signal.target) if position else (None, None)
    order = OrderTicket(
        id=f"T{len(portfolio.live.tickets) + 1}",
        strategy=strategy.id,
        symbol=symbol,
        currency=strategy.currency,
        side=side,
        shares=shares,
        price=price,
        session=signal.session,
        expires_at=signal.expires_at,
        at_open=limit is None,
        reference=signal.reference,
        stop=stop,
        target=target,
        held=held,
        position=position,
        cause=cause,
    )
    return sized(order, shares)


def sized(order: OrderTicket, shares: Decimal) -> OrderTicket:
    """With all that follows from its shares."""
    symbol, side, stop = order.symbol, order.side, order.stop
    lots, odd = divmod(int(shares), int(LOT)) if is_taiwanese(symbol) else (0, 0)
    fee, tax = _costs(symbol, side, shares, order.price)
    risk = None
    if stop and not order.reduces:
        leaving = _costs(symbol, "sell" if side == "buy" else "buy", shares, stop)
        risk = abs(order.price - stop) * shares + fee + tax + sum(leaving)
    return replace(order, shares=shares, lots=lots, odd_shares=odd, fee=fee, tax=tax, risk=risk)


def in_steps(symbol: str, shares: Decimal) -> Decimal:
    """Towards zero, to what can be held. Odd lots cannot be sold short."""
    step = _COIN_STEP if resolve(symbol).market == "crypto" else Decimal(1)
    if shares < 0 and is_taiwanese(symbol):
        step = Decimal(LOT)
    return shares // step * step


def last_ticket(portfolio: Portfolio, strategy: Strategy) -> Ticket | None:
    return portfolio.live.tickets[strategy.tickets[-1]] if strategy.tickets else None


def paper_exit(signal: Signal) -> PaperFill | None:
    """The stop or target by which paper has just left."""
    last = signal.paper_fills[-1] if signal.paper_fills else None
    return last if last and last.reason in ("stop", "target") else None


def _aim(signal: Signal, held: Decimal, last: Ticket | None) -> tuple[float, Decimal | None]:
    """The position to order, and the strategy's limit if it applies."""
    is_leaving = last is not None and not last.order.position and last.status != "filled"
    # Paper may never get back in at its limit, so he does not wait for that with shares that it has sold.
    is_left_behind = not signal.paper_held and bool(signal.limit) and (bool(paper_exit(signal)) or is_leaving)
    if held and is_left_behind:
        return 0.0, None
    # A reversal is two orders at a broker, and the second follows the fill of the first.
    return 0.0 if signal.position * float(held) < 0 else signal.position, signal.limit


def _is_settled(portfolio: Portfolio, last: Ticket, signal: Signal, held: Decimal) -> bool:
    """Whether the last ticket, which had the same aim, is all that is to be done about it."""
    order = last.order
    if last.status == "refused":
        return False
    if order.session == signal.session:
        return not is_outdated(portfolio, order) or (last.status == "filled" and bool(order.position))
    is_new_entry = not held and not signal.paper_held
    if is_new_entry or not order.position:
        return False
    return last.status == "filled" or (last.status == "declined" and not order.reduces)


def _has_left(left_on: date, strategy: Strategy, signal: Signal) -> bool:
    """What he has closed himself is not bought back until the strategy gives a later signal."""
    if left_on > signal.day:
        return True
    entered = strategy.paper_fills[-1].day if strategy.paper_fills else strategy.since.date() + timedelta(1)
    return signal.position == signal.paper_held and left_on >= entered


def _may_order(portfolio: Portfolio, signal: Signal, symbol: str, side: Side, *, reduces: bool) -> bool:
    """An open ticket may have filled, so a second could double it. It never holds up an exit."""
    others = portfolio.live.open_tickets(symbol)
    blocking = [each for each in others if not reduces or each.order.side == side]
    if any(each.order.session < signal.session for each in blocking):
        raise NoOrder("unreported")
    return not blocking


def _require_entry(signal: Signal, price: Decimal, sign: int) -> None:
    if signal.ex_date == "unpriced":
        raise NoOrder("unpriced")
    likely = min(price * sign, signal.reference * sign) * sign
    if (signal.stop and (likely - signal.stop) * sign <= 0) or (
        signal.target and (signal.target - likely) * sign <= 0
    ):
        raise NoOrder("beyond_exit")


def _price(symbol: str, signal: Signal, limit: Decimal | None, sign: int, *, reduces: bool) -> Decimal | None:
    """None for a limit that the session cannot reach."""
    band = day_limits(symbol, signal.reference, signal.session)
    room = _EXIT_ROOM if reduces else _ENTRY_ROOM
    price = on_tick(symbol, limit or signal.reference * (1 + sign * room), up=sign < 0)
    if band is None:
        return price
    best, worst = band[::sign]
    if (price - best) * sign < 0:
        return None
    return worst if (reduces and not limit) or (price - worst) * sign > 0 else price


def _shares(symbol: str, worth: Decimal, held: Decimal, price: Decimal, sign: int) -> Decimal:
    if not worth:
        return abs(held)
    wanted = in_steps(symbol, worth / (price * (1 + Decimal(str(resolve(symbol).costs.fee)))))
    return Decimal(f"{((wanted - held) * sign).normalize():f}")


def _cause(signal: Signal, held: Decimal, position: float) -> Cause:
    if held and not position and (left := paper_exit(signal)):
        return "stop" if left.reason == "stop" else "target"
    return "catch_up" if position == signal.paper_held else "signal"


def _costs(symbol: str, side: Side, shares: Decimal, price: Decimal) -> tuple[Decimal, Decimal]:
    """Lots and odd shares are charged apart."""
    odd = shares % LOT
    costs = [fee_and_tax(symbol, side, part, price) for part in (shares - odd, odd) if part]
    return sum((fee for fee, _ in costs), ZERO), sum((tax for _, tax in costs), ZERO)
