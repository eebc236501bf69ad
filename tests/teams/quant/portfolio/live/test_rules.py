"""Given these signals, fills and times, which tickets and advice follow."""

from datetime import date, timedelta
from decimal import Decimal as D

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kingclaw.errors import BadInput
from kingclaw.sdk import ChatCommand
from kingclaw.teams.quant.market.instruments import resolve
from kingclaw.teams.quant.market.limits import limit_of
from kingclaw.teams.quant.portfolio.events import Deposit, Fill, Opening, Reversal, Split, Stop
from kingclaw.teams.quant.portfolio.ledger import book, new_id
from kingclaw.teams.quant.portfolio.limits import Limits, LimitsSet
from kingclaw.teams.quant.portfolio.live import card, rules
from kingclaw.teams.quant.portfolio.live.issuing import issue
from kingclaw.teams.quant.portfolio.live.overview import overview
from kingclaw.teams.quant.portfolio.live.position import live_position
from kingclaw.teams.quant.portfolio.live.upkeep import record, upkeep
from kingclaw.teams.quant.portfolio.quotes import Quote
from kingclaw.teams.quant.portfolio.state import Portfolio, evolve
from kingclaw.teams.quant.portfolio.tickets import events as ev
from tests.support.company import default_company
from tests.support.trading import SYMBOL, at

COMPANY = default_company()
WORDS = COMPANY.words


class Account:
    """Its days are weekdays, from Monday 2024-03-04."""

    def __init__(self, capital=500_000, symbol=SYMBOL):
        self.state, self.symbol, self.said, self.quotes = Portfolio(), symbol, [], {}
        self.day, self.jobs = date(2024, 3, 1), {"s": symbol}
        self.now = at(self.day, "15:00")
        self.book(Deposit, amount=D(3_000_000))
        self.add(
            ev.WentLive("s", symbol, resolve(symbol).currency, D(capital), "", at("2024-03-04", "15:00"))
        )

    def add(self, *bodies):
        for body in bodies:
            self.state = evolve(self.state, body)
        self.said += [body.text for body in bodies if isinstance(body, ev.Advised)]

    def book(self, kind, **fields):
        entry = kind(id=new_id(), day=self.now.date(), **fields)
        self.add(*book(self.state, [entry], self.now.date(), WORDS).events)

    def react(self):
        """The new ticket, if there is one."""
        self.add(*upkeep(self.state, self.jobs, self.now, self.now.date(), WORDS))
        self.add(*(issued := issue(self.state, self.quotes, self.now, WORDS)))
        assert not upkeep(self.state, self.jobs, self.now, self.now.date(), WORDS)
        assert not issue(self.state, self.quotes, self.now, WORDS)
        return next((body.ticket for body in issued if isinstance(body, ev.TicketIssued)), None)

    def close(self, price, position, held=0.0, fill=None, ex_date="none", **levels):
        self.day, price = _next(self.day), D(str(price))
        self.now, self.said = at(self.day, "14:45"), []
        self.quotes = {self.symbol: Quote(self.symbol, price, self.now, "test")}
        signal = ev.Signal(
            day=self.day,
            session=_next(self.day),
            expires_at=at(_next(self.day), "13:30"),
            open=price,
            close=price,
            reference=price,
            position=position,
            paper_held=held,
            paper_fills=(ev.PaperFill(self.day, fill[0], D(fill[1]), fill[2]),) if fill else (),
            ex_date=ex_date,
            **{name: D(level) for name, level in levels.items()},
        )
        self.add(*record(self.state, "s", signal, self.now, WORDS))
        return self.react()

    def release(self, ticket):
        self.add(ev.TicketReleased(ticket.id, "a1"))

    def report(self, ticket, price=None, shares=None, **fields):
        numbers = {name: D(n) for name, n in (("price", price), ("shares", shares)) if n is not None}
        told = rules.Report(ticket=getattr(ticket, "id", ticket), **numbers, **fields)
        self.add(*(bodies := rules.report(self.state, told, self.now.date(), WORDS)))
        return bodies

    def hold(self, **levels):
        """815 shares at 600."""
        self.release(ticket := self.close(600, 1.0, **levels))
        self.report(ticket, 600)
        assert self.react() is None
        return self

    def status(self, ticket):
        return self.state.live.tickets[ticket.id].status

    @property
    def stop(self):
        return self.state.holdings[self.symbol].stop

    def was_told(self, text):
        return any(text in each for each in self.said)


