from datetime import date

from kingclaw.teams.quant.market.levels import find_levels
from kingclaw.teams.quant.market.prices import read_prices
from kingclaw.teams.quant.market.sample import sample_csv
from kingclaw.teams.quant.market.stats import summarise


def test_the_sample_is_five_plausible_years_up_to_the_day():
    sunday = date(2025, 6, 1)
    assert sample_csv(sunday) == sample_csv(sunday)
    prices = read_prices(sample_csv(sunday), "sample")
    assert prices.bars[-1].time == "2025-05-30"
    assert 4.9 < prices.years < 5.1
    assert all(b.low <= min(b.open, b.close) <= max(b.open, b.close) <= b.high for b in prices.bars)
    assert 0.1 < summarise(prices).annual_volatility < 0.4
    levels = find_levels(prices)
    assert levels.supports and levels.resistances
