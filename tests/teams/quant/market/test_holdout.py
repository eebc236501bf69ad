from datetime import date, timedelta

import pytest
from pytest import approx

from kingclaw.errors import BadInput
from kingclaw.teams.quant.market.backtest import StrategyError, backtest, score
from kingclaw.teams.quant.market.bars import Prices
from kingclaw.teams.quant.market.costs import Costs
from kingclaw.teams.quant.market.holdout import holdout_start, score_since

FREE = Costs()
HOLD = "def on_bar(bar): return 1"
THIRD_BAR_ON = "seen = []\ndef on_bar(bar):\n    seen.append(bar)\n    return len(seen) >= 3"


@pytest.mark.parametrize(
    ("days", "start"),
    [
        (1, None),
        (110, None),  # it would leave the author under 100 bars
        (150, date(2024, 5, 1)),
        (366, date(2024, 11, 1)),
        (1827, date(2028, 1, 1)),
        (7305, date(2041, 1, 1)),  # three years at most
    ],
)
def test_about_a_fifth_is_held_out(series, days, start):
    assert holdout_start(series([10] * days)) == start


def test_as_history_grows_the_start_moves_seldom_and_never_back(series):
    bars = series([10] * 6000).bars
    starts = [holdout_start(Prices(bars[:count])) for count in range(130, len(bars))]
    assert starts == sorted(starts)
    assert all(bar.day - start >= timedelta(7) for bar, start in zip(bars[129:], starts, strict=False))
    assert len(set(starts[-365:])) <= 5


def test_the_strategy_warms_up_on_earlier_bars_but_the_account_is_new(series):
    prices = series([1, 2, 4, (10, 12), (12, 15)])
    result, curve = score_since(THIRD_BAR_ON, prices, date(2024, 1, 4), Costs(fee=0.01))
    assert (result.first, result.bars, result.trades, result.exposure) == ("2024-01-04", 2, 1, 1)
    assert result.total_return == result.buy_and_hold.total_return == approx(15 / 10.1 - 1)
    assert curve.times == ["2024-01-04", "2024-01-05"]
    assert curve.strategy == approx([12 / 10.1, 15 / 10.1], abs=1e-4)
    assert [year.strategy_return for year in result.years] == approx([result.total_return], rel=1e-3)


def test_a_loss_on_the_first_held_out_bar_is_a_drawdown(series):
    result, _ = score_since(HOLD, series([50, 10, (10, 8), 9]), date(2024, 1, 3), FREE)
    assert result.max_drawdown == approx(0.2)


def test_a_start_before_the_prices_is_a_plain_backtest(series):
    prices = series([10, 11, 13, 12])
    assert score_since(HOLD, prices, date(2000, 1, 1), FREE)[0] == backtest(HOLD, prices, FREE)


def test_a_start_on_a_closed_day_waits_for_the_next_bar(series):
    bars = series([10] * 9).bars
    assert score_since(HOLD, Prices(bars[:5] + bars[7:]), date(2024, 1, 6), FREE)[0].first == "2024-01-08"


def test_one_bar_can_be_scored_and_none_cannot(series):
    prices = series([10, (10, 11)])
    assert score_since(HOLD, prices, date(2024, 1, 2), FREE)[0].total_return == approx(0.1)
    with pytest.raises(BadInput, match="no prices on or after 2024-01-03"):
        score_since(HOLD, prices, date(2024, 1, 3), FREE)


def test_the_final_position_follows_the_last_bar(series):
    assert [backtest(THIRD_BAR_ON, series([10] * count), FREE).final_position for count in (2, 3)] == [0, 1]


def test_every_way_to_run_a_strategy_keeps_the_shorting_rule(series):
    short, prices = "def on_bar(bar): return -1", series([10, 10])
    for run in (
        lambda: backtest(short, prices, FREE, can_short=False),
        lambda: score_since(short, prices, date(2024, 1, 2), FREE, can_short=False),
    ):
        with pytest.raises(StrategyError, match="cannot be sold short"):
            run()


def test_the_instruments_year_applies_to_daily_bars_only(series):
    daily = series(range(10, 80))
    weekly = Prices(daily.bars[::7])
    years = [score(p, [1] * len(p.bars), FREE, bars_per_year=245)[0].bars_per_year for p in (daily, weekly)]
    assert years == approx([245, 365.25 / 7])