def _next(day):
    return day + timedelta(3 if day.weekday() == 4 else 1)


def test_a_ticket_has_lots_odd_shares_costs_and_its_risk():
    ticket = Account(1_400_000).close(600, 1.0, stop=570, target=700)
    assert (ticket.side, ticket.price, ticket.lots, ticket.odd_shares) == ("buy", 612, 2, 284)
    assert (ticket.fee, ticket.tax) == (1744 + 247, 0)
    assert ticket.risk == 42 * 2284 + 1991 + (1624 + 230) + (3420 + 485)
    assert ticket.expires_at == at("2024-03-05", "13:30")


@given(st.integers(100, 300_000), st.sampled_from([SYMBOL, "0050.TW"]), st.none() | st.floats(0.8, 1.3))
def test_every_price_is_on_a_tick_within_the_days_limits_and_the_sum(cents, symbol, ratio):
    exchange = limit_of(symbol)
    close = exchange.to_tick(cents / 100, up=True)
    down, up = exchange.prices(close, date(2024, 3, 5))
    account = Account(symbol=symbol)
    entry = account.close(close, 1.0, **({"limit": str(close * ratio)} if ratio else {}))
    if entry is None:
        assert close * ratio < down
        return
    assert entry.shares * entry.price + entry.fee <= 500_020  # two orders may each pay the least fee
    account.report(entry, entry.price)
    leaving = account.close(close, 0.0, 1.0)
    assert (leaving.shares, float(leaving.price)) == (entry.shares, down)
    assert exchange.is_on_tick(float(entry.price)) and down <= float(entry.price) <= up


@pytest.mark.parametrize(
    ("symbol", "close", "price", "shares", "leaving"),
    [("AAPL", "187.33", "191.07", "52", "177.97"), ("BTC-USD", "64321.5", "65607", "0.15227", "61106")],
)
def test_elsewhere_there_are_no_lots_and_no_daily_limit(symbol, close, price, shares, leaving):
    account = Account(10_000, symbol)
    account.book(Deposit, amount=D(10_000), currency="USD")
    ticket = account.close(close, 1.0)
    assert [str(each) for each in (ticket.price, ticket.shares, ticket.lots)] == [price, shares, "0"]
    account.report(ticket, close)
    sale = account.close(close, 0.0, 1.0)
    assert (str(sale.price), str(sale.shares)) == (leaving, shares)


def test_a_held_position_is_not_traded_as_it_drifts_but_is_when_the_strategy_resizes():
    account = Account().hold()
    assert account.close(650, 1.0, 1.0) is None and account.close(560, 1.0, 1.0) is None
    half = account.close(600, 0.5, 1.0)
    assert (half.side, half.shares, half.held) == ("sell", 400, 815)


def test_losses_shrink_the_sum_and_profits_do_not_add_to_it():
    for sold, shares in ((550, 744), (650, 815)):
        account = Account().hold()
        account.report(account.close(600, 0.0, 1.0), sold)
        assert account.close(600, 1.0).shares == shares


def test_it_never_sells_the_shares_that_he_bought_himself():
    account = Account()
    account.book(Opening, symbol=SYMBOL, shares=D(2000), cost=D(10**6))
    account.hold(stop=570)
    account.book(Fill, symbol=SYMBOL, side="sell", shares=D(500), price=D(605))
    assert account.close(600, 0.0, 1.0).shares == 815


def test_a_split_carries_over_to_the_strategys_shares():
    account = Account().hold()
    account.now = at("2024-03-05", "10:00")
    account.book(Split, symbol=SYMBOL, new=D(4))
    assert account.close(150, 0.0, 1.0).shares == 815 * 4


def test_a_moved_stop_reaches_him_and_his_holding_with_no_trade():
    account = Account().hold(stop=570)
    assert account.stop == 570
    assert account.close(620, 1.0, 1.0, stop=590) is None
    assert account.stop == 590 and account.was_told("停損 570 → 590")
    account.book(Stop, symbol=SYMBOL, price=D(600))
    account.close(620, 1.0, 1.0, stop=590)
    assert account.stop == 600 and not account.said
    account.close(620, 1.0, 1.0)
    assert account.was_told("停損 590 → 無")


