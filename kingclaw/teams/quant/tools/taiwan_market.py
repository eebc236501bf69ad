from typing import Annotated

import msgspec

from kingclaw.errors import BadInput
from kingclaw.sdk import ToolContext
from kingclaw.sdk.research import has_real_data, inquire
from kingclaw.teams.quant.market.instruments import resolve
from kingclaw.teams.quant.sources.taiwan import TaiwanMarket, survey
from proto.base import doc

offered = has_real_data


async def taiwan_market(
    context: ToolContext,
    symbol: Annotated[str | None, doc("Like 2330.TW or 6488.TWO; null for the two markets alone.")] = None,
    days: Annotated[int, msgspec.Meta(ge=1, le=5), doc("Trading days of net buying, 1 to 5.")] = 3,
) -> TaiwanMarket:
    """Official figures for TWSE (上市), TPEx (上櫃) and one security: net buying by institutions (三大法人,
    negative for selling), margin and short balances (融資融券), and the latest monthly revenue (月營收, with
    changes as fractions). `missing` names each source that failed."""
    if symbol:
        instrument = resolve(symbol)
        if instrument.market != "taiwan":
            raise BadInput(f"{instrument.symbol} is not Taiwanese; give null for the markets alone")
        symbol = instrument.symbol
    return await survey(inquire(context), symbol, days)
