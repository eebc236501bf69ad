"""Entries from what a model heard him say, or saw in a picture. Code does every conversion. No I/O."""

import re
from collections.abc import Collection, Mapping
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Annotated, Any, Literal

from msgspec.structs import asdict, replace

from kingclaw.lib.amounts import read_amount
from kingclaw.sdk import BadInput, Strict, Words, doc
from kingclaw.teams.quant.market.sessions import last_opened
from kingclaw.teams.quant.portfolio import events as e
from kingclaw.teams.quant.portfolio.holdings import is_taiwanese
from kingclaw.teams.quant.portfolio.state import Portfolio
from kingclaw.teams.quant.portfolio.statements import spelling
from kingclaw.teams.quant.portfolio.statements.directory import Directory
from kingclaw.teams.quant.portfolio.statements.matching import reversal_id
from kingclaw.teams.quant.portfolio.statements.quantities import spoken_shares
from kingclaw.teams.quant.portfolio.tickets.state import Ticket
from kingclaw.teams.quant.portfolio.wording import number

_CASH: dict[str, Any] = {
    "balance": e.Balance,
    "deposit": e.Deposit,
    "withdrawal": e.Withdrawal,
    "interest": e.Interest,
    "charge": e.Charge,
}
_FAR = Decimal("0.1")  # a day's limit in Taiwan
_FAR_FOR_OLD = 3  # times, for a trade of another day or an average cost


class Told(Strict, frozen=True):
    kind: Literal[
        "buy",
        "sell",
        "short",
        "holding",
        "dividend",
        "stock_dividend",
        "split",
        "stop",
        "balance",
        "deposit",
        "withdrawal",
        "interest",
        "charge",
        "exchange",
        "undo",
    ]
    name: str = ""
    symbol: str = ""
    quantity: Annotated[str, doc("A unit only if he gave one. Split: 1:4.")] = ""
    price: Annotated[str, doc("Or average cost. 0 removes a stop.")] = ""
    amount: Annotated[str, doc("In all. Exchange: 32萬 TWD>1萬 USD.")] = ""
    fee: str = ""
    tax: str = ""
    day: date | None = None
    ticket: str = ""
    corrects: Annotated[str, doc('"last" or an entry\'s number.')] = ""

    @property
    def security(self) -> spelling.Security:
        return spelling.read_security(self.symbol, self.name)


