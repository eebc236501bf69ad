"""The codes and names that Taiwan's two exchanges list, with their last closes."""

import asyncio
import re
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING

import msgspec

from kingclaw.lib.web.throttle import SourceError, Throttle
from kingclaw.sdk import ChairmanRequest, EventLog, Settings, TeamContext, TeamRequest, clip, printable
from kingclaw.teams.quant.portfolio.intents import commit_intent
from kingclaw.teams.quant.portfolio.statements.spelling import CODE

if TYPE_CHECKING:
    from kingclaw.lib.web.fetch import Response

LISTS = {
    "TW": "https://openapi.twse.com.tw/v1/exchangeReport/STOCK_DAY_ALL",
    "TWO": "https://www.tpex.org.tw/openapi/v1/tpex_mainboard_quotes",
}
_KEEP_SECONDS, _WAIT_SECONDS = 6 * 3600, 8


class Listed(msgspec.Struct, frozen=True, array_like=True):
    name: str
    close: float | None = None


class Listings(msgspec.Struct, frozen=True):
    """By symbol. `is_whole` if both exchanges answered."""

    listed: dict[str, Listed]
    is_whole: bool


class ReadListings(TeamRequest, frozen=True, kw_only=True):
    """For a command, whose login cannot take a turn at a source."""


async def fetch_listings(log: EventLog, settings: Settings) -> Listings:
    from kingclaw.lib.web.inquiry import Inquiry

    inquiry = Inquiry(Throttle(log.database), settings, datetime.now(UTC), None)
    inquiry.deadline = asyncio.get_running_loop().time() + _WAIT_SECONDS
    replies = (
        inquiry.get(url, partial(_read, suffix), dict[str, Listed], keep=_KEEP_SECONDS)
        for suffix, url in LISTS.items()
    )
    lists = await asyncio.gather(*(inquiry.attempt("the exchanges", "list", reply) for reply in replies))
    return Listings({symbol: each for found in lists for symbol, each in (found or {}).items()}, all(lists))


async def _handle(_: ReadListings, context: TeamContext) -> Listings:
    await commit_intent(context, "listings", LISTS)
    return await fetch_listings(context.log, context.settings)


def _read(suffix: str, reply: "Response") -> dict[str, Listed]:
    body = reply.ok("the exchange").body.removeprefix(b"\xef\xbb\xbf")
    try:
        records = msgspec.json.decode(body, type=list[dict[str, str | float | None]])
    except msgspec.DecodeError:
        records = []
    listed = {}
    for record in records:
        code = str(record.get("Code") or record.get("SecuritiesCompanyCode")).strip()
        name = str(record.get("Name") or record.get("CompanyName") or "").strip()
        close = str(record.get("ClosingPrice") or record.get("Close")).replace(",", "").strip()
        if name and re.fullmatch(CODE, code):
            price = float(close) if re.fullmatch(r"\d+(\.\d+)?", close) else None
            listed[f"{code}.{suffix}"] = Listed(clip(printable(name), 30), price)
    if not listed:
        raise SourceError("the exchange's list of securities cannot be read")
    return listed


READ_LISTINGS = ChairmanRequest("portfolio_listings", ReadListings, Listings, _handle)
