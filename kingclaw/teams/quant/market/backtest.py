"""Scoring a strategy beside buy-and-hold, and beside holding as much as it did on average."""

import math
import statistics
import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise

import msgspec

from kingclaw.errors import BadInput
from kingclaw.teams.quant.market.account import Account, Execution, Trade, as_order, hold_constant, simulate
from kingclaw.teams.quant.market.bars import Bar, Prices
from kingclaw.teams.quant.market.costs import Costs
from kingclaw.teams.quant.market.curve import Curve, make_curve
from kingclaw.teams.quant.market.indicators import max_drawdown, returns, rounded
from kingclaw.teams.quant.market.orders import Order
from kingclaw.teams.quant.market.parameters import with_parameters
from kingclaw.teams.quant.market.sandbox import StrategyError, wanted_orders
from kingclaw.teams.quant.market.sizes import Sizes, measure_sizes
from kingclaw.teams.quant.market.terms import NO_TERMS, Terms, terms_for
from kingclaw.teams.quant.market.ticket import Ticket, make_ticket
from kingclaw.teams.quant.market.trades import (
    RiskCheck,
    TradeRecord,
    against_promise,
    trade_list,
    trade_statistics,
)

__all__ = [
    "Curve",
    "Performance",
    "Result",
    "StrategyError",
    "Year",
    "backtest",
    "backtest_with_curve",
    "opening_orders",
    "score",
    "with_promise",
]

# A few weeks' luck, compounded to a year, is not a figure to show anyone.
_LEAST_YEARS_TO_ANNUALISE = 0.25
_DIGITS = 12
_LATEST_FILLS = 20
# A spread this small is rounding error, and dividing by it would give a huge ratio.
_LEAST_SPREAD = 1e-12


class Performance(msgspec.Struct, frozen=True):
    total_return: float
    annual_return: float | None
    max_drawdown: float
    sharpe: float
    trades: int
    exposure: float


class Year(msgspec.Struct, frozen=True):
    year: int
    strategy_return: float
    buy_and_hold_return: float
    trades: int


class Result(Performance, frozen=True):
    """Returns, drawdown, win rate and exposure are fractions. `win_rate` counts closed trades only.

    `skew` and `kurtosis` (3 if normal) are of the bars' returns, and None when those do not vary.
    `equal_exposure` holds the instrument throughout at `average_position`: the mean fraction of equity that
    the strategy had invested, shorts counting as negative. Results stored before these two have None.

    Wins, losses and risks are fractions of the equity at a trade's entry. `stop_risk` sets each loss against
    the risk of its own stop, and `promised_risk` against the strategist's word: see `with_promise`.
    `unaffordable` counts the bars on which `capital` did not reach to one lot.
    """

    first: str
    last: str
    bars: int
    win_rate: float | None
    final_position: float
    ruined_at: str | None
    costs: Costs
    buy_and_hold: Performance
    years: list[Year]
    skew: float | None = None
    kurtosis: float | None = None
    bars_per_year: float | None = None
    average_position: float | None = None
    equal_exposure: Performance | None = None
    payoff_ratio: float | None = None
    average_win: float | None = None
    average_loss: float | None = None
    worst_loss: float | None = None
    longest_losing_run: int | None = None
    exits: dict[str, int] = {}
    stop_risk: RiskCheck | None = None
    promised_risk: RiskCheck | None = None
    capital: float | None = None
    unaffordable: int = 0
    trade_list: list[TradeRecord] = []
    latest_fills: list[Execution] = []
    next_orders: Ticket | None = None
    sizes: Sizes | None = None


def backtest(
    code: str,
    prices: Prices,
    costs: Costs,
    stop: threading.Event | None = None,
    *,
    can_short: bool = True,
    bars_per_year: float | None = None,
    symbol: str | None = None,
    capital: float | None = None,
    parameters: Mapping[str, float] | None = None,
) -> Result:
    """Run `code` over `prices`. Raises StrategyError if it is at fault, and Stopped once `stop` is set.

    `bars_per_year` is the instrument's trading days, and is ignored unless the bars are daily. `symbol`
    brings its ticks and daily limits, and with a `capital` its lots and least fee. `parameters` replace
    those that the strategy declares.
    """
    return backtest_with_curve(
        code,
        prices,
        costs,
        stop,
        can_short=can_short,
        bars_per_year=bars_per_year,
        symbol=symbol,
        capital=capital,
        parameters=parameters,
    )[0]


def backtest_with_curve(
    code: str,
    prices: Prices,
    costs: Costs,
    stop: threading.Event | None = None,
    *,
    can_short: bool = True,
    bars_per_year: float | None = None,
    symbol: str | None = None,
    capital: float | None = None,
    parameters: Mapping[str, float] | None = None,
    first: int = 0,
) -> tuple[Result, Curve]:
    """The bars before the one of index `first` only warm the strategy up."""
    if len(prices.bars) < 2:
        raise BadInput("a backtest needs at least two bars, since orders fill at the next bar's open")
    terms = terms_for(symbol, capital)
    orders = _orders(with_parameters(code, parameters), prices, costs, stop, can_short, terms, first)
    return score(prices, orders, costs, first=first, bars_per_year=bars_per_year, terms=terms)


def opening_orders(
    code: str,
    prices: Prices,
    costs: Costs,
    stop: threading.Event | None = None,
    *,
    can_short: bool = True,
    bars_per_year: float | None = None,
    symbol: str | None = None,
) -> Ticket:
    """What the strategy asks of an account that opens flat after the last bar."""
    terms = terms_for(symbol)
    orders = _orders(code, prices, costs, stop, can_short, terms, len(prices.bars))
    return make_ticket(orders[-1], Account(costs), prices, terms)


