"""Limits as pure rules: on an order, on a strategy, and as he types them."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal as D

import pytest

from kingclaw.errors import BadInput
from kingclaw.lib.words import Words
from kingclaw.teams.quant.market.bars import Bar
from kingclaw.teams.quant.market.orders import Order as Wanted
from kingclaw.teams.quant.market.sizes import Sizes, measure_sizes
from kingclaw.teams.quant.portfolio.check import broken, check, what_if
from kingclaw.teams.quant.portfolio.events import Balance, EntryBooked, Fill, Withdrawal
from kingclaw.teams.quant.portfolio.limits import Limits, LimitsSet, Order, strategy
from kingclaw.teams.quant.portfolio.limits.numbers import read_fraction, suggested_by
from kingclaw.teams.quant.portfolio.limits.wording import percent
from kingclaw.teams.quant.portfolio.quotes import Quote
from kingclaw.teams.quant.portfolio.risk.requests import SetLimits, applied
from kingclaw.teams.quant.portfolio.state import fold
from kingclaw.teams.quant.portfolio.tickets.events import OrderTicket, TicketIssued
from tests.support.figures import QUANT, doubted

NOW, DAY = datetime(2024, 6, 12, 3, tzinfo=UTC), date(2024, 6, 11)  # 11:00 on a Wednesday in Taipei
A, B = "2330.TW", "2317.TW"
HIS = Limits(max_position=D("0.3"), max_drawdown=D("0.15"), no_shorts=True)


class Keys(Words):
    def __call__(self, key, /, **values):
        return values.get("text", key)


WORDS = Keys({})


def cash(amount=1_000_000):
    return EntryBooked(Balance(id="cash", day=DAY, amount=D(amount)))


def holds(shares, symbol=A):
    side, free = "buy" if shares > 0 else "sell", {"fee": D(0), "tax": D(0), "currency": "TWD"}
    fill = Fill(id=symbol, day=DAY, symbol=symbol, side=side, shares=D(abs(shares)), price=D(100), **free)
    return EntryBooked(fill)


def order(shares, symbol=A, price=100, stop=None, id=""):
    return Order(symbol, "buy" if shares > 0 else "sell", D(abs(shares)), D(price), stop and D(stop), id)


def ticket(shares, symbol=A, stop=None):
    wanted = order(shares, symbol, stop=stop)
    terms = {name: getattr(wanted, name) for name in ("symbol", "side", "shares", "price", "stop")}
    life = {"session": NOW.date(), "expires_at": NOW + timedelta(hours=2)}
    return TicketIssued(OrderTicket(id="t", strategy="s", currency="TWD", **terms, **life))


def quotes(price=100, at=NOW):
    return {symbol: Quote(symbol, D(price), at, "test") for symbol in (A, B)}


def rules(limits, events, wanted, known=None):
    portfolio = fold([*events, LimitsSet(limits)])
    return [each.rule for each in check(portfolio, wanted, quotes() if known is None else known, NOW)]


RISK, EXPOSURE = Limits(risk_per_trade=D("0.01")), Limits(max_exposure=D("0.5"))
CASES = {
    "exactly at the position": (HIS, [], order(3000), []),
    "one share over": (HIS, [], order(3001), ["max_position"]),
    "with what he holds": (HIS, [holds(2000)], order(1001), ["max_position"]),
    "another symbol is another position": (HIS, [holds(2000, B)], order(3000), []),
    "with an open ticket": (HIS, [ticket(2000)], order(1001), ["max_position"]),
    "a ticket is not counted twice": (HIS, [ticket(3000)], order(3000, id="t"), []),
    "an open sell frees nothing": (HIS, [holds(3000), ticket(-3000)], order(1), ["max_position"]),
    "a low bid counts at the quote": (HIS, [], order(3001, price=90), ["max_position"]),
    "a high bid counts at its price": (HIS, [], order(3000, price=101), ["max_position"]),
    "selling all of too much": (HIS, [holds(9000)], order(-9000), []),
    "a sell past zero": (HIS, [holds(1000)], order(-1001), ["no_shorts"]),
    "two sells that go short together": (HIS, [holds(1000), ticket(-600)], order(-600), ["no_shorts"]),
    "an open buy covers no sell": (HIS, [ticket(1000)], order(-1000), ["no_shorts"]),
    "covering a forbidden short": (HIS, [holds(-5000)], order(5000), []),
    "a short is a position": (Limits(D("0.3")), [holds(1000)], order(-4001), ["max_position"]),
    "only what is past zero is short": (Limits(D("0.3")), [holds(1000)], order(-4000), []),
    "exactly at the risk": (RISK, [], order(2000, stop=95), []),
    "over the risk": (RISK, [], order(2001, stop=95), ["risk_per_trade"]),
    "a short's risk": (RISK, [], order(-2001, stop=105), ["risk_per_trade"]),
    "a trade in two tickets": (RISK, [ticket(1500, stop=95)], order(501, stop=95), ["risk_per_trade"]),
    "no stop": (RISK, [], order(1), ["needs_stop"]),
    "a stop on the winning side": (RISK, [], order(1, stop=101), ["needs_stop"]),
    "a stop at the price": (RISK, [], order(1, stop=100), ["needs_stop"]),
    "reducing needs no stop": (RISK, [holds(1000)], order(-1000), []),
    "exactly at the exposure": (EXPOSURE, [holds(3000, B)], order(2000), []),
    "a short does not offset a long": (EXPOSURE, [holds(-3000, B)], order(2001), ["max_exposure"]),
    "another symbol's ticket": (EXPOSURE, [ticket(3000, B)], order(2001), ["max_exposure"]),
}


@pytest.mark.parametrize(("limits", "events", "wanted", "found"), CASES.values(), ids=[*CASES])
def test_an_order_is_checked_with_all_that_he_holds_or_may_come_to(limits, events, wanted, found):
    assert rules(limits, [cash(), *events], wanted) == found


@pytest.mark.parametrize("known", [{}, quotes(at=NOW - timedelta(hours=1))])
def test_only_adding_risk_needs_a_current_price(known):
    assert rules(Limits(), [cash(), holds(10)], order(1), known) == ["needs_price"]
    assert rules(HIS, [cash(), holds(10)], order(-10), known) == []


def test_with_no_equity_he_can_only_reduce():
    assert rules(Limits(), [], order(1)) == rules(HIS, [holds(10)], order(1)) == ["needs_equity"]
    assert rules(HIS, [holds(10)], order(-10)) == []


def test_past_the_drawdown_he_can_only_reduce_and_a_withdrawal_is_no_loss():
    limits, events = Limits(max_drawdown=D("0.15")), [cash(), holds(10_000)]
    assert rules(limits, events, order(1, B), quotes(85)) == []
    assert rules(limits, events, order(1, B), quotes(84)) == ["max_drawdown"]
    assert rules(limits, events, order(-1), quotes(84)) == []
    taken = EntryBooked(Withdrawal(id="out", day=DAY, amount=D(500_000)))
    assert rules(limits, [cash(), taken], order(1)) == []


def test_a_foreign_order_counts_at_its_rate_and_is_refused_without_one():
    known = {"AAPL": Quote("AAPL", D(100), NOW, "test")}
    assert rules(HIS, [cash()], order(100, "AAPL"), known) == ["needs_rate"]
    known["USDTWD=X"] = Quote("USDTWD=X", D(30), NOW, "test")
    assert rules(HIS, [cash()], order(100, "AAPL"), known) == []
    assert rules(HIS, [cash()], order(101, "AAPL"), known) == ["max_position"]


def test_a_what_if_values_the_holding_at_the_price_given():
    portfolio = fold([cash(), holds(2000), LimitsSet(HIS)])
    assert what_if(portfolio, order(1000), {}, NOW) == []
    [breach] = what_if(portfolio, order(1, price=200), {}, NOW)
    assert breach.value == D(400_200) / 1_200_000


def test_a_rise_can_break_a_limit_with_no_order():
    portfolio = fold([cash(), holds(3000), LimitsSet(HIS)])
    assert broken(portfolio, quotes(), NOW) == []
    [breach] = broken(portfolio, quotes("100.001"), NOW)
    assert (breach.rule, breach.symbol, percent(breach.value)) == ("max_position", A, "30.01%")


@pytest.mark.parametrize(
    ("typed", "name", "read"),
    [
        *((typed, "max_position", "0.3") for typed in ("0.3", ".3", "30%", " ３０％ ")),
        ("1", "max_position", "1"),
        ("0.5%", "risk_per_trade", "0.005"),
        ("150%", "max_exposure", "1.5"),
    ],
)
def test_a_fraction_and_a_percentage_are_both_read(typed, name, read):
    assert read_fraction(typed, name, WORDS) == D(read)


@pytest.mark.parametrize(
    ("typed", "name", "why"),
    [
        ("30", "max_position", "ambiguous"),
        ("1", "risk_per_trade", "ambiguous"),
        ("1.5", "max_exposure", "ambiguous"),
        *((typed, "max_position", "out_of_range") for typed in ("0", "0%", "101%", "0.30001")),
        *((typed, "max_drawdown", "unreadable") for typed in ("", "-0.1", "nan", "1e-2", "30%%", "9" * 40)),
    ],
)
def test_a_limit_that_is_in_doubt_is_refused(typed, name, why):
    with pytest.raises(BadInput, match=why):
        read_fraction(typed, name, WORDS)


def test_a_request_changes_only_what_it_names():
    request = SetLimits(risk_per_trade=D("0.01"), clear=("max_drawdown",))
    assert applied(HIS, request, WORDS) == Limits(D("0.3"), D("0.01"), no_shorts=True)
    for wrong in [{"max_position": D("NaN")}, {"max_position": D(30)}, {"clear": ("leverage",)}]:
        with pytest.raises(BadInput):
            applied(HIS, SetLimits(**wrong), WORDS)


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("單一部位不超過 30%，最大回撤 15%，不放空", HIS),
        ("單檔最多三成、回撤１５％；禁止做空。", HIS),
        ("單一部位 30% 回撤 15% 不放空", HIS),
        ("Max 30% per position, 15% drawdown and no shorts.", HIS),
        ("每筆最多虧 0.5%，總曝險八成半", Limits(risk_per_trade=D("0.005"), max_exposure=D("0.85"))),
        ("每檔停損 8%，現金至少 20%，可以放空", Limits()),
        ("單一部位 20% 到 30%，每筆虧損五萬", Limits()),
        ("單一部位 20-30%", Limits()),
        ("回撤 10%。回撤 20%。單一部位 300%", Limits()),
        ("保守一點", Limits()),
    ],
)
def test_only_what_free_text_plainly_says_is_suggested(text, read):
    assert suggested_by(text) == read


def test_sizes_count_every_order_that_adds():
    bars = [Bar(f"2024-01-0{day}", 100, 100, 100, 100, 1) for day in range(1, 6)]
    orders = [Wanted(0.2, 90, 81), Wanted(0.2), Wanted(0.6, stop=95), Wanted(0.1), Wanted(-0.4)]
    assert measure_sizes(bars, orders, [0, 0.2, 0.2, 0.6, 0.1]) == Sizes(0.6, 0.4, 0.02, 1)


def test_a_strategy_is_held_to_what_it_declares_and_to_what_its_code_did():
    def measured(limits, drawdown=0.15, **sizes):
        kept = {
            "largest_long": 0.1 + 0.2,
            "largest_short": 0,
            "largest_risk": 0.01,
            "entries_without_stop": 0,
        }
        found = strategy.of_backtest(limits, {"max_drawdown": drawdown, "sizes": kept | sizes}, WORDS)
        return [each.removeprefix("strategy_breach.") for each in found]

    assert measured(HIS) == measured(RISK) == measured(Limits(), 0.86, largest_short=1) == []
    assert measured(HIS, 0.86, largest_short=1) == ["short", "size", "drawdown"]
    assert measured(EXPOSURE, largest_long=0.51) == ["size"]
    assert measured(RISK, largest_risk=0.011, entries_without_stop=1) == ["risk", "no_stop"]
    assert strategy.of_backtest(HIS, {"max_drawdown": 0.1}, WORDS) == ["strategy_breach.unmeasured"]
    assert len(strategy.of_rules(HIS, {"direction": "long_short", "max_position": 0.31}, WORDS)) == 2
    assert strategy.of_rules(HIS, {"direction": "no_trade", "max_position": 1}, WORDS) == []


@pytest.mark.parametrize(
    "text",
    [
        "最大回撤 18.3%，超過回撤上限 15%。",
        "部位上限 30%，單筆風險上限 1%。",
        "最大回撤 18.3%，高於董事長的上限 15%。",
        "Its drawdown of 18.3% breaks the 15% limit.",
        "Its drawdown was 18.3%, against a drawdown limit of 15%.",
    ],
)
def test_a_role_may_quote_a_limit_beside_the_figure(text):
    limits = {"position_limit": 0.3, "risk_limit": 0.01, "drawdown_limit": 0.15}
    assert doubted(text, QUANT | {"his_limits": limits}) == []
