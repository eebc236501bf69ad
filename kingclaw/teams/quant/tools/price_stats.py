from typing import Any

import msgspec

from kingclaw.sdk import ToolContext
from kingclaw.teams.quant.market.stats import summarise
from kingclaw.teams.quant.prices import FlowPrices, Symbol
from kingclaw.teams.quant.series_notes import checks


async def price_stats(context: ToolContext, symbol: Symbol = None) -> dict[str, Any]:
    """Statistics at the last bar: returns, moving averages, ATR, RSI, ADX, MACD, KD, Bollinger bands,
    volatility, the 52-week range and volume. Prices are as traded (in today's shares before a split). Returns
    and volatility count dividends as far as `adjusted` says. `checks` dates splits, dividends and faults in
    the data; pass on any that `warns`. Returns, volatility and drawdown are fractions: 0.05 is 5%."""
    prices = FlowPrices(context, symbol)
    checked, instrument = await prices.to_study(), prices.instrument
    file, series = checked.file, checked.series
    days = [bar.day for bar in series.traded.bars[-30:]]
    daily = len(set(days)) == len(days) and (days[-1] - days[0]).days < 3 * len(days)
    return {
        "symbol": prices.symbol,
        "name": file.name,
        "source": file.source,
        "adjusted": None if instrument.market == "crypto" else series.adjustment,  # a coin pays no dividend
        "currency": instrument.currency,
        "shorting": instrument.short_note,
        "can_follow": daily and bool(instrument.currency) and not file.generated,  # on paper, by symbol
        **msgspec.structs.asdict(summarise(series.restated(), series.adjusted(), instrument.trading_days)),
        **checks(series, checked.notes),
    }
