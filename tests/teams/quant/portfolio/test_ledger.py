from datetime import date, timedelta
from decimal import Decimal

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kingclaw.errors import BadInput
from kingclaw.teams.quant.portfolio import events
from kingclaw.teams.quant.portfolio.ledger import book
from kingclaw.teams.quant.portfolio.state import Portfolio, fold
from kingclaw.teams.quant.portfolio.wording import entry_lines, money, shares_text
from tests.support.ledger import TODAY, TSMC, WORDS, booked, buy, cash, entry, sell

FREE = {"fee": 0, "tax": 0}


def warnings(portfolio, *entries):
    return "\n".join(book(portfolio, entries, TODAY, WORDS).warnings)


@pytest.mark.parametrize(
    ("fill", "fee", "tax"),
    [
        (buy(2000, 610), 1738, 0),
        (sell(2000, 610, short=True), 1738, 3660),
        (sell(1000, 187.35, symbol="0050.TW", short=True), 266, 187),
        (buy(1000, 10, symbol="6488.TWO"), 20, 0),
        (buy(1, 610), 1, 0),
        (sell(2000, 610, fee=500, short=True), 500, 3660),
        (sell(2000, 610, **FREE, short=True), 0, 0),
        (buy(0.5, 200, symbol="aapl"), 0, 0),
    ],
)
def test_taiwans_costs_are_assumed_where_he_gives_none(fill, fee, tax):
    [kept] = booked(fill).entries
    assert (kept.fee, kept.tax) == (fee, tax)


def test_a_sale_realises_profit_over_the_average_cost_with_fees():
    portfolio = booked(cash(2_000_000), buy(1000, 600), buy(1000, 620), sell(500, 650))
    held = portfolio.holdings[TSMC]
    cost, proceeds = 1_220_000 + 855 + 883, 325_000 - 463 - 975
    assert (held.shares, held.cost) == (1500, Decimal(cost) * 3 / 4)
    assert portfolio.cash == {"TWD": 2_000_000 - cost + proceeds}
    assert portfolio.accounts.realised == {"TWD": proceeds - Decimal(cost) / 4}


def test_a_sale_through_zero_closes_the_long_and_drops_its_stop():
    stop = entry(events.Stop, symbol=TSMC, price=580)
    portfolio = booked(buy(1000, 600, **FREE), stop, sell(3000, 650, fee=300, tax=0, short=True))
    held = portfolio.holdings[TSMC]
    assert (held.shares, held.cost, held.stop) == (-2000, -1_299_800, None)
    covered = booked(entry(events.Dividend, symbol=TSMC, amount=7000), buy(2000, 600, **FREE), onto=portfolio)
    assert (covered.holdings, covered.cash["TWD"], covered.accounts.realised["TWD"]) == ({}, 142_700, 142_700)


def test_splits_and_stock_dividends_keep_the_cost_and_move_the_stop():
    portfolio = booked(
        entry(events.Opening, 3, symbol=TSMC, shares=1001, cost=500_000),
        entry(events.Stop, 4, symbol=TSMC, price=400),
        entry(events.Split, 5, symbol="2330", new=4),
        entry(events.StockDividend, 6, symbol="2330", shares=1001),
        entry(events.Split, 7, symbol=TSMC, new=1, old=2),
    )
    held = portfolio.holdings[TSMC]
    assert (held.shares, held.cost, held.stop, portfolio.cash) == (2502, 500_000, 160, {})


def test_entries_count_by_their_day_and_a_balance_overrides_what_came_before_it():
    portfolio = booked(buy(1000, 600, 10, **FREE), sell(500, 700, 20, **FREE), cash(100, 25))
    late = buy(1000, 400, 5, **FREE)
    assert "2024-06-25" in warnings(portfolio, late)
    portfolio = booked(late, onto=portfolio)
    assert (portfolio.holdings[TSMC].cost, portfolio.cash["TWD"]) == (750_000, 100)


def test_a_repeat_adds_nothing_even_after_it_was_reversed():
    fill = buy(1000, 600)
    portfolio = booked(fill, fill, entry(events.Reversal, of="#1"))
    again = book(portfolio, [fill], TODAY, WORDS)
    assert (again.entries, again.repeated, again.portfolio.holdings) == ((), (fill.id,), {})
    with pytest.raises(BadInput, match="另一筆"):
        booked(buy(2000, 600, id=fill.id), onto=portfolio)


def test_a_purchase_that_a_sale_needs_can_be_replaced_but_not_only_reversed():
    portfolio = booked(buy(1000, 60, **FREE), sell(1000, 650, **FREE))
    undo = entry(events.Reversal, of="#1")
    with pytest.raises(BadInput, match="#2"):
        booked(undo, onto=portfolio)
    corrected = booked(undo, buy(1000, 600, **FREE), onto=portfolio)
    assert (corrected.holdings, corrected.accounts.realised) == ({}, {"TWD": 50_000})
    for named, said in [("#1", "沖銷過"), ("#3", "本身就是"), ("#9", "沒有")]:
        with pytest.raises(BadInput, match=said):
            booked(entry(events.Reversal, of=named), onto=corrected)


