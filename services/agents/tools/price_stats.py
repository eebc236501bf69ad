from kingclaw.market.stats import Stats, summarise
from services.agents.context import ToolContext


async def price_stats(context: ToolContext) -> Stats:
    """Statistics of this flow's price file at its last bar: returns, moving averages, ATR, RSI, ADX, MACD,
    KD, Bollinger bands, volatility, the 52-week range and volume.
    Returns, volatility and drawdown are fractions: 0.05 is 5%."""
    return summarise(await context.prices())
