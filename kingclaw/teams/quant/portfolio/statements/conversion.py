"""A statement's rows as entries, oldest first. They have no ids yet. No I/O."""

import re
from datetime import date, datetime
from decimal import Decimal
from typing import Any, TypeVar, cast

from msgspec.structs import replace

from kingclaw.errors import BadInput
from kingclaw.lib.named_days import named_days
from kingclaw.lib.words import Words
from kingclaw.teams.quant.portfolio import events as e
from kingclaw.teams.quant.portfolio.entries import prepare
from kingclaw.teams.quant.portfolio.holdings import LOT, is_taiwanese
from kingclaw.teams.quant.portfolio.statements import spelling
from kingclaw.teams.quant.portfolio.statements.directory import Directory
from kingclaw.teams.quant.portfolio.statements.quantities import MOST_LOTS, is_near, taiwanese_shares
from kingclaw.teams.quant.portfolio.statements.questions import Answers, Question
from kingclaw.teams.quant.portfolio.statements.reader import Line, Statement
from kingclaw.teams.quant.portfolio.statements.rows import Values, at_row
from kingclaw.teams.quant.portfolio.wording import number

E = TypeVar("E", bound=e.Entry)

_NO_ID = "row"
_MOST_COSTS, _LEAST_COSTS = Decimal("0.02"), 50  # what a sum may hide of fees that have no column
_DEAREST_SHARE = 50_000


