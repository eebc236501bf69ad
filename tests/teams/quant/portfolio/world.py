"""Tickets from signal to broker under the real rules, with everything in an order that a seed chooses.

`Oracle` keeps its own books, and judges each ticket that reaches the broker. It uses none of the rules.
"""

from collections import Counter, deque
from contextlib import suppress
from datetime import datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from random import Random
from zoneinfo import ZoneInfo

import msgspec
from msgspec.structs import replace

from kingclaw.errors import BadInput, Conflict
from kingclaw.teams.quant.portfolio import sending, state
from kingclaw.teams.quant.portfolio.events import Balance, Fill
from kingclaw.teams.quant.portfolio.ledger import book
from kingclaw.teams.quant.portfolio.limits import Limits, LimitsSet
from kingclaw.teams.quant.portfolio.live import issuing, rules, upkeep
from kingclaw.teams.quant.portfolio.quotes import Quote
from kingclaw.teams.quant.portfolio.tickets.events import Signal, TicketIssued, WentLive
from proto import flow_events as fe
from proto import requests
from proto.ids import flow_of, task_id
from proto.plan import Approve, Plan, Step
from proto.task_events import TaskCompleted
from proto.work import Usage
from services.ceo.actions import Attempt, AttemptResult, Refusal
from services.ceo.decide import decide, start
from services.ceo.state import begin, evolve

CASH, FEE = 1_000_000, 20
SYMBOLS = ("2330.TW", "2317.TW", "2454.TW")
_UNSENT = ("refused", "failed", "cancelled")
_CLOSE = time(13, 30)
_READ = Step("read", "call", "", "trader", tool="order_ticket")
_ASK = Step(
    "ask", "approve", "", "chairman", after=("read",), approve=Approve("order_ticket", {"ticket": "read"}, "")
)
_PLAN = Plan("ticket", "", (_READ, _ASK), "read", 3)


class Oracle:
    def __init__(self):
        self.cash, self.was_overdrawn = Fraction(CASH), False
        self.shares, self.prices, self.priced_at = Counter(), {}, {}
        self.limits, self.halted = Limits(), set()
        self.issued, self.filled = {}, Counter()
        self.cleared = {}  # by id: it has passed a check, and is not known to have come to nothing
        self.sent, self.at_broker = set(), set()

    def trade(self, symbol, change, price):
        self.shares[symbol] += Fraction(change)
        self.cash -= Fraction(change * price) + FEE
        self.was_overdrawn |= self.cash < 0

    def left(self, order):
        return Fraction(order.shares - self.filled[order.id])

    def faults(self, order, now):
        """Why it should not pass a check now."""
        if order != self.issued.get(order.id):
            yield "forged"
        if now >= order.expires_at:
            yield "expired"
        if order.strategy in self.halted:
            yield "halted"
        orders = [*(self.cleared | {order.id: order}).values()]
        if self._worst(orders, order.symbol, order.side) > 0:
            yield from self._breaches(order, orders, now)

    def _worst(self, orders, symbol, side):
        """The shares on that side if all its orders fill, and none of the other's."""
        ordered = sum(self.left(each) for each in orders if (each.symbol, each.side) == (symbol, side))
        return ordered + self.shares[symbol] * (1 if side == "buy" else -1)

    def _breaches(self, order, orders, now):
        prices, limits = self.prices, self.limits
        equity = self.cash + sum(shares * prices[symbol] for symbol, shares in self.shares.items())
        worst = self._worst(orders, order.symbol, order.side)
        sizes = [
            max(self._worst(orders, s, "buy"), self._worst(orders, s, "sell")) * prices[s] for s in prices
        ]
        to_stop = abs(order.price - (order.stop or 0))
        measured = {
            "max_position": worst * prices[order.symbol],
            "max_exposure": sum(sizes),
            "risk_per_trade": min(worst, self.left(order)) * Fraction(to_stop),
            "max_drawdown": 0 if self.was_overdrawn else (1 - equity / CASH) * equity,
        }
        for name, amount in measured.items():
            if (limit := getattr(limits, name)) and amount > Fraction(limit) * equity:
                yield name
        if limits.no_shorts and order.side == "sell":
            yield "no_shorts"
        if now - self.priced_at[order.symbol] > timedelta(minutes=10):
            yield "stale price"


