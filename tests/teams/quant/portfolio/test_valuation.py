from datetime import UTC, datetime
from decimal import Decimal

from pytest import approx

from kingclaw.teams.quant.portfolio import events
from kingclaw.teams.quant.portfolio.closes import due, news, unrecorded
from kingclaw.teams.quant.portfolio.report import as_text, make_report
from kingclaw.teams.quant.portfolio.state import evolve
from kingclaw.teams.quant.portfolio.valuation import value
from tests.support.ledger import TSMC, WORDS, booked, buy, cash, closing_quote, entry, june, sell

EVENING = datetime(2024, 6, 28, 12, tzinfo=UTC)
FREE = {"fee": 0, "tax": 0}


def with_closes(portfolio, closes, benchmark=None, symbol=TSMC):
    def by_day(numbers):
        return {june(day): Decimal(str(number)) for day, number in numbers.items()}

    return evolve(portfolio, events.ClosesRecorded({symbol: by_day(closes)}, by_day(benchmark or {})))


def record(portfolio, price):
    performance = value(portfolio, closing_quote(price), EVENING).performance
    return float(performance.total_return), float(performance.drawdown)


def test_value_exposure_and_weights_count_a_short_against_him():
    portfolio = booked(
        cash(10**6), buy(1000, 600, **FREE), sell(2000, 100, symbol="2317.TW", short=True, **FREE)
    )
    worth = value(portfolio, closing_quote(650) | closing_quote(125, symbol="2317.TW"), EVENING)
    assert (worth.value, worth.exposure, worth.unrealised) == (10**6, 900_000, 0)
    assert [float(each.weight) for each in worth.positions.values()] == [0.65, -0.25]


def test_money_put_in_or_taken_out_is_no_return_and_no_drawdown():
    portfolio = booked(
        cash(100_000),
        buy(1000, 100, 3, **FREE),
        entry(events.Deposit, 5, amount=120_000),
        entry(events.Withdrawal, 7, amount=50_000),
        cash(0, 10),
    )
    portfolio = with_closes(portfolio, {3: 100, 4: 120, 5: 96, 6: 96})
    # Up a fifth, then down a fifth on half of the money.
    assert record(portfolio, 96) == approx((1.2 * 0.9 - 1, 0.1))


def test_a_correction_takes_a_false_peak_away():
    portfolio = with_closes(booked(cash(10**6), buy(1000, 6, 3, **FREE)), {3: 600, 4: 300})
    assert record(portfolio, 300)[0] > 0
    portfolio = booked(entry(events.Reversal, of="#2"), buy(1000, 600, 3, **FREE), onto=portfolio)
    assert record(portfolio, 300) == approx((-0.3, 0.3))


def test_an_opening_holding_starts_at_its_price_and_not_at_its_cost():
    portfolio = booked(entry(events.Opening, 3, symbol=TSMC, shares=1000, cost=900_000))
    assert record(portfolio, 600) == (0, 0)
    assert record(with_closes(portfolio, {3: 500}), 600) == approx((0.2, 0))


def test_trades_with_no_cash_booked_still_have_a_sane_return():
    long = with_closes(booked(buy(1000, 100, 3, **FREE), cash(0, 5)), {3: 101, 4: 110})
    assert record(long, 99) == approx((-0.01, 0.1))
    short = with_closes(booked(sell(1000, 100, 3, short=True), cash(10**6, 6)), {3: 99, 4: 101, 5: 100})
    assert record(short, 100) == approx((0, 0), abs=0.06)


def test_a_split_moves_no_value_whichever_side_of_it_the_quote_is():
    split = entry(events.Split, 28, symbol=TSMC, new=4)
    portfolio = with_closes(booked(cash(10**6), buy(1000, 800, 3, **FREE), split), {3: 800, 27: 800})
    for quotes in (closing_quote(200), closing_quote(800, june(27)), {}):
        worth = value(portfolio, quotes, EVENING)
        assert (worth.value, worth.drawdown, worth.performance.total_return) == (10**6, 0, 0)


def test_the_benchmark_is_compared_over_the_same_days():
    portfolio = booked(cash(100_000), buy(1000, 100, 3, **FREE))
    portfolio = with_closes(portfolio, {3: 100, 4: 105, 5: 110}, benchmark={3: 9, 4: 1.1, 5: 1.1})
    performance = value(portfolio, closing_quote(150), EVENING).performance
    assert (performance.compared_until, performance.total_return) == (june(5), 0.5)
    assert (float(performance.compared), float(performance.benchmark)) == approx((0.1, 0.21))


def test_a_missing_rate_is_flagged_and_its_arrival_is_no_profit():
    portfolio = booked(cash(1000), cash(100, currency="USD"))
    worth = value(portfolio, {}, EVENING)
    assert (worth.value, worth.missing_rates) == (1000, ["USD"])
    assert "沒有 USD 的匯率" in as_text(make_report(portfolio, {}, EVENING), WORDS)
    worth = value(portfolio, closing_quote(32, symbol="USDTWD=X"), EVENING)
    assert (worth.value, worth.performance.total_return) == (4200, 0)


def test_his_own_exchange_gives_a_rate_until_there_is_a_quote():
    exchange = entry(events.Exchange, 4, amount=32_000, currency="TWD", received=1000, into="USD")
    portfolio = booked(cash(32_000), exchange, buy(5, 200, 5, symbol="AAPL"))
    worth = value(portfolio, {}, EVENING)
    assert (worth.value, worth.rates["USD"].state) == (32_000, "booked")
    assert value(portfolio, closing_quote(24, symbol="USDTWD=X"), EVENING).drawdown == 0.25


def test_a_holding_with_no_current_price_has_its_last_known_one_and_is_flagged():
    portfolio = booked(cash(10**6), buy(1000, 600, 20))
    for quotes, price, state in [
        ({}, 600, "booked"),
        (closing_quote(500, june(19)), 600, "booked"),
        (closing_quote(620, june(27)), 620, "stale"),
        (closing_quote(630), 630, "current"),
    ]:
        report = make_report(portfolio, quotes, EVENING)
        known = report.worth.positions[TSMC].price
        assert (known.amount, known.state) == (price, state)
        assert ("沒有現價" in as_text(report, WORDS)) == (state != "current")


def test_a_closing_quote_is_recorded_once_and_hides_no_gap():
    portfolio = booked(buy(1000, 600, 3))
    assert (due(portfolio, EVENING), unrecorded(portfolio, EVENING)) == ([TSMC, "0050.TW"], [TSMC])
    assert news(with_closes(portfolio, {3: 600}), {}, closing_quote(630), EVENING) == []
    portfolio = with_closes(portfolio, {3: 600, 27: 620})
    [recorded] = news(portfolio, {}, closing_quote(630), EVENING)
    portfolio = evolve(portfolio, recorded)
    assert news(portfolio, {}, closing_quote(630), EVENING) == []
    assert (due(portfolio, EVENING), unrecorded(portfolio, EVENING)) == (["0050.TW"], [])