class Hearing:
    """`said` is his message."""

    def __init__(self, said: str, directory: Directory, ledger: Portfolio, today: date, words: Words) -> None:
        self.said, self.directory, self.ledger = said, directory, ledger
        self.today, self.words = today, words
        self.remarks: list[str] = []

    def entries(self, told: Told, entry_id: str) -> list[e.Entry]:
        """BadInput is a question for him."""
        if not (told.corrects or told.kind == "undo"):
            return [self._entry(told, {"id": entry_id, "day": told.day or self.today}, {})]
        old = self._corrected(told)
        reversal = e.Reversal(id=reversal_id(old), day=self.today, of=old.id)
        if told.kind == "undo":
            return [reversal]
        common = {"id": entry_id, "day": told.day or old.day, "replaces": old.id}
        return [reversal, self._entry(told, common, asdict(old))]

    def _corrected(self, told: Told) -> e.Entry:
        """The last is the latest of that kind, and for `undo` of that security."""
        entries = sorted(self.ledger.in_force, key=lambda entry: self.ledger.numbers[entry.id])
        if told.corrects in ("", "last"):
            symbol = self._symbol(told, {}) if told.kind == "undo" and any(told.security) else None
            entries = [entry for entry in entries if symbol in (None, getattr(entry, "symbol", ""))]
            tag = {"buy": "fill", "sell": "fill", "short": "fill", "holding": "opening"}.get(
                told.kind, told.kind
            )
            entries = [entry for entry in entries if entry.__struct_config__.tag == tag] or entries
        else:
            wanted = told.corrects.removeprefix("#")
            entries = [entry for entry in entries if wanted in (entry.id, str(self.ledger.numbers[entry.id]))]
        if not entries:
            raise BadInput(self.words("entries.which_entry"))
        return entries[-1]

    def _entry(self, told: Told, common: dict[str, Any], old: Mapping[str, Any]) -> e.Entry:
        if told.kind in _CASH:
            amount, currency = self._money(told.amount, "amount", old)
            entry: e.Entry = _CASH[told.kind](**common, amount=amount, currency=currency or e.BASE)
            return entry
        if told.kind == "exchange":
            paid, _, received = told.amount.partition(">")
            (amount, currency), (got, into) = (
                self._money(paid, "amount", {}),
                self._money(received, "received", {}),
            )
            return e.Exchange(
                **common, amount=amount, currency=currency or e.BASE, received=got, into=into or e.BASE
            )
        if told.kind in ("buy", "sell", "short"):
            return self._fill(told, common, old)
        return self._of_holding(told, common | {"symbol": self._symbol(told, old)}, old)

    def _fill(self, told: Told, common: dict[str, Any], old: Mapping[str, Any]) -> e.Fill:
        side: e.Side = "buy" if told.kind == "buy" else "sell"
        ticket = self.ledger.live.tickets.get(told.ticket)
        if told.ticket and not ticket:
            raise BadInput(self.words("ledger.no_ticket", ticket=told.ticket[:40]))
        if not (ticket or old or (told.quantity and any(told.security))):
            ticket = self._awaited(told, side)
        symbol = self._symbol(told, {"symbol": ticket.order.symbol} if ticket else old)
        price, currency = self._money(told.price, "price", old)
        fill = e.Fill(
            **common,
            symbol=symbol,
            side=side,
            shares=self._shares(told, symbol, {"shares": ticket.remaining, **old} if ticket else old),
            price=price,
            currency=currency if told.price or symbol == old.get("symbol") else "",
            short=told.kind == "short",
        )
        # What a change of size or price leaves of the old costs is not known, so they are worked out again.
        is_same = all(old.get(name) == getattr(fill, name) for name in ("symbol", "side", "shares", "price"))
        costs = {name: old[name] for name in ("fee", "tax") if is_same}
        costs |= {
            name: self._money(text, name, {})[0] for name in ("fee", "tax") if (text := getattr(told, name))
        }
        if "fee" not in costs:
            self.remarks.append(self.words("entries.usual_fee" if is_taiwanese(symbol) else "entries.no_fee"))
        kept = old.get("ticket") if (old.get("symbol"), old.get("side")) == (symbol, fill.side) else None
        return replace(fill, **costs, ticket=ticket.order.id if ticket else kept)

    def _awaited(self, told: Told, side: e.Side) -> Ticket | None:
        """The one ticket at his broker that he can mean, since he seldom knows its id."""
        symbol = self._symbol(told, {}) if any(told.security) else None
        placed = (each for each in self.ledger.live.tickets.values() if each.is_at_broker)
        fitting = [each for each in placed if each.order.side == side and symbol in (None, each.order.symbol)]
        return fitting[0] if len(fitting) == 1 else None

    def _of_holding(self, told: Told, common: dict[str, Any], old: Mapping[str, Any]) -> e.Entry:
        symbol = common["symbol"]
        if told.kind == "stop":
            return e.Stop(**common, price=self._money(told.price, "price", old)[0] or None)
        if told.kind == "split":
            if not (ratio := re.fullmatch(r"(\d+(?:\.\d+)?):(\d+(?:\.\d+)?)", spelling.plain(told.quantity))):
                raise BadInput(self.words("entries.which_split"))
            return e.Split(**common, old=Decimal(ratio[1]), new=Decimal(ratio[2]))
        if told.kind == "stock_dividend":
            return e.StockDividend(**common, shares=self._shares(told, symbol, old))
        if told.kind == "holding":
            shares = self._shares(told, symbol, old)
            before = {"price": old["cost"] / old["shares"]} if "cost" in old else old
            cost, currency = self._in_all(told, shares, "cost", before)
            return e.Opening(**common, shares=shares, cost=cost, currency=currency)
        shares = self._shares(told, symbol, {"shares": abs(self.ledger.shares(symbol))})
        if not (told.price or told.amount) and "amount" in old:
            return e.Dividend(**common, amount=old["amount"])
        if not told.amount:
            self.remarks.append(self.words("entries.per_share", count=number(shares)))
        amount, currency = self._in_all(told, shares, "amount", {})
        return e.Dividend(**common, amount=amount, currency=currency)

    def _in_all(self, told: Told, shares: Decimal, field: str, old: Mapping[str, Any]) -> tuple[Decimal, str]:
        if told.amount or not (told.price or "price" in old):
            return self._money(told.amount, field, {})
        price, currency = self._money(told.price, "price", old)
        return price * shares, currency

    def _symbol(self, told: Told, old: Mapping[str, Any]) -> str:
        if not any(told.security) and "symbol" in old:
            return str(old["symbol"])
        found = self.directory.find(told.security)
        self.remarks.append(found.doubt)
        return found.symbol

    def _shares(self, told: Told, symbol: str, old: Mapping[str, Any]) -> Decimal:
        if told.quantity:
            return spoken_shares(told.quantity, self.said, is_taiwanese(symbol), self.words)
        if "shares" not in old:
            raise BadInput(self.words("entries.lacks", what=self.words("ledger_field.shares")))
        return Decimal(old["shares"])

    def _money(self, text: str, field: str, old: Mapping[str, Any]) -> tuple[Decimal, str]:
        """With its currency, if one is named."""
        what, text = self.words(f"ledger_field.{field}"), spelling.plain(text)
        if not text and old.get(field) is not None:
            return old[field], old.get("currency", "")
        if not text:
            raise BadInput(self.words("entries.lacks", what=what))
        if text.startswith(("-", "−")):
            raise BadInput(self.words("ledger.negative", what=what, value=text[:30]))
        if amount := read_amount(text):
            return Decimal(f"{amount.value:.15g}"), amount.currency or old.get("currency", "")
        figure, unit = re.split(r" ?(?=[A-Za-z]{3,4}$|[港日歐].$|人民幣$|$)", text, maxsplit=1)
        if (amount := read_amount(figure)) and (currency := spelling.read_currency(unit)):
            return Decimal(f"{amount.value:.15g}"), currency
        raise BadInput(self.words("entries.unclear", what=what, value=text[:30]))