class World:
    def __init__(self, seed, words):
        self.random, self.words, self.oracle = Random(seed), words, Oracle()
        self.now = datetime(2026, 3, 2, 9, 20, tzinfo=ZoneInfo("Asia/Taipei"))
        self.stream, self.portfolio, self.quotes = [], state.Portfolio(), {}
        self.flows, self.orders = {}, {}
        self.outcomes = deque()  # that the team has yet to hear of
        self.makers, self.locks = [], {}
        self.passed = {}  # the ticket of each approval that has passed its check
        self.seen = Counter()
        self._append(self._book(Balance(id="cash", day=self.today, amount=Decimal(CASH))))
        for symbol in SYMBOLS:
            self._quote(symbol, Decimal(100))
            self.go_live(symbol)
            self.signal(symbol)

    @property
    def today(self):
        return self.now.date()

    def run(self, steps):
        moves = {
            self.work: 40, self.approve: 16, self.take_lock: 16, self.report: 8, self.hear: 6, self.retry: 8,
            self.issue: 5, self.set_limits: 6, self.move_prices: 5, self.lose_lock: 3, self.repeat_flow: 3,
            self.end_day: 3, self.go_live: 4, self.tick: 2, self.trade: 2, self.meddle: 3, self.signal: 1,
            self.tidy: 1, self.restart: 1, self.halt: 1,
        }  # fmt: skip
        for move in self.random.choices([*moves], [*moves.values()], k=steps):
            move()
            self._check_counted()
        self._come_to_rest()

    # The market and the clock

    def move_prices(self):
        for symbol in self.random.sample(SYMBOLS, self.random.choice([2, 3, 3])):
            moved = self.quotes[symbol].price * self.random.randint(92, 108) / 100
            self._quote(symbol, Decimal(round(moved)))

    def _quote(self, symbol, price):
        self.quotes[symbol] = Quote(symbol, price, self.now, "test")
        self.oracle.prices[symbol], self.oracle.priced_at[symbol] = Fraction(price), self.now

    def tick(self):
        self.now = min(self.now + timedelta(minutes=self.random.choice([1, 4, 11])), self._bell)

    def end_day(self):
        if self.now < self._bell and self.random.random() < 0.3:
            self.now = self._bell
        else:
            days = 3 if self.today.weekday() == 4 else 1
            self.now = self.now.replace(hour=9, minute=20) + timedelta(days)
        for move in (self.move_prices, self.signal, self.tidy, self.issue):
            if self.random.random() < 0.85:
                move()

    @property
    def _bell(self):
        return datetime.combine(self.today, _CLOSE, self.now.tzinfo)

    # The strategies

    def go_live(self, symbol=None):
        if symbol := symbol or self._any(sorted(self.oracle.halted)):
            capital = Decimal(self.random.choice([200_000, 300_000, 450_000]))
            went = WentLive(symbol, symbol, "TWD", capital, "", self.now)
            self._append(rules.go_live(self.portfolio, went, self.words))
            self.oracle.halted.discard(symbol)

    def signal(self, symbol=None):
        for name in [symbol] if symbol else SYMBOLS:
            price, position = self.quotes[name].price, self.random.choice([1.0, 1.0, 0.5, 0.0, -1.0, -1.0])
            stop = price - (1 if position > 0 else -1) * self.random.choice([4, 8])
            signal = Signal(
                day=self.today - timedelta(1),
                session=self.today,
                expires_at=self._bell,
                open=price,
                close=price,
                reference=price,
                position=position,
                stop=stop if position and self.random.random() < 0.9 else None,
            )
            self._append(upkeep.record(self.portfolio, name, signal, self.now, self.words))

    def issue(self):
        events = issuing.issue(self.portfolio, self.quotes, self.now, self.words)
        self._append(events)
        for order in (each.ticket for each in events if isinstance(each, TicketIssued)):
            self.oracle.issued[order.id] = order
            self._start_flow(order)

    def tidy(self):
        """No flow is withdrawn, as if that were always late."""
        jobs = {symbol: symbol for symbol in SYMBOLS}
        self._append(upkeep.upkeep(self.portfolio, jobs, self.now, self.today, self.words))

    def repeat_flow(self):
        """Anyone who may start an order can ask again for a ticket, or for one like it."""
        if order := self._any([*self.oracle.issued.values()][-3:]):
            self._start_flow(self.random.choice([order, order, replace(order, shares=order.shares + 1)]))

    def _start_flow(self, order):
        name = f"f{len(self.flows)}"
        connectors = {"order_ticket": "broker"} if self.random.random() < 0.8 else {}
        started, *rest = start(fe.FlowStarted(name, _PLAN, {}, {}, False, connectors=connectors))
        self.flows[name], self.orders[name] = reduce(evolve, rest, begin(started)), order
        output = msgspec.to_builtins(order)
        self._tell(
            name, TaskCompleted(task=task_id(name, 1), type="order_ticket", output=output, usage=Usage())
        )

    # The chairman

    def approve(self):
        if name := self._any(self._approvals(lambda each: each.status == "pending")[-4:]):
            self._tell(flow_of(name), requests.Approve(id=name))

    def retry(self):
        if name := self._any(self._approvals(lambda each: each.action in ("failed", "unknown"))[-2:]):
            self._tell(flow_of(name), requests.Retry(id=name))

    def meddle(self):
        if name := self._any(self._approvals(lambda each: True)[-6:]):
            cancel = requests.Cancel(id=flow_of(name))
            self._tell(
                flow_of(name), self._any([cancel, requests.Reject(id=name), requests.Dismiss(id=name)])
            )

    def set_limits(self):
        def one_of(*fractions):
            return self._any([None, None, *map(Decimal, fractions)])

        self.oracle.limits = Limits(
            max_position=one_of("0.25", "0.35"),
            risk_per_trade=one_of("0.01", "0.02"),
            max_exposure=one_of("0.4", "0.5", "0.7"),
            max_drawdown=one_of("0.001"),
            no_shorts=self.random.random() < 0.4,
        )
        self._append([LimitsSet(self.oracle.limits)])

    def halt(self):
        names = self.random.sample(SYMBOLS, self.random.randint(1, 3))
        self._append([rules.halt(self.portfolio, names, self.now)])
        self.oracle.halted.update(names)

    def trade(self):
        """By himself, at a time when it cannot be taken for the fill of a ticket."""
        symbol, side = self._any(SYMBOLS), self._any(["buy", "sell"])
        shares = Decimal(700) if side == "buy" else Decimal(int(self.oracle.shares[symbol]))
        price = self.quotes[symbol].price
        fill = Fill(
            id=f"own{len(self.stream)}", day=self.today, symbol=symbol, side=side, shares=shares, price=price
        )
        if shares > 0 and not any(t.is_at_broker for t in self.portfolio.live.open_tickets(symbol)):
            self._append(self._book(replace(fill, fee=Decimal(FEE), tax=Decimal(0))))
            self.oracle.trade(symbol, fill.change, price)
            self._quote(symbol, price)

    def report(self):
        oracle = self.oracle
        if not (order := oracle.issued.get(self._any(sorted(oracle.at_broker)))):
            return
        left = order.shares - oracle.filled[order.id]
        shares, final = self._any(
            [(left, False), (left, False), (left // 2, False), (left // 2, True), (0, True)]
        )
        told = rules.Report(ticket=order.id, final=final or not shares)
        if shares:
            costs = {"fee": Decimal(FEE), "tax": Decimal(0), "day": self.today, "id": str(len(self.stream))}
            told = replace(told, price=order.price, shares=shares, **costs)
        self._append(rules.report(self.portfolio, told, self.today, self.words))
        if shares:
            oracle.trade(order.symbol, shares * order.sign, order.price)
            oracle.filled[order.id] += shares
            self._quote(order.symbol, order.price)
            self.seen["fills"] += 1
        if told.final or shares == left:
            oracle.at_broker.remove(order.id)
            oracle.cleared.pop(order.id, None)

    # The CEO service

    def take_lock(self):
        under_way = self._approvals(lambda each: each.action in ("due", "attempting"))
        if name := self._any([name for name in under_way if name not in self.locks]):
            self.locks[name] = self._maker(name)
            self.makers.append(self.locks[name])

    def lose_lock(self):
        """Its holder was frozen, and goes on later as if nothing had happened."""
        self.locks.pop(self._any([*self.locks]), None)

    def work(self):
        if (maker := self._any(self.makers)) and next(maker, "over") == "over":
            self.makers.remove(maker)
            self.locks = {name: holder for name, holder in self.locks.items() if holder is not maker}

    def restart(self):
        self.makers, self.locks = [], {}
        stored = [msgspec.json.decode(msgspec.json.encode(body), type=type(body)) for body in self.stream]
        self.portfolio = state.fold(stored)

    def hear(self):
        if self.outcomes:
            ended = self.outcomes[0] if self.random.random() < 0.2 else self.outcomes.popleft()
            order = self.orders[flow_of(ended.approval)]
            self._append(sending.after_outcome(self.portfolio.live, order, ended, self.today))

    def _maker(self, name):
        """The executor's steps. Anything at all may happen at each `yield`."""
        flow, faults = flow_of(name), []
        order, action = self.orders[flow], self.flows[flow].approvals[name].action
        yield
        if action == "due":
            ruling = sending.rule_on(self.portfolio, order, name, self.quotes, self.now, self.words)
            self._append(ruling.events)
            if not ruling.causes:
                for other in self._approvals(lambda each: each.action in _UNSENT):
                    self.oracle.cleared.pop(self.passed.pop(other, None), None)
                self.passed[name] = order.id
                faults = [*self.oracle.faults(order, self.now)]
                self.oracle.cleared[order.id] = order
            yield
            if ruling.causes:
                self._tell(flow, Refusal(name, "\n".join(ruling.causes)))
                return
        match self._tell(flow, Attempt(name, "broker")):
            case [fe.ActionEnded(outcome="handed_over"), *_]:
                self._send(order, faults, is_placed=True)
            case [fe.ActionAttempted(attempt=attempt), *_]:
                yield
                outcome = self._any(["done", "done", "failed", "unknown"])
                is_placed = outcome == "done" or (outcome == "unknown" and self.random.random() < 0.7)
                self._send(order, faults, is_placed=is_placed)
                yield
                self._tell(flow, AttemptResult(name, attempt, outcome, ""))

    def _send(self, order, faults, *, is_placed):
        assert order.id not in self.oracle.sent, f"{order.id} was sent twice"
        assert not faults, f"{order.id} was sent: {', '.join(faults)}"
        self.oracle.sent.add(order.id)
        if is_placed:
            self.oracle.at_broker.add(order.id)
        self.seen["sent"] += 1

    def _tell(self, flow, message):
        with suppress(Conflict, BadInput):
            events = decide(self.flows[flow], message)
            self.flows[flow] = reduce(evolve, [message, *events], self.flows[flow])
            for ended in (each for each in events if isinstance(each, fe.ActionEnded)):
                self.outcomes.append(ended)
                self.seen[ended.outcome] += 1
            return events
        return []

    # What must hold

    def _actions(self, ticket):
        flows = (self.flows[name] for name, order in self.orders.items() if order.id == ticket)
        return {each.action for flow in flows for each in flow.approvals.values()}

    def _is_over(self, ticket):
        return self._actions(ticket) <= {None, *_UNSENT}

    def _check_counted(self):
        counted = {
            each.order.id: each.remaining for each in self.portfolio.live.tickets.values() if each.is_open
        }
        for name in self.oracle.at_broker:
            left = self.oracle.left(self.oracle.issued[name])
            assert counted.get(name) == left, f"{name} is at the broker, and no longer counts"

    def _come_to_rest(self):
        while self.makers or self.outcomes or self._approvals(lambda a: a.action in ("due", "attempting")):
            for move in (self.take_lock, self.work, self.hear, self._check_counted):
                move()
        for name, ticket in self.portfolio.live.tickets.items():
            assert not (ticket.is_at_broker and self._is_over(name)), f"{name} never went, and still counts"

    def _approvals(self, where):
        return [name for flow in self.flows.values() for name, each in flow.approvals.items() if where(each)]

    def _any(self, things):
        return self.random.choice(things) if things else None

    def _book(self, entry):
        return book(self.portfolio, [entry], self.today, self.words).events

    def _append(self, bodies):
        self.stream += bodies
        self.portfolio = reduce(state.evolve, bodies, self.portfolio)
