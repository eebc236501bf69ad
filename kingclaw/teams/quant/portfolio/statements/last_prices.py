"""The last known prices, by which a symbol and a price that he tells are checked."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal

from kingclaw.lib.web.throttle import Throttle
from kingclaw.sdk import BadInput, ToolContext
from kingclaw.teams.quant.portfolio.quotes import is_current, last_quotes
from kingclaw.teams.quant.portfolio.statements.directory import Directory

_WAIT_SECONDS = 6


async def last_prices(
    context: ToolContext, symbols: Collection[str], directory: Directory
) -> dict[str, Decimal]:
    """BadInput for a new symbol that its source does not know. A source that is away refuses nothing."""
    from kingclaw.teams.quant.sources import quotes

    now, stored = datetime.now(UTC), await last_quotes(context.log, symbols)
    prices = {symbol: quote.price for symbol, quote in stored.items()}
    for symbol in symbols:
        is_fresh = symbol in stored and is_current(stored[symbol], now)
        if not is_fresh and (listed := directory.listed.get(symbol)) and listed.close:
            prices[symbol] = Decimal(f"{listed.close:.15g}")
    unchecked = sorted({*symbols} - {*prices, *directory.listed})
    with suppress(TimeoutError):
        async with asyncio.timeout(_WAIT_SECONDS):
            for source, batch in quotes.by_source(unchecked).items():
                wire = quotes.wire_to(source, Throttle(context.log.database), context.settings)
                answers = await quotes.ask(wire, batch, {}, (), now)
                if unknown := answers.unknown - {*directory.known}:
                    raise BadInput(
                        directory.words("entries.unquoted", symbol=min(unknown), source=source.name)
                    )
                prices |= {symbol: quote.price for symbol, quote in answers.quotes.items()}
    return prices