def test_a_stop_that_paper_took_becomes_a_sale_every_day_until_he_is_out():
    account = Account().hold(stop=570)
    first = account.close(565, 0.0, fill=("sell", 570, "stop"))
    assert (first.side, first.shares, first.cause, account.stop) == ("sell", 815, "stop", 570)
    account.add(ev.TicketClosed(first.id, "declined"))
    assert account.react() is None
    assert account.close(560, 0.0).shares == 815 and account.stop == 570


def test_a_stop_that_filled_at_the_broker_withdraws_the_sale():
    account = Account()
    account.book(Opening, symbol=SYMBOL, shares=D(2000), cost=D(10**6))
    sale = account.hold(stop=570).close(565, 0.0, fill=("sell", 570, "stop"))
    account.book(Fill, symbol=SYMBOL, side="sell", shares=D(815), price=D(569))
    assert account.react() is None
    assert (account.status(sale), account.state.shares(SYMBOL), account.stop) == ("cancelled", 2000, None)


def test_paper_that_is_stopped_and_goes_straight_back_in_is_advice_and_one_that_waits_is_a_sale():
    account = Account().hold(stop=570)
    assert account.close(575, 1.0, fill=("sell", 570, "stop"), stop=550) is None
    assert account.was_told("以 570 停損") and account.stop == 550
    waiting = Account().hold(stop=570).close(575, 1.0, fill=("sell", 570, "stop"), limit=540, stop=520)
    assert (waiting.side, waiting.shares, waiting.stop) == ("sell", 815, None)


def test_an_exit_by_hand_is_not_bought_back_until_the_next_entry():
    account = Account().hold()
    account.now = at("2024-03-05", "10:00")
    account.book(Fill, symbol=SYMBOL, side="sell", shares=D(815), price=D(610))
    assert account.react() is None and account.close(610, 1.0, 1.0) is None
    assert account.close(610, 0.0, 1.0) is None
    assert account.close(610, 1.0).side == "buy"


def test_a_stop_at_the_broker_does_not_turn_a_catching_up_ticket_into_a_new_entry():
    account = Account()
    account.report(account.close(600, 1.0, stop=570), 600, 300, final=True)
    rest = account.close(600, 1.0, 1.0, fill=("buy", 600, "signal"), stop=570)
    account.now = at("2024-03-06", "10:00")
    account.book(Fill, symbol=SYMBOL, side="sell", shares=D(300), price=D(570))
    assert account.react() is None and account.status(rest) == "cancelled"
    assert account.close(590, 1.0, 1.0, stop=570) is None


def test_a_missed_entry_is_offered_again_but_a_declined_one_is_not():
    account = Account()
    first = account.close(600, 1.0)
    second = account.close(605, 1.0, 1.0, fill=("buy", 601, "signal"))
    assert (account.status(first), second.cause) == ("expired", "catch_up") and account.was_told("已經失效")
    account.add(ev.TicketClosed(second.id, "declined"))
    assert account.close(610, 1.0, 1.0) is None
    assert [fill.price for fill in overview(account.state).strategies[0].missed] == [601]


def test_an_unreported_ticket_counts_for_good_and_holds_back_the_next():
    account = Account()
    account.release(first := account.close(600, 1.0))
    asks = 0
    for _ in range(30):
        assert account.close(600, 1.0, 1.0) is None
        asks += account.was_told("成交了嗎")
    assert account.status(first) == "unknown" and 5 < asks < 13
    assert [order.shares for order in account.state.open_orders()] == [815]
    account.report(first, final=True)
    assert account.react().shares == 815


def test_an_unreported_rest_does_not_hold_up_the_exit_of_what_filled():
    account = Account()
    account.release(entry := account.close(600, 1.0))
    account.report(entry, 600, 300)
    sale = account.close(570, 0.0, 1.0)
    assert sale.shares == 300 and account.was_told("已經要出場")
    account.report(entry, 601)
    assert account.react().shares == 815 and account.status(sale) == "cancelled"


