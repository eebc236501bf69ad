from contextlib import suppress
from datetime import timedelta
from typing import Any

import msgspec

from kingclaw.sdk import BadInput, ToolContext
from kingclaw.sdk.research import has_real_data
from kingclaw.teams.quant.market.instruments import resolve
from kingclaw.teams.quant.portfolio.risk.research import followed
from kingclaw.teams.quant.sources.exchanges import EXCHANGES
from kingclaw.teams.quant.sources.facts import gathering
from kingclaw.teams.quant.sources.facts.gather import series
from proto.deliverables import NOTHING

BY_ORDER_ONLY = True
REQUESTS = 40  # to each source: as many as fit in a tool call


async def gather_fundamentals(context: ToolContext) -> dict[str, Any]:
    """Top up the archive, with no model, for each exchange that the watchlist or earlier research is on."""
    work, suffixes = gathering(context, REQUESTS), set()
    for typed in await followed(context.log, context.company, context.flow):
        with suppress(BadInput):
            suffixes.add(resolve(typed).symbol.partition(".")[2])
    year = work.today - timedelta(365), work.today
    if has_real_data(context.flow) and not context.flow.rehearsal:
        await work.gather(
            [
                exchange
                for exchange in EXCHANGES
                if exchange.suffix in suffixes
                or await work.archive.held(series(exchange, "valuations"), *year)
            ]
        )
    words, missing = context.company.words, work.inquiry.missing
    if context.flow.unattended and not missing:  # so that a quiet night is in no list or summary of work
        return {NOTHING: True, "requests": dict(work.requests)}
    summary = words("fundamentals.gathered", requests=work.requests.total())
    if missing:
        sources = words("mark.list").join(sorted({each.source for each in missing}))
        summary = words("mark.aside", text=summary, aside=words("fundamentals.failed", sources=sources))
    return {"summary": summary, "requests": dict(work.requests), "missing": msgspec.to_builtins(missing)}
