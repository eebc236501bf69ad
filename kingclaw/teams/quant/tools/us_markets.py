from datetime import date

import msgspec

from kingclaw.lib.web.inquiry import Missing
from kingclaw.sdk import ToolContext
from kingclaw.sdk.research import has_real_data, inquire
from kingclaw.teams.quant.sources.overnight import Close, closes

offered = has_real_data


class UsMarkets(msgspec.Struct):
    as_of: date
    missing: list[Missing]
    closes: list[Close]


async def us_markets(context: ToolContext) -> UsMarkets:
    """The last finished US session: the S&P 500, Nasdaq, Dow, Philadelphia Semiconductor Index (費半) and
    TSMC's ADR. Changes are fractions. `missing` names whatever could not be had."""
    inquiry = inquire(context)
    return UsMarkets(inquiry.today, inquiry.missing, await closes(inquiry))