def test_a_reversal_is_two_tickets_and_a_short_is_in_whole_lots():
    account = Account(1_500_000).hold()
    leaving = account.close(600, -1.0, 1.0, stop=630)
    assert (leaving.shares, leaving.stop) == (2447, None)
    account.report(leaving, 600)
    short = account.react()
    assert (short.side, short.shares, short.price, short.stop) == ("sell", 2000, 588, 630)
    account.report(short, 600)
    assert account.react() is None and (account.state.shares(SYMBOL), account.stop) == (-2000, 630)
    assert account.close(600, 0.0, -1.0).price == 660


def test_a_refusal_is_recorded_once_and_the_ticket_follows_when_it_passes():
    account = Account()
    account.add(LimitsSet(Limits(max_position=D("0.05"))))
    assert account.close(600, 1.0) is None and account.close(600, 1.0, 1.0) is None
    assert [ticket.status for ticket in account.state.live.tickets.values()] == ["refused"]
    account.add(LimitsSet(Limits(max_position=D("0.3"))))
    assert account.react().shares == 815


def test_the_refusal_of_a_later_trade_is_told_too():
    account = Account()
    account.add(LimitsSet(Limits(max_position=D("0.05"))))
    account.close(600, 1.0)
    account.close(600, 0.0, 1.0, fill=("buy", 600, "signal"))
    account.close(600, 1.0, fill=("sell", 600, "signal"))
    account.close(600, 1.0, 1.0, fill=("buy", 600, "signal"))
    assert [ticket.status for ticket in account.state.live.tickets.values()] == ["refused"] * 2


def test_a_strategy_that_risks_just_the_limit_from_the_close_gets_a_smaller_ticket():
    account = Account(3_000_000)
    account.add(LimitsSet(Limits(risk_per_trade=D("0.01"))))
    ticket = account.close(600, 0.2, stop=570)  # 1% from 600, and 1.4% from its limit of 612
    assert 28_500 < ticket.shares * (612 - 570) <= 30_000 and ticket.odd_shares == ticket.shares
    assert "原本要 978 股" in account.state.live.tickets["T1"].effect.cautions[0]
    account.report(ticket, 600, 600, final=True)
    assert account.close(600, 0.2, 0.2, stop=570) is None  # catching up would pass the limit after all


@pytest.mark.parametrize(
    ("is_released", "shares", "held"),
    [(False, 815, 815), (True, 1000, 1000), (False, 100, 0), (True, 5000, 0)],
)
def test_an_entry_that_he_tells_in_plain_words_is_not_ordered_again(is_released, shares, held):
    account = Account()
    ticket = account.close(600, 1.0)
    if is_released:
        account.release(ticket)
    account.now = at("2024-03-05", "10:00")
    account.book(Fill, symbol=SYMBOL, side="buy", shares=D(shares), price=D(601))
    assert live_position(account.state, SYMBOL).shares == held
    assert not held or (account.close(600, 1.0, 1.0) is None and account.status(ticket) == "filled")


def test_a_stop_that_is_told_after_the_sale_was_released_is_not_sold_or_booked_twice():
    account = Account()
    account.book(Opening, symbol=SYMBOL, shares=D(2000), cost=D(10**6))
    account.release(sale := account.hold(stop=570).close(565, 0.0, fill=("sell", 570, "stop")))
    account.book(Fill, symbol=SYMBOL, side="sell", shares=D(815), price=D(569))
    assert account.react() is None and account.was_told("馬上刪單")
    with pytest.raises(BadInput, match="已經記為出場"):
        account.report(sale, 569)


@pytest.mark.parametrize(
    ("capital", "signal", "told"),
    [(500, {}, "金額不夠"), (10**6, {"ex_date": "unpriced"}, "算不出參考價"), (10**6, {"stop": 601}, "越過")],
)
def test_he_is_told_why_a_signal_has_no_ticket(capital, signal, told):
    account = Account(capital)
    assert account.close(600, 1.0, **signal) is None and account.was_told(told)


