import math
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from pytest import approx

from kingclaw.errors import BadInput
from kingclaw.teams.quant.market.account import simulate
from kingclaw.teams.quant.market.backtest import Year, backtest, score
from kingclaw.teams.quant.market.costs import Costs
from kingclaw.teams.quant.market.prices import read_prices

pytestmark = pytest.mark.slow

FREE = Costs()
DEAR = Costs(fee=0.01, sell_tax=0.02, slippage=0.03)


def scripted(*positions):
    return f"plan = {list(positions)}\ndef on_bar(bar): return plan.pop(0)"


def test_changes_fill_at_the_next_open(series):
    result = backtest(scripted(1, 1, 0, -1), series([(1, 2), (10, 12), (11, 9), (15, 99)]), FREE)
    # Equity at the closes is 1, 1.2, 0.9 and 1.5, so the returns are 1/5, -1/4 and 2/3.
    mean = (1 / 5 - 1 / 4 + 2 / 3) / 3
    variance = sum((r - mean) ** 2 for r in (1 / 5, -1 / 4, 2 / 3)) / 2
    assert (result.total_return, result.max_drawdown) == approx((0.5, 0.25))
    assert result.sharpe == approx(mean / math.sqrt(variance) * math.sqrt(365.25), rel=1e-10)
    assert (result.trades, result.win_rate, result.exposure, result.final_position) == (1, 1, 0.5, -1)
    assert result.buy_and_hold.total_return == approx(8.9)
    assert result.annual_return is None


@pytest.mark.parametrize(
    ("positions", "closes", "costs", "equity", "trades"),
    [
        pytest.param([0.5] * 4, [10, 10, 20, 40], FREE, 0.5 + 0.5 * 4, 1, id="no rebalancing"),
        pytest.param([1, 0.5, 0.5, 0], [10, 10, 20, 40], FREE, 1 + 1 * 2, 1, id="resizing"),
        pytest.param([-1, -1, 0, 0], [10, 10, 12, 8], FREE, 1.2, 1, id="short"),
        pytest.param([1, -1, -1, -1], [10, 10, 20, 10], FREE, 2 * 1.5, 2, id="reversal"),
        pytest.param(
            [1, 0, 0], [10, 10, 20], DEAR, 20 * 0.97 * 0.97 / (10 * 1.03 * 1.01), 1, id="long costs"
        ),
        # The short is worth e, the equity left after selling it: e = 1 - e * (1 - 0.97 * 0.97).
        pytest.param([-1, 0, 0], [10, 10, 10], DEAR, (2 - 1.03 * 1.01) / (2 - 0.97**2), 1, id="short costs"),
    ],
)
def test_equity(series, positions, closes, costs, equity, trades):
    result = backtest(scripted(*positions), series(closes), costs)
    assert (result.total_return, result.trades) == (approx(equity - 1, rel=1e-10), trades)


def test_a_flat_strategy_scores_zero(series):
    result = backtest(scripted(0, 0, 0), series([10, 20, 5]), DEAR)
    assert (result.total_return, result.max_drawdown, result.sharpe, result.exposure) == (0, 0, 0, 0)
    assert (result.trades, result.win_rate) == (0, None)


def test_a_win_is_counted_after_costs(series):
    result = backtest(scripted(1, 0, 1, 0, 1, 1), series([10, 10, 10.1, 10, 20, 20]), DEAR)
    assert (result.trades, result.win_rate) == (3, 0.5)


@pytest.mark.parametrize("spike", [(10, 25), (25, 10)], ids=["at the close", "at the open"])
def test_ruin_is_final(series, spike):
    prices = series([10, 10, spike, *[5] * 400])
    result = backtest("def on_bar(bar): return -1 if bar['close'] > 5 else 1", prices, FREE)
    assert (result.total_return, result.annual_return, result.max_drawdown) == (-1, -1, 1)
    assert (result.ruined_at, result.trades, result.win_rate) == ("2024-01-03", 1, 0)
    assert [year.strategy_return for year in result.years] == [-1, 0]


def test_years_split_at_the_last_close_of_each(series):
    result = backtest(scripted(1, 1, 0, -1, -1), series([10, 10, 20, 30, 15], start=date(2023, 12, 29)), FREE)
    assert result.years == [Year(2023, 1.0, 1.0, 1), Year(2024, 0.5, -0.25, 1)]


def test_annual_return_compounds(series):
    result = backtest("def on_bar(bar): return 1", series([10] * 1461 + [160]), FREE)  # four years
    assert result.annual_return == approx(1.0)


def test_one_bar_is_not_enough(series):
    with pytest.raises(BadInput, match="at least two bars"):
        backtest(scripted(1), series([10]), FREE)


steps = st.lists(st.tuples(st.floats(50, 80), st.floats(-1, 1)), min_size=2, max_size=20)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(steps, st.integers(1, 20))
def test_later_bars_never_change_earlier_equity(series, steps, known):
    closes, positions = zip(*steps, strict=True)
    bars = series(closes).bars
    assert (
        simulate(bars[:known], positions[:known], DEAR).equity
        == simulate(bars, positions, DEAR).equity[:known]
    )


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.floats(-1, 1), min_size=2, max_size=20))
def test_trading_a_constant_price_gains_nothing(series, positions):
    bars = series([10] * len(positions)).bars
    assert simulate(bars, positions, FREE).equity == approx([1] * len(bars))
    equity = simulate(bars, positions, DEAR).equity
    assert equity == approx(sorted(equity, reverse=True))