def with_promise(result: Result, risk_per_trade: float | None) -> Result:
    return msgspec.structs.replace(result, promised_risk=against_promise(result.trade_list, risk_per_trade))


def _orders(
    code: str,
    prices: Prices,
    costs: Costs,
    stop: threading.Event | None,
    can_short: bool,
    terms: Terms,
    first: int,
) -> list[Order]:
    open_account = partial(Account, costs, prices.no_fills, terms, prices.scales)
    return wanted_orders(code, prices.bars, open_account, stop, can_short=can_short, opens_at=_base(first))


def _base(first: int) -> int:
    """The bar before `first` places the first order, and its equity of 1 is the base of the first return."""
    return max(first - 1, 0)


def score(
    prices: Prices,
    orders: Sequence[Order | float],
    costs: Costs,
    *,
    first: int = 0,
    bars_per_year: float | None = None,
    terms: Terms = NO_TERMS,
) -> tuple[Result, Curve]:
    """Score the order given after each bar, with an account that opens at the bar of index `first`."""
    base = _base(first)
    window, skipped = Prices(prices.bars[base:]), first - base
    bars = prices.bars[first:]
    account = simulate(window.bars, orders[base:], costs, prices.no_fills, terms, prices.scales)
    trades, last_order = trade_list(account), as_order(orders[-1])
    held = simulate(window.bars, [Order(1.0)] * len(window.bars), costs, prices.no_fills)
    average = _average_position(account, held)
    equal = hold_constant(window.bars, average, costs, prices.no_fills)
    per_year = prices.per_year(bars_per_year)
    wins = [t.equity_after > t.equity_before for t in account.trades if t.equity_after is not None]
    skew, kurtosis = _shape(returns(account.equity))
    equity, held_equity = account.equity[skipped:], held.equity[skipped:]
    result = Result(
        **msgspec.structs.asdict(_performance(account, len(bars), window.years, per_year)),
        first=bars[0].time,
        last=bars[-1].time,
        bars=len(bars),
        win_rate=rounded(statistics.fmean(wins)) if wins else None,
        final_position=last_order.position,
        ruined_at=account.ruined_at,
        costs=costs,
        buy_and_hold=_performance(held, len(bars), window.years, per_year),
        years=_years(equity, held_equity, bars, account.trades),
        skew=rounded(skew),
        kurtosis=rounded(kurtosis),
        bars_per_year=rounded(per_year, 6),
        average_position=rounded(average),
        equal_exposure=_performance(equal, len(bars), window.years, per_year),
        **trade_statistics(trades),
        capital=terms.capital,
        unaffordable=account.unaffordable,
        trade_list=trades,
        latest_fills=account.executions[-_LATEST_FILLS:],
        next_orders=make_ticket(last_order, account, prices, terms),
        sizes=measure_sizes(window.bars, [*map(as_order, orders[base:])], account.positions),
    )
    curve = make_curve(bars, account.trades, equity, held_equity, equal.equity[skipped:])
    return result, msgspec.structs.replace(curve, trade_list=trades)


def _average_position(account: Account, held: Account) -> float:
    """Over the bars in which either had a position, so that always being long averages 1."""
    shares = [ours for ours, theirs in zip(account.invested, held.invested, strict=True) if ours or theirs]
    return statistics.fmean(shares) if shares else 0.0


def _performance(account: Account, bars: int, years: float, bars_per_year: float | None) -> Performance:
    growth = account.equity[-1]
    changes = returns(account.equity)
    spread = _spread(changes, len(changes) - 1) if len(changes) > 1 else 0.0
    sharpe = (
        statistics.fmean(changes) / spread * math.sqrt(bars_per_year or 0) if spread > _LEAST_SPREAD else 0.0
    )
    annual = growth ** (1 / years) - 1 if years >= _LEAST_YEARS_TO_ANNUALISE else None
    return Performance(
        total_return=rounded(growth - 1, _DIGITS),
        annual_return=rounded(annual, 6),
        max_drawdown=rounded(max_drawdown(account.equity), _DIGITS),
        sharpe=rounded(sharpe, _DIGITS),
        trades=len(account.trades),
        exposure=rounded(account.bars_held / bars),
    )


def _spread(changes: list[float], degrees: int) -> float:
    """The standard deviation. That of `statistics` works in exact fractions, at ten times the cost."""
    mean = statistics.fmean(changes)
    return math.sqrt(math.fsum([(change - mean) ** 2 for change in changes]) / degrees)


def _shape(changes: list[float]) -> tuple[float, float] | tuple[None, None]:
    """Skew and kurtosis, with no correction for the size of the sample."""
    if len(changes) < 2 or (spread := _spread(changes, len(changes))) <= _LEAST_SPREAD:
        return None, None
    mean = statistics.fmean(changes)
    scores = [(change - mean) / spread for change in changes]
    return statistics.fmean([z**3 for z in scores]), statistics.fmean([z**4 for z in scores])


def _years(equity: list[float], held: list[float], bars: list[Bar], trades: list[Trade]) -> list[Year]:
    last_bars = {int(bar.time[:4]): index for index, bar in enumerate(bars)}
    opened = Counter(int(trade.opened[:4]) for trade in trades)

    def changes(side: list[float]) -> list[float]:
        ends = [1.0, *(side[index] for index in last_bars.values())]
        return [rounded(after / before - 1) if before else 0.0 for before, after in pairwise(ends)]

    return [
        Year(year, ours, theirs, opened[year])
        for year, ours, theirs in zip(last_bars, changes(equity), changes(held), strict=True)
    ]
