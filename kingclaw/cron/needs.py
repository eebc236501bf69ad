"""Which of the inputs that jobs need the company has."""

from typing import get_args

from kingclaw.company.schema import Company
from kingclaw.log.store import EventLog
from kingclaw.views.company import read_profile
from proto.cron import Need


async def lacking(log: EventLog, company: Company) -> set[Need]:
    profile = (await read_profile(log, company)).saved
    ad_data = bool(getattr(company.config, "ad_exports", ()))
    has = {
        "watchlist": profile.watchlist,
        "business": profile.business.strip(),
        "ad_data": ad_data,
        "data": ad_data or profile.watchlist,
    }
    return {need for need in get_args(Need) if not has[need]}