def day_doubt(entry: e.Entry, now: datetime, holidays: Collection[date], words: Words) -> str:
    """After midnight, or at a weekend, his "today" is seldom the day of the trade."""
    if not (isinstance(entry, e.Fill) and is_taiwanese(entry.symbol)):
        return ""
    until = min(now, datetime.combine(entry.day, time(12), UTC))  # the evening, in Taipei
    has_traded = last_opened(entry.symbol, until, holidays).day == entry.day
    return "" if has_traded else words("entries.no_session", day=entry.day)


def price_doubt(entry: e.Entry, last: Decimal | None, today: date, words: Words) -> str:
    """A slip of the finger, or of the unit, shows as a price far from the `last` that is known."""
    match entry:
        case e.Fill():
            price, is_todays = entry.price, entry.day == today
        case e.Opening():
            price, is_todays = entry.cost / entry.shares, False
        case e.Stop() if entry.price:
            price, is_todays = entry.price, False
        case _:
            return ""
    if not last:
        return "" if is_taiwanese(entry.symbol) else words("entries.no_quote", symbol=entry.symbol)
    is_far = abs(price / last - 1) > _FAR if is_todays else max(price / last, last / price) > _FAR_FOR_OLD
    shown = {"symbol": entry.symbol, "price": number(price, 2), "last": number(last, 2)}
    return words("entries.far_price", **shown) if is_far else ""
