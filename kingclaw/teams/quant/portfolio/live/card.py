"""A ticket's card: all that he types into a broker's app, and the portfolio before and after."""

from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from zoneinfo import ZoneInfo

import msgspec

from kingclaw.lib.parts import MISSING
from kingclaw.sdk import Content, Fact, Highlights, Part, Words
from kingclaw.teams.quant.market.instruments import resolve
from kingclaw.teams.quant.portfolio.holdings import is_taiwanese
from kingclaw.teams.quant.portfolio.live.wording import side_text
from kingclaw.teams.quant.portfolio.tickets.events import Effect, OrderTicket
from kingclaw.teams.quant.portfolio.wording import money, number, percent, shares_text


def highlights(content: Content, words: Words) -> Highlights:
    """A card never cuts these."""
    order, effect = msgspec.convert(content, OrderTicket), _effect(content)
    lines = [
        *_order(order, effect, words),
        *_money(order, words),
        *(_before_and_after(order, effect, words) if effect else ()),
        ("report", words("live_card.report_is", id=order.id)),
    ]
    return Highlights(results=[Fact(words(f"live_card.{label}"), text) for label, text in lines])


def show(content: Content, words: Words, whole: bool) -> list[Part]:
    """A card has them as its highlights, which the whole packet does not show."""
    return [*highlights(content, words).results] if whole else []


def warnings(content: Content, words: Words, today: date) -> list[str]:
    return [*effect.cautions] if (effect := _effect(content)) else []


def _effect(content: Content) -> Effect | None:
    return msgspec.convert(content.get("portfolio"), Effect | None)


def _order(order: OrderTicket, effect: Effect | None, words: Words) -> Iterator[tuple[str, str]]:
    code = order.symbol.partition(".")[0]
    yield "order", f"{side_text(order, words)} {code} {effect.name if effect else ''}".strip()
    price = number(order.price)
    if order.lots:
        yield "lots", words("live_card.lots_are", count=f"{order.lots:,}", price=price)
    if order.odd_shares:
        yield "odd", words("live_card.shares_are", count=order.odd_shares, price=price)
    if not is_taiwanese(order.symbol):
        yield "shares", words("live_card.shares_are", count=number(order.shares), price=price)
    if order.at_open and order.reference:
        yield "at_open", words("live_card.at_open_is", reference=number(order.reference))
    zone = ZoneInfo(resolve(order.symbol).timezone)
    until = f"{order.expires_at.astimezone(zone):%H:%M{'' if is_taiwanese(order.symbol) else ' %Z'}}"
    yield "session", words("live_card.session_is", day=f"{order.session:%m/%d}", until=until)
    for name, level in (("stop", order.stop), ("target", order.target)) if order.position else ():
        yield name, number(level) if level else words("live.none")


def _money(order: OrderTicket, words: Words) -> Iterator[tuple[str, str]]:
    def amount(value: Decimal) -> str:
        return money(value, order.currency)

    total = order.shares * order.price + order.sign * (order.fee + order.tax)
    costs = "costs_and_tax" if order.tax else "costs" if order.fee else "no_costs"
    aside = words(f"live_card.{costs}", fee=amount(order.fee), tax=amount(order.tax))
    yield order.side, words("mark.aside", text=amount(total), aside=aside)
    if not order.reduces:
        key = "live_card.risk_is" if order.risk else "live_card.no_stop"
        yield "risk", words(key, amount=amount(order.risk or Decimal(0)))


def _before_and_after(order: OrderTicket, effect: Effect, words: Words) -> Iterator[tuple[str, str]]:
    both = effect.before, effect.after
    held = (("-" if s.shares < 0 else "") + shares_text(order.symbol, s.shares, words) for s in both)
    yield "held", " → ".join(held)
    for name in ("weight", "exposure"):
        fractions = (getattr(each, name) for each in both)
        yield name, " → ".join(MISSING if each is None else percent(each) for each in fractions)
    yield "cash", " → ".join(money(each.cash, order.currency) for each in both)