def test_a_replacement_takes_the_place_of_the_wrong_entry_in_its_day():
    wrong = buy(1000, 60)
    portfolio = booked(wrong, entry(events.Stop, symbol=TSMC, price=580), cash(800_000, TODAY))
    moved = booked(entry(events.Reversal, of="#1"), buy(1, 600, symbol="2330.TWO"), onto=portfolio)
    assert [*moved.holdings] == ["2330.TWO"]
    right = buy(1000, 600, replaces=wrong.id)
    with pytest.raises(BadInput, match="要先沖銷"):
        booked(right, onto=portfolio)
    corrected = booked(entry(events.Reversal, of=wrong.id), right, onto=portfolio)
    assert (corrected.holdings[TSMC].stop, corrected.cash["TWD"]) == (580, 800_000)


@pytest.mark.parametrize(
    ("bad", "said"),
    [
        *((buy(shares, 600), "股數") for shares in (-1, 0, "NaN", "sNaN", "Infinity", "1e999999", "1e-30")),
        *((buy(1, price), "價格") for price in (-1, 0, "NaN", "1e9")),
        (buy(10**10, 10**4), "太大"),
        (buy(2.5, 600), "整數"),
        (buy(1, 600, fee=-1), "手續費"),
        (buy(1, 600, TODAY + timedelta(1)), "還沒到"),
        (buy(1, 600, date(113, 6, 1)), "西元"),
        (buy(1, 1, symbol="2317"), "2317.TW"),
        (buy(1, 1, symbol="2330.TWO"), "是 2330.TW，"),
        (buy(1, 1, symbol="233O.TW"), "不是代號"),
        (buy(1, 1, symbol="台積電"), "不是代號"),
        (buy(1, 1, symbol="\N{CYRILLIC CAPITAL LETTER A}APL"), "不是代號"),
        (buy(1, 1, symbol=""), "不是代號"),
        (buy(1, 1, symbol="TX"), "期貨"),
        (buy(1, 1, symbol="^TWII"), "指數"),
        (buy(1, 1, symbol="BTC"), "BTC-USD"),
        (buy(1, 1, symbol="2330.TX"), "不認得"),
        (buy(1, 1, symbol="AAPL", currency="TWD"), "USD"),
        (buy(1, 600, ticket="none"), "委託單"),
        (buy(1, 600, id="a b"), "id"),
        (sell(1001, 600), "只有 1 張"),
        (sell(1, 600, 5), "只有 0 股"),
        (cash(-1), "負"),
        (cash(1, currency="XYZ"), "幣別"),
        (cash(1, currency=""), "幣別"),
        (entry(events.Exchange, amount=1, currency="USD", received=1, into="usd"), "兩種"),
        (entry(events.Exchange, amount=1, currency="USD", received=1, into=""), "幣別"),
        (entry(events.Dividend, symbol="2317.TW", amount=1), "沒有這檔"),
        (entry(events.Split, 5, symbol=TSMC, new=2), "沒有這檔"),
        (entry(events.Opening, symbol=TSMC, shares=1, cost=1, short=True), "反方向"),
    ],
)
def test_bad_input_is_refused_in_his_language(bad, said):
    with pytest.raises(BadInput, match=said):
        booked(bad, onto=booked(buy(1000, 600, 10)))


def test_what_looks_wrong_is_booked_with_a_warning():
    portfolio = booked(cash(700_000), buy(1000, 600))
    assert "#2" in (said := warnings(portfolio, buy(1000, 600))) and "-501,710" in said
    assert "1,800" in warnings(portfolio, sell(1000, 600, fee=500, tax=0))
    assert warnings(portfolio, sell(1000, 600, **FREE)) == ""


def test_sizes_and_amounts_read_as_a_broker_writes_them():
    sizes = [shares_text(TSMC, Decimal(shares), WORDS) for shares in (2300, -2000, 300, 0)]
    assert sizes == ["2 張 300 股", "2 張", "300 股", "0 股"]
    assert shares_text("AAPL", Decimal("2300.5"), WORDS) == "2,300.5 股"
    assert [money(Decimal("-0.4"), signed=True), money(Decimal("1234.5"), "USD")] == ["0", "1,234.50 USD"]
    portfolio = booked(buy(2300, 610, note="a\nb"), entry(events.Reversal, of="#1"))
    assert entry_lines(portfolio.entries[0], portfolio, WORDS) == [
        "#1 2024-06-28（已沖銷）",
        "  買進 2330.TW 2 張 300 股 @ 610",
        "  手續費 1,999，共付 1,404,999",
        "  a b",
    ]


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(-3000, 3000).filter(bool), st.integers(1, 9999), st.integers(1, 28))))
def test_profit_is_what_cash_and_cost_add_up_to_and_the_stored_events_give_the_same(trades):
    fills = [(buy if n > 0 else sell)(abs(n), cents / 100, day, short=True) for n, cents, day in trades]
    booking = book(Portfolio(), fills, TODAY, WORDS)
    portfolio = fold(msgspec.json.decode(msgspec.json.encode(booking.events), type=list[events.EntryBooked]))
    cost = sum(held.cost for held in portfolio.holdings.values())
    assert portfolio == booking.portfolio
    assert portfolio.shares(TSMC) == sum(shares for shares, *_ in trades)
    assert abs(portfolio.cash.get("TWD", 0) + cost - portfolio.accounts.realised.get("TWD", 0)) < 1e-12
