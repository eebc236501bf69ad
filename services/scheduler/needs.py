"""Which of the inputs that jobs need the company has."""

import asyncio
from contextlib import suppress
from typing import get_args

from kingclaw.company.schema import Company
from kingclaw.errors import BadInput
from kingclaw.platform.log.store import EventLog
from kingclaw.views.company import read_profile
from kingclaw.views.files import earlier_tables
from proto.cron import Need

_is_ad_export: dict[str, bool] = {}  # by hash


async def lacking(log: EventLog, company: Company) -> set[Need]:
    profile, tables = (await read_profile(log, company)).saved, await earlier_tables(log, but=[])
    for file in tables:
        if file.hash not in _is_ad_export:
            _is_ad_export[file.hash] = await asyncio.to_thread(_holds_ads, *await log.blobs([file.hash]))
    connected = company.config.ad_exports
    has = {
        "watchlist": profile.watchlist,
        "business": profile.business.strip(),
        "ad_data": connected or any(_is_ad_export[file.hash] for file in tables),
        "data": connected or tables or profile.watchlist,
    }
    return {need for need in get_args(Need) if not has[need]}


def _holds_ads(content: bytes) -> bool:
    from kingclaw.lib.tables import read_tables
    from kingclaw.teams.marketing.ads.columns import holds_ads

    with suppress(BadInput):
        return any(map(holds_ads, read_tables(content)))
    return False
