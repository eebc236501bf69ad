"""Whether backtests agree with `bt`, an independent engine: `python -m bench.agreement FILE...`.

Install it first with `uv pip install --group bench`. The two sides share only the bars and the cost rates:
signals are written again in pandas, and bt keeps the books. The exit status is 1 if they disagree.
"""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

import bt
import msgspec
import numpy as np
import pandas as pd
from scipy.optimize import brentq

from bench.strategies import BREAKOUT, CROSSOVER, DIPS
from kingclaw.teams.quant.market.backtest import backtest
from kingclaw.teams.quant.market.costs import Costs
from kingclaw.teams.quant.market.prices import read_prices

TOLERANCE = 1e-6
COSTS = Costs(fee=0.001425, sell_tax=0.003, slippage=0.0005)
CAPITAL = 1e4  # bt sizes an order to within 1e-8, which floats cannot do for large sums


def crossover(bars: pd.DataFrame) -> pd.Series:
    return (bars.close.rolling(20).mean() > bars.close.rolling(60).mean() * 1.001).astype(float)


def breakout(bars: pd.DataFrame) -> pd.Series:
    above = bars.close > bars.high.rolling(55).max().shift()
    below = bars.close < bars.low.rolling(55).min().shift()
    return (above.astype(float) - below).replace(0, np.nan).ffill().fillna(0)


def dips(bars: pd.DataFrame) -> pd.Series:
    return (bars.close.diff() < 0).rolling(4, min_periods=1).sum() / 4


class RebalanceAfterCosts(bt.Algo):
    """bt's own Rebalance takes a weight of the equity before costs, the same only when all in or out.

    This searches for the quantity that has the weight afterwards, by bt's own account of the outlay.
    """

    def __call__(self, target: bt.core.StrategyBase) -> bool:
        weight, asset = target.temp["weights"]["asset"], target["asset"]
        asset.update(target.now)

        def excess(quantity: float) -> float:
            held = (asset.position + quantity) * asset.price
            return held - weight * (held + target.capital - asset.outlay(quantity)[0])

        most = 10 * target.value / asset.price
        target.transact(brentq(excess, -most, most), "asset")
        return True


def commission(quantity: float, price: float) -> float:
    filled = price * (1 + np.sign(quantity) * COSTS.slippage)
    tax = COSTS.sell_tax if quantity < 0 else 0
    return abs(quantity) * (abs(filled - price) + filled * (COSTS.fee + tax))


def peer_equity(bars: pd.DataFrame, wanted: pd.Series, rebalance: bt.Algo) -> pd.Series:
    """At each close. bt knows one price a row, so each bar is two rows, and it trades on the opens."""
    rows = pd.date_range("2000-01-01", periods=2 * len(bars), freq="D")
    prices = pd.DataFrame({"asset": bars[["open", "close"]].to_numpy().ravel()}, rows)
    at_open = pd.Series(wanted.shift(fill_value=0).to_numpy(), rows[::2])
    changes = at_open[at_open != at_open.shift(fill_value=0)].to_frame("asset")
    strategy = bt.Strategy("peer", [bt.algos.WeighTarget(changes), rebalance], [bt.Security("asset")])
    run = bt.Backtest(
        strategy, prices, initial_capital=CAPITAL, commissions=commission, integer_positions=False
    )
    run.run()
    return run.strategy.values[rows[1::2]] / CAPITAL


STRATEGIES: list[tuple[str, str, Callable[[pd.DataFrame], pd.Series], type[bt.Algo]]] = [
    ("crossover", CROSSOVER, crossover, bt.algos.Rebalance),
    ("breakout", BREAKOUT, breakout, RebalanceAfterCosts),
    ("dips", DIPS, dips, RebalanceAfterCosts),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    gaps = []
    for path in parser.parse_args().files:
        prices = read_prices(path.read_bytes(), path.name)
        bars = pd.DataFrame(msgspec.to_builtins(prices.bars))
        print(f"{path.name}: {len(bars):,} bars, against bt {bt.__version__}")
        for name, code, signal, rebalance in STRATEGIES:
            ours = backtest(code, prices, COSTS)
            equity = peer_equity(bars, signal(bars), rebalance())
            sharpe = equity.pct_change().calc_sharpe(nperiods=prices.bars_per_year)
            theirs = equity.iloc[-1] - 1, -equity.calc_max_drawdown(), sharpe
            apart = np.abs(np.subtract((ours.total_return, ours.max_drawdown, ours.sharpe), theirs))
            gaps += list(apart)
            print(
                f"  {name:10}{ours.trades:4} trades  return {ours.total_return:+13.9f}, bt {theirs[0]:+13.9f}"
                "  apart: return {:.0e}, drawdown {:.0e}, Sharpe {:.0e}".format(*apart)
            )
    if not all(gap <= TOLERANCE for gap in gaps):
        sys.exit(f"the engines are more than {TOLERANCE:g} apart")


if __name__ == "__main__":
    main()
