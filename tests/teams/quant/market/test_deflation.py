import math
import random
import statistics

import pytest
from msgspec.structs import replace
from pytest import approx

from kingclaw.teams.quant.market.backtest import score
from kingclaw.teams.quant.market.costs import Costs
from kingclaw.teams.quant.market.deflation import deflated_sharpe, fingerprint


def held(prices):
    return score(prices, [1] * len(prices.bars), Costs())[0]


@pytest.fixture
def example(series):
    """The worked example of Bailey and López de Prado (2014): 1,250 returns, at 250 a year."""
    return replace(held(series([1, 2])), sharpe=2.5, bars=1251, skew=-3, kurtosis=10, bars_per_year=250)


def trials(count):
    """With the example's variance of 1/2."""
    return [n * math.sqrt(0.5 / statistics.variance(range(count))) for n in range(count)]


def test_the_papers_worked_example(example):
    assert deflated_sharpe(example, trials(100)) == 0.9004
    assert deflated_sharpe(example, trials(46)) == 0.9505
    assert deflated_sharpe(replace(example, skew=0, kurtosis=3), trials(88)) == 0.9505


def test_near_identical_trials_are_not_free(example):
    chances = [deflated_sharpe(replace(example, sharpe=1), [1] * count) for count in (1, 2, 10, 100)]
    assert chances == sorted(set(chances), reverse=True) and chances[-1] < 0.5


def test_the_best_of_many_coin_tosses_looks_good_until_it_is_deflated(series):
    rng = random.Random(1)
    prices = series([100 * (1 + rng.gauss(0, 0.01)) for _ in range(300)])
    results = [score(prices, rng.choices([-1, 1], k=300), Costs())[0] for _ in range(60)]
    best = max(results, key=lambda result: result.sharpe)
    assert deflated_sharpe(best, [best.sharpe]) > 0.95
    assert deflated_sharpe(best, [result.sharpe for result in results]) < 0.7


def test_skew_and_kurtosis_are_those_of_the_returns(series):
    result = held(series([10, 10, 10, 10, 20]))  # one success in four tosses
    assert (result.skew, result.kurtosis) == approx((2 / math.sqrt(3), 7 / 3), rel=1e-3)


def test_too_little_to_judge_by_is_none_and_ruin_is_zero(series, example):
    assert deflated_sharpe(replace(example, bars=30), [2.5]) is None
    assert deflated_sharpe(held(series([10] * 100)), [0]) is None
    assert deflated_sharpe(replace(example, ruined_at="2024-01-02"), [2.5]) == 0


def test_a_fingerprint_follows_what_the_code_does_and_not_its_looks():
    plain = "def on_bar(bar):\n    return bar['close'] > 20\n"
    dressed = '"""Mine."""\r\n\r\ndef on_bar( bar ):  # v2\r\n\t"Long."\r\n\treturn (bar["close"]>20)'
    assert fingerprint(plain) == fingerprint(dressed) != fingerprint(plain.replace("20", "21"))


@pytest.mark.parametrize(
    "code", ["def (", "\0", "'\ud800'", "x = " + "1+" * 5000 + "1", "x = 0x" + "f" * 5000], ids=range(5)
)
def test_code_that_cannot_be_read_still_has_a_fingerprint(code):
    assert fingerprint(code) == fingerprint(code) != fingerprint(code + "\ny = 1")