def test_he_is_told_when_signals_stop_coming_and_a_lost_job_halts_the_strategy():
    account = Account().hold(stop=570)
    account.now = at("2024-03-05", "20:00")
    account.jobs["new"] = SYMBOL
    account.react()
    assert account.was_told("沒有最新的訊號") and account.was_told("實盤仍是原來的策略")
    del account.jobs["s"]
    account.react()
    assert not account.state.live.running and account.was_told("仍持有 815 股")


def test_a_halt_withdraws_what_is_pending_and_names_what_is_at_the_broker():
    account = Account()
    account.release(entry := account.close(600, 1.0))
    account.report(entry, 600, 300)
    sale = account.close(570, 0.0, 1.0)
    account.add(halted := rules.halt(account.state, ["s"], account.now))
    assert (halted.withdrawn, halted.at_broker) == ((sale.id,), (entry.id,))
    assert account.close(560, 0.0) is None and len(account.state.open_orders()) == 1


def test_a_repeated_report_adds_nothing_and_a_corrected_one_opens_the_ticket_again():
    account = Account()
    account.release(ticket := account.close(600, 1.0))
    assert account.report(ticket, 600, 100) and not account.report(ticket, 600, 100)
    assert account.report(ticket, 600, 100, id="x1") and not account.report(ticket, 600, 100, id="x1")
    assert account.report(ticket, 601) and not account.report(ticket, 601)
    assert not account.report(ticket, final=True) and account.status(ticket) == "filled"
    account.book(Reversal, of="#4")
    assert account.status(ticket) == "partial" and live_position(account.state, SYMBOL).shares == 200


@pytest.mark.parametrize(
    ("report", "told"),
    [
        (("T9", 600), "沒有 T9"),
        (("T1", 600, 816), "只剩 815 股"),
        (("T1", 6000), "差太多"),
        (("T1", 600, -5), "股數"),
        (("T1", "NaN"), "價"),
        (("T1", None, 5), "請給成交價"),
    ],
)
def test_a_doubtful_report_books_nothing(report, told):
    account = Account()
    account.close(600, 1.0)
    with pytest.raises(BadInput, match=told):
        account.report(*report)


def test_the_card_of_an_exit_warns_against_selling_twice():
    account = Account().hold(stop=570)
    account.close(565, 0.0, fill=("sell", 570, "stop"))
    ticket = account.state.live.tickets["T2"]
    content = msgspec.to_builtins(ticket.order) | {"portfolio": msgspec.to_builtins(ticket.effect)}
    assert "不要再下單" in "".join(card.warnings(content, WORDS, account.day))
    facts = dict(card.highlights(content, WORDS).results)
    assert (facts["盤中零股"], facts["持股"]) == ("815 股，限價 509，ROD", "815 股 → 0 股")
    assert dict(card.show(content, WORDS, True)) == facts


@pytest.mark.parametrize(
    ("said", "command", "groups"),
    [
        ("停止實盤", "halt_live", {}),
        ("請停止所有實盤！", "halt_live", {}),
        ("停止 2330 的實盤", "halt_live", {"symbol": "2330"}),
        ("halt live", "halt_live", {}),
        ("2330 的策略用 50 萬上實盤", "go_live", {"symbol": "2330", "sum": "50", "unit": "萬"}),
        (
            "AAPL go live with 10,000",
            "go_live",
            {"symbol": "AAPL", "english": "go live with", "sum": "10,000"},
        ),
        ("T3 成交 1,005", "ticket_filled", {"ticket": "T3", "price": "1,005"}),
        (
            "t3成交1張200股610.5",
            "ticket_filled",
            {"ticket": "t3", "lots": "1", "shares": "200", "price": "610.5"},
        ),
        ("T3 成交 500 股", "ticket_filled", {"ticket": "T3", "shares": "500"}),
        ("T3 其餘沒成交", "ticket_unfilled", {"ticket": "T3"}),
        ("不要停止實盤", None, None),
        ("停止實盤？", None, None),
        ("2330 用 50", None, None),
        ("T3 成交 610,5", None, None),
    ],
)
def test_what_code_takes_for_a_command(said, command, groups):
    found = {each.name: match for each in COMPANY.teams.every(ChatCommand) if (match := each.match(said))}
    named = {name: {k: v for k, v in match.groupdict().items() if v} for name, match in found.items()}
    assert named == ({command: groups} if command else {})
