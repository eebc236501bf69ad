import asyncio
from datetime import timedelta
from typing import Annotated, Any

import msgspec

from kingclaw.sdk import KingClawError, ToolContext, doc
from kingclaw.sdk.research import has_real_data
from kingclaw.teams.quant.market.stats import summarise
from kingclaw.teams.quant.portfolio.risk.research import followed
from kingclaw.teams.quant.prices import FlowPrices, deadline_of
from kingclaw.teams.quant.series_notes import checks

offered = has_real_data

INDEX = "^TWII"
MOST_SYMBOLS = 40  # a source answers about one a second, and a call has two minutes
_RETURNS = ("1_bar", "1_week", "1_month")
_NEWS = timedelta(31)


class Row(msgspec.Struct, omit_defaults=True):
    symbol: str
    name: str
    source: str | None
    currency: str
    last: str
    last_close: float
    returns: dict[str, float | None]
    high_52_weeks: float
    low_52_weeks: float
    volume_vs_20_bar_average: float | None
    checks: list[dict[str, Any]] = []


class Missing(msgspec.Struct):
    symbol: str
    why: str


class Watchlist(msgspec.Struct):
    prices: list[Row]
    missing: list[Missing]


async def price_watchlist(
    context: ToolContext,
    symbols: Annotated[
        list[str] | None,
        doc("Like 2330.TW or BTC-USD; null for the chairman's holdings, watchlist and Taiwan's index."),
    ] = None,
) -> Watchlist:
    """The last finished close of several symbols, as traded, with returns, the 52-week range and volume.
    Returns are fractions, and count dividends. `checks` dates the last month's dividends, splits and faults
    in the data. `missing` names each symbol that could not be had."""
    wanted = symbols or [*await followed(context.log, context.company, context.flow), INDEX]
    found: dict[str, FlowPrices] = {}
    missing = []
    for typed in wanted:
        try:
            prices = FlowPrices(context, typed)
            found[prices.instrument.symbol] = prices
        except KingClawError as error:
            missing.append(Missing(typed[:40], str(error)))
    # The index keeps its place, however long the watchlist.
    later = sorted(found, key=lambda symbol: symbol != INDEX)[MOST_SYMBOLS:]
    missing += [Missing(symbol, f"a call takes {MOST_SYMBOLS} symbols; ask again") for symbol in later]
    deadline = deadline_of(context)
    rows = await asyncio.gather(
        *(_row(prices, deadline) for symbol, prices in found.items() if symbol not in later)
    )
    missing += [row for row in rows if isinstance(row, Missing)]
    return Watchlist([row for row in rows if isinstance(row, Row)], missing)


async def _row(prices: FlowPrices, deadline: float) -> Row | Missing:
    try:
        checked = await prices.to_study_by(deadline)
    except KingClawError as error:
        return Missing(prices.instrument.symbol, str(error))
    series = checked.series
    stats = await asyncio.to_thread(lambda: summarise(series.restated(), series.adjusted()))
    since = (series.traded.bars[-1].day - _NEWS).isoformat()
    recent = [check for check in checks(series, checked.notes)["checks"] if check["day"] >= since]
    return Row(
        prices.instrument.symbol,
        checked.file.name,
        checked.file.source,
        prices.instrument.currency,
        stats.last,
        stats.last_close,
        {name: stats.returns[name] for name in _RETURNS},
        stats.high_52_weeks,
        stats.low_52_weeks,
        stats.volume_vs_20_bar_average,
        [check for check in recent if check["warns"] or "close_to_close_change" in check],
    )