def test_momentum_on_real_prices_matches_the_product_of_its_trades(vendor_file):
    prices = read_prices(vendor_file("yahoo_2330.TW.csv"), "yahoo")
    code = """
closes = []
def on_bar(bar):
    closes.append(bar["close"])
    return len(closes) > 50 and closes[-1] > closes[-51]
"""
    bars, growth, entries, entry = prices.bars, 1.0, 0, None
    for i in range(51, len(bars)):
        long = bars[i - 1].close > bars[i - 51].close
        if long and entry is None:
            entry, entries = bars[i].open * 1.001425, entries + 1
        elif not long and entry is not None:
            growth, entry = growth * bars[i].open * (1 - 0.001425 - 0.003) / entry, None
    growth *= bars[-1].close / entry if entry else 1
    result = backtest(code, prices, Costs(fee=0.001425, sell_tax=0.003))
    assert (result.total_return, result.trades) == (approx(growth - 1, rel=1e-9), entries)


def locked(prices, **sides):
    """`b2="buy"`: no purchase fills in the bar of index 2."""
    return replace(prices, no_fills={prices.bars[int(name[1:])].time: side for name, side in sides.items()})


@pytest.mark.parametrize(
    ("positions", "sides", "equity", "trades"),
    [
        pytest.param([1, 1, 1, 1, 1], {"b1": "buy"}, 80 / 20, 1, id="a purchase waits"),
        pytest.param([1, 1, 1, 1, 1], {"b1": "both", "b2": "buy"}, 80 / 40, 1, id="for as long as it must"),
        pytest.param([1, 1, 1, 1, 1], {"b1": "sell"}, 80 / 10, 1, id="limit-down stops no purchase"),
        pytest.param([1, 0, 0, 0, 0], {"b1": "buy"}, 1, 0, id="it changed its mind"),
        pytest.param([1, 0, 0, 0, 0], {"b2": "sell"}, 40 / 10, 1, id="a sale waits"),
        pytest.param([1, 0, 0, 0, 0], {"b2": "buy"}, 20 / 10, 1, id="limit-up stops no sale"),
        pytest.param([-0.1, 0, 0, 0, 0], {"b2": "buy"}, 1 - 0.1 * 3, 1, id="covering is a purchase"),
        pytest.param([1, -0.5, 0, 0, 0], {"b2": "sell"}, 40 / 10, 1, id="a reversal waits whole"),
        # Half has grown to two thirds, so going to 0.6 is a sale.
        pytest.param([0.5, 0.6, 0.5, 0.5, 0.5], {"b2": "sell"}, 0.5 + 0.5 * 8, 1, id="after drift"),
    ],
)
def test_nothing_fills_where_nothing_could_trade(series, positions, sides, equity, trades):
    result = backtest(scripted(*positions), locked(series([10, 10, 20, 40, 80]), **sides), FREE)
    assert (result.total_return, result.trades) == (approx(equity - 1), trades)


def test_the_benchmarks_wait_too_also_in_a_later_window(series):
    prices = locked(series([10, 10, 10, 20, 30]), b2="buy")
    result, _ = score(prices, [1] * 5, FREE, first=2)
    assert (result.total_return, result.average_position) == (0.5, 1)
    assert result.buy_and_hold.total_return == result.equal_exposure.total_return == 0.5


@pytest.mark.parametrize(
    ("positions", "average", "equity"),
    [
        pytest.param([0, 0, 0, 0, 0], 0, 1, id="never trades"),
        pytest.param([1, 1, 1, 1, 1], 1, 3, id="always long is buy-and-hold"),
        pytest.param([1, 0, 0, 0, 0], 0.25, (1 + 0.25 * 1) * (1 + 0.25 * 0.5), id="a quarter of the time"),
        pytest.param([-1, 0, 0, 0, 0], -0.25, (1 - 0.25 * 1) * (1 - 0.25 * 0.5), id="short"),
        pytest.param([1, -1, 0, 0, 0], 0, 1, id="long and short cancel"),
    ],
)
def test_equal_exposure_keeps_the_average_position(series, positions, average, equity):
    result, curve = score(series([10, 10, 10, (10, 20), 30]), positions, FREE)
    assert (result.average_position, result.equal_exposure.total_return) == approx((average, equity - 1))
    assert curve.equal_exposure[-1] == approx(equity, rel=1e-4)


def test_equal_exposure_pays_to_enter_and_is_not_rebalanced_on_a_locked_day(series):
    prices = series([10, 10, 10, 10, 10, (10, 20), 40])
    half = [1, 1, 1, 0, 0, 0, 0]
    assert score(prices, half, FREE)[0].equal_exposure.total_return == approx(1.5 * 1.5 - 1)
    assert score(locked(prices, b5="both"), half, FREE)[0].equal_exposure.total_return == approx(0.5 * 3)
    dear = score(prices, [1] * 7, DEAR)[0]
    assert dear.equal_exposure.total_return == approx(dear.buy_and_hold.total_return)
