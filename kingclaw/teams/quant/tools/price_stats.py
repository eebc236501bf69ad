from typing import Any

import msgspec

from kingclaw.sdk import ToolContext
from kingclaw.teams.quant.market.stats import summarise
from kingclaw.teams.quant.prices import FlowPrices


async def price_stats(context: ToolContext) -> dict[str, Any]:
    """Statistics of this flow's prices at their last bar: returns, moving averages, ATR, RSI, ADX, MACD, KD,
    Bollinger bands, volatility, the 52-week range and volume; and which instrument they are of.
    Returns, volatility and drawdown are fractions: 0.05 is 5%."""
    file, instrument = await FlowPrices(context).price_file(), FlowPrices(context).instrument
    prices, adjusted = await FlowPrices(context).prices_and_adjustment()
    days = [bar.day for bar in prices.bars[-30:]]
    daily = len(set(days)) == len(days) and (days[-1] - days[0]).days < 3 * len(days)
    return {
        "name": file.name,
        "source": file.source,
        "adjusted": None if instrument.market == "crypto" else adjusted,  # a coin pays no dividend
        "currency": instrument.currency,
        "shorting": instrument.short_note,
        "can_follow": daily and bool(instrument.currency) and not file.generated,  # on paper, by symbol
        **msgspec.structs.asdict(summarise(prices)),
    }
