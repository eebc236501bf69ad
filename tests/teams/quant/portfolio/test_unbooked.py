"""What he is told when the ledger and the market part."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from msgspec.structs import replace

from kingclaw.teams.quant.portfolio import events
from kingclaw.teams.quant.portfolio.ledger import book
from kingclaw.teams.quant.portfolio.limits import Limits
from kingclaw.teams.quant.portfolio.report import as_text, make_report
from kingclaw.teams.quant.portfolio.requests import warnings_at
from kingclaw.teams.quant.portfolio.state import evolve
from kingclaw.teams.quant.portfolio.statements.matching import match, with_ids
from kingclaw.teams.quant.portfolio.unbooked import jumps
from kingclaw.teams.quant.portfolio.valuation import value
from tests.support.ledger import TODAY, TSMC, WORDS, booked, buy, cash, closing_quote, entry, june, sell

EVENING = datetime(2024, 6, 28, 12, tzinfo=UTC)


def closed_at(price, portfolio, symbol=TSMC, day=27):
    return evolve(portfolio, events.ClosesRecorded({symbol: {june(day): Decimal(price)}}, {}))


@pytest.mark.parametrize(
    ("symbol", "day", "price", "is_jump"),
    [
        (TSMC, 27, 90, False),
        (TSMC, 27, 85, True),
        (TSMC, 18, 80, False),
        (TSMC, 18, 167, True),
        ("AAPL", 27, 75, False),
        ("AAPL", 27, 50, True),
    ],
)
def test_only_a_move_that_trading_does_not_explain_is_doubted(symbol, day, price, is_jump):
    held = closed_at(100, booked(buy(1000, 100, 3, symbol)), symbol, day)
    assert bool([*jumps(held, closing_quote(price, symbol=symbol))]) == is_jump


def test_the_summary_doubts_a_jump_until_what_explains_it_is_booked():
    held, quotes = closed_at(800, booked(cash(10**6), buy(1000, 800, 3))), closing_quote(200)
    assert "從 800 變成 200" in as_text(make_report(held, quotes, EVENING), WORDS)
    for cause in (
        entry(events.Split, symbol=TSMC, new=4),
        entry(events.Dividend, symbol=TSMC, amount=600_000),
    ):
        assert not [*jumps(booked(cause, onto=held), quotes)]
    assert not [*jumps(closed_at(800, booked(buy(1000, 200))), quotes)]  # he bought after it


def test_a_dividend_booked_on_its_ex_date_is_not_booked_again_when_paid():
    offered = entry(events.Dividend, date(2024, 5, 2), symbol=TSMC, amount=4500, id=f"{events.EX_DATE}a")
    held = booked(buy(1000, 800, date(2024, 4, 1)), offered)
    paid, later = (entry(events.Dividend, day, symbol=TSMC, amount=4490, currency="TWD") for day in (3, 28))
    assert [each.day for each in match(with_ids([paid]), held, False).entries] == []
    assert [each.day for each in match(with_ids([later]), held, False).entries] == [TODAY]
    assert any("同一筆股利" in each for each in book(held, [paid], TODAY, WORDS).warnings)


def test_a_booking_warns_of_a_far_price_and_of_a_limit_that_it_breaks_or_breaks_further():
    def warned(before, fill):
        return [*warnings_at(before, book(before, [fill], TODAY, WORDS), closing_quote(600), EVENING, WORDS)]

    start = replace(booked(cash(10**6)), limits=Limits(max_position=Decimal("0.3")))
    assert warned(start, buy(100, 600)) == warned(start, buy(100, 60, 3)) == []
    assert ["差很多" in each for each in warned(start, buy(100, 60))] == [True]
    over = booked(buy(1000, 600), onto=start)
    assert all("30%" in text for [text] in (warned(start, buy(1000, 600)), warned(over, buy(10, 600))))
    assert warned(over, sell(10, 600)) == warned(over, buy(10, 100, symbol="2317.TW")) == []


def test_a_drawdown_shows_though_he_never_told_his_cash():
    free = {"fee": 0, "tax": 0}
    traded = booked(buy(1000, 100, 3, **free), sell(1000, 80, 4, **free), buy(1000, 100, 5, **free))
    assert value(traded, closing_quote(50), EVENING).drawdown == Decimal("0.6")