class Conversion:
    def __init__(
        self, statement: Statement, answers: Answers, directory: Directory, today: date, words: Words
    ) -> None:
        self.statement, self.answers, self.directory = statement, answers, directory
        self.today, self.words = today, words
        self.remarks = dict.fromkeys(statement.remarks)
        self._symbols: dict[spelling.Security, str] = {}
        counts = [abs(line.values.numbers.get("quantity", e.ZERO)) for line in statement.lines]
        # Whole thousands are neither an odd lot nor a likely number of lots, so the column is of shares.
        self._counts_shares = any(count and not count % LOT for count in counts)
        self._is_signed = any(line.values.numbers.get("quantity", 0) < 0 for line in statement.lines)

    def entries(self) -> list[e.Entry]:
        entries: list[e.Entry] = []
        for line in _oldest_first(self.statement.lines):
            with at_row(line.values.row, self.words):
                read = self._holding if self.statement.kind == "holdings" else self._activity
                entries += read(line)
        return entries

    def _activity(self, line: Line) -> list[e.Entry]:
        values = line.values
        day = values.moment.date() if values.moment else self.answers.day
        if day is None:
            raise Question(self.words("statement.no_day"), "date")
        action = self._action(values)
        if action == "buy" or action == "sell":
            entry = self._fill(line, action, day)
        elif action == "stock_dividend":
            symbol = self._symbol(line)
            shares = self._shares(line, symbol, None, None)
            entry = self._made(e.StockDividend, day, symbol=symbol, shares=shares)
        else:
            entry = self._payment(line, action, day)
        return self._with_exchange(entry, values)

    def _action(self, values: Values) -> spelling.Action:
        has_shares = values.numbers.get("quantity")
        if "side" not in values.texts:
            if not (self._is_signed or values["level"]):
                raise BadInput(self.words("statement.no_side"))
            return "sell" if (has_shares or 0) < 0 else "buy"
        if not values["side"]:
            raise BadInput(self.words("statement.blank_side"))
        action = spelling.read_action(values["side"])
        is_reinvested = "reinv" in values["side"].lower() or values.numbers.get("gross", 0) < 0
        moves_shares = has_shares and (action == "transfer" or (action == "dividend" and is_reinvested))
        if action is None or moves_shares:
            raise BadInput(self.words("statement.unknown_action", action=values["side"][:30]))
        return action

    def _fill(self, line: Line, side: e.Side, day: date) -> e.Entry:
        values, numbers = line.values, line.values.numbers
        for meaning in ("quantity", "price"):
            if not numbers.get(meaning):
                raise BadInput(self._lacks(meaning))
        symbol, price, kinds = self._symbol(line), numbers["price"], (values["side"], values["credit"])
        # American brokers write a sale's quantity as negative. Taiwan's never do.
        if numbers["quantity"] < 0 and "side" in values.texts and (side == "buy" or is_taiwanese(symbol)):
            raise BadInput(self.words("statement.negative", count=number(numbers["quantity"])))
        net = _net(values)
        if any(map(spelling.is_on_margin, kinds)):
            self.remarks[self.words("statement.on_margin")] = None
            net = None  # it is only his own part
        shares = self._shares(line, symbol, price, numbers.get("gross") or net)
        given: dict[str, Any] = {"symbol": symbol, "side": side, "shares": shares, "price": price}
        given |= {"short": any(map(spelling.is_short_sale, kinds)), "currency": self._currency(values)}
        fill = self._made(e.Fill, day, **given, fee=numbers.get("fees"), tax=numbers.get("taxes"))
        is_converted = net and _is_in_base(values, abs(fill.cash), fill.currency)
        return self._with_sums(fill, values, None if is_converted else net)

    def _with_sums(self, fill: e.Fill, values: Values, net: Decimal | None) -> e.Fill:
        """The first amount may be before or after costs. One after them gives those that have no column."""
        numbers, worth = values.numbers, fill.shares * fill.price
        gross = abs(numbers.get("gross", e.ZERO))
        is_gross = not gross or is_near(gross, worth, fill.shares, fill.price, fill.currency)
        if not is_gross and net and gross != abs(net):
            raise self._disagrees(gross, worth)
        if not (paid := abs(net) if net else None if is_gross else gross):
            return self._with_usual_costs(fill, values)
        stated = replace(fill, fee=numbers.get("fees", e.ZERO), tax=numbers.get("taxes", e.ZERO))
        if is_near(paid, abs(stated.cash), fill.shares, fill.price, fill.currency):
            return stated
        hidden = stated.cash + (paid if fill.side == "buy" else -paid)
        if {"fees", "taxes"} <= numbers.keys() or not 0 < hidden <= worth * _MOST_COSTS + _LEAST_COSTS:
            raise self._disagrees(paid, abs(stated.cash))
        tax = min(hidden, fill.tax or e.ZERO) if "taxes" not in numbers else e.ZERO
        return replace(stated, fee=(stated.fee or e.ZERO) + hidden - tax, tax=(stated.tax or e.ZERO) + tax)

    def _with_usual_costs(self, fill: e.Fill, values: Values) -> e.Fill:
        """A `fee` is all that he paid, as on the command line. 手續費 never includes the tax."""
        if "fees" not in values.numbers and fill.fee:
            self.remarks[self.words("statement.no_costs")] = None
        elif "taxes" not in values.numbers and fill.tax:
            if not re.search("[買賣]", values["side"]):
                return replace(fill, tax=e.ZERO)
            self.remarks[self.words("statement.no_tax")] = None
        return fill

    def _payment(self, line: Line, action: spelling.Action, day: date) -> e.Entry:
        values, numbers = line.values, line.values.numbers
        has_security = bool(line.security.code) or action == "dividend"
        symbol = self._symbol(line) if has_security else ""
        gross = numbers.get("gross") or numbers.get("quantity", e.ZERO) * numbers.get("price", e.ZERO)
        costs = numbers.get("fees", e.ZERO) + numbers.get("taxes", e.ZERO) if action == "dividend" else 0
        net = _net(values)
        amount = net if net and not (gross and values["rate"]) else gross - costs
        if not amount:
            raise BadInput(self._lacks("gross"))
        if action == "dividend" and amount > 0:
            return self._made(e.Dividend, day, symbol=symbol, amount=amount, currency=self._currency(values))
        is_out = amount < 0 or bool(re.search(r"withdraw|出金|提款", values["side"], re.I))
        kind: type[e.Entry] = e.Charge if is_out else e.Interest
        if action == "transfer":
            kind = e.Withdrawal if is_out else e.Deposit
        elif action in ("charge", "withheld") and not self._has_signed_amounts():
            kind = e.Charge
        return self._made(kind, day, amount=abs(amount), currency=self._currency(values) or self._account())

    def _with_exchange(self, entry: e.Entry, values: Values) -> list[e.Entry]:
        """複委託 may be settled in TWD, so that he never holds the other currency."""
        if not isinstance(entry, e.Fill | e.Dividend) or entry.currency == e.BASE:
            return [entry]
        cash = entry.cash if isinstance(entry, e.Fill) else entry.amount
        if _is_in_base(values, abs(cash), entry.currency):
            base = abs(_net(values) or e.ZERO)
        elif spelling.read_currency(values["settled_in"]) != e.BASE:
            return [entry]
        elif not (base := round(abs(cash) * values.numbers.get("rate", e.ZERO), 0)):
            self.remarks[self.words("statement.no_rate", line=values.row.line)] = None
            return [entry]
        sides = [(base, e.BASE), (abs(cash), entry.currency)]
        (amount, currency), (received, into) = sides if cash < 0 else reversed(sides)
        made = self._made(
            e.Exchange, entry.day, amount=amount, currency=currency, received=received, into=into
        )
        return [made, entry] if cash < 0 else [entry, made]

    def _holding(self, line: Line) -> list[e.Entry]:
        values, numbers = line.values, line.values.numbers
        if "quantity" not in numbers:
            raise BadInput(self._lacks("quantity"))
        if not numbers["quantity"]:  # sold out that day
            return []
        symbol, kinds = self._symbol(line), values["credit"]
        is_short = spelling.is_short_sale(kinds) or (numbers["quantity"] < 0 and bool(values["level"]))
        if numbers["quantity"] < 0 and not is_short:
            raise BadInput(self.words("statement.negative", count=number(numbers["quantity"])))
        average = numbers.get("average")
        total = numbers.get("total_cost") or (numbers.get("cost") if average else None)
        price, amount = (
            (average, total) if average and total else (numbers.get("price"), numbers.get("value"))
        )
        shares = self._shares(line, symbol, price, amount)
        if spelling.is_on_margin(kinds):
            self.remarks[self.words("statement.held_on_margin")] = None
            total = None if average else total  # it may be only his own part
        if average and total and not Decimal("0.8") < abs(total) / (shares * average) < Decimal("1.25"):
            raise self._disagrees(abs(total), shares * average)
        cost = total or (shares * average if average else self._bare_cost(values, symbol, shares))
        given = {"symbol": symbol, "shares": shares, "short": is_short, "currency": self._currency(values)}
        return [self._made(e.Opening, self._day_held(), **given, cost=abs(cost) if is_short else cost)]

    def _bare_cost(self, values: Values, symbol: str, shares: Decimal) -> Decimal:
        """成本 may be of one share or of all. It is the reading that gives a likely price."""
        if not (cost := values.numbers.get("cost")):
            raise BadInput(self._lacks("total_cost"))
        listed = self.directory.listed.get(symbol)
        price = values.numbers.get("price") or values.numbers.get("value", e.ZERO) / shares
        price = price or Decimal(str(listed.close if listed and listed.close else 0))
        least, most = (price / 10, price * 10) if price else (1, _DEAREST_SHARE)
        likely = {total for total in (cost, cost * shares) if least <= abs(total) / shares <= most}
        if len(likely) != 1:
            raise BadInput(self.words("statement.which_cost", cost=number(cost)))
        return likely.pop()

    def _day_held(self) -> date:
        """The day that he gives, or the last that the titles name in full, or else today."""
        titles = " ".join(cell for row in self.statement.titles for cell in row.cells)
        spans = (readings[0] for readings in named_days(titles, self.today).mentions if len(readings) == 1)
        days = [span.first for span in spans if span.first == span.last <= self.today]
        return self.answers.day or max(days, default=self.today)

    def _shares(self, line: Line, symbol: str, price: Decimal | None, amount: Decimal | None) -> Decimal:
        if not (count := abs(line.values.numbers.get("quantity", e.ZERO))):
            raise BadInput(self._lacks("quantity"))
        if not is_taiwanese(symbol):
            return count
        is_shares = self._counts_shares or (self.statement.kind == "trades" and count > MOST_LOTS)
        otherwise = self.answers.unit or ("shares" if is_shares else None)
        return taiwanese_shares(line, price, amount, otherwise, self.words)

    def _symbol(self, line: Line) -> str:
        if line.security not in self._symbols:
            security, values = line.security, line.values
            if told := self.answers.code_for(security):
                security = spelling.Security(told.strip().upper(), security.name or security.code)
            elif security.code.isdigit() and self._currency(values) not in ("", e.BASE):
                raise Question(self.words("statement.foreign_code", code=security.code), "code")
            is_otc = "櫃" in values["market"] or values["side"].startswith("OT")
            try:
                found = self.directory.find(security, is_brokers=True, is_otc=is_otc, is_answer=bool(told))
            except BadInput as error:
                raise Question(str(error), "code") from None
            self._symbols[line.security] = found.symbol
            self.remarks |= dict.fromkeys(filter(None, [found.doubt]))
        return self._symbols[line.security]

    def _currency(self, values: Values) -> str:
        if values["currency"] and not spelling.read_currency(values["currency"]):
            raise BadInput(self.words("statement.unknown_currency", currency=values["currency"][:20]))
        return spelling.read_currency(values["currency"]) or ""

    def _account(self) -> str:
        """The currency of cash that names none: that of all the file's securities."""
        codes = {line.security.code for line in self.statement.lines} - {""}
        kinds = {e.BASE if code[0].isdigit() else "USD" for code in codes}
        if len(kinds) != 1:
            raise BadInput(self._lacks("currency"))
        return kinds.pop()

    def _has_signed_amounts(self) -> bool:
        lines = self.statement.lines
        return any((_net(line.values) or line.values.numbers.get("gross") or 0) < 0 for line in lines)

    def _made(self, kind: type[E], day: date, **fields: Any) -> E:
        return cast(E, prepare(kind(id=_NO_ID, day=day, **fields), self.today, self.words))

    def _lacks(self, meaning: str) -> str:
        return self.words("statement.blank", column=self.words(f"statement_column.{meaning}"))

    def _disagrees(self, amount: Decimal, expected: Decimal) -> BadInput:
        return BadInput(
            self.words("statement.disagrees", amount=number(amount), expected=number(expected, 2))
        )


def _oldest_first(lines: list[Line]) -> list[Line]:
    def when(line: Line) -> tuple[datetime, str]:
        clock = line.values["clock"]
        is_clock = re.fullmatch(r"\d\d:\d\d[:.\d]*", clock)
        return line.values.moment or datetime.min, clock if is_clock else ""  # noqa: DTZ901

    return sorted(reversed(lines) if when(lines[0]) > when(lines[-1]) else lines, key=when)


def _net(values: Values) -> Decimal | None:
    numbers = values.numbers
    return (
        numbers.get("net") or numbers.get("receivable", e.ZERO) - abs(numbers.get("payable", e.ZERO)) or None
    )


def _is_in_base(values: Values, cash: Decimal, currency: str) -> bool:
    """Whether the net amount is `cash` at the row's rate."""
    net, rate = abs(_net(values) or e.ZERO), values.numbers.get("rate", 1)
    return currency != e.BASE and rate != 1 and net > 0 and abs(net - cash * rate) <= net / 100 + 1
