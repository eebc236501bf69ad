"""His Taiwanese holdings' 重大訊息, 月營收 and ex-dates. Each list covers a whole exchange."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from datetime import datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

from kingclaw.lib.web.inquiry import Inquiry
from kingclaw.lib.web.slots import claim_slot
from kingclaw.lib.web.throttle import SourceError, Throttle
from kingclaw.sdk import TeamContext
from kingclaw.teams.quant.market.calendars import CALENDARS
from kingclaw.teams.quant.portfolio.alerts.events import Announced, GoesEx, News, RevenueFiled
from kingclaw.teams.quant.portfolio.alerts.health import NEWS_QUIET, Faults
from kingclaw.teams.quant.portfolio.intents import commit_intent
from kingclaw.teams.quant.sources import revenue
from kingclaw.teams.quant.sources.exchanges import EXCHANGES, Exchange
from kingclaw.teams.quant.sources.facts import lists
from kingclaw.teams.quant.sources.facts.gather import fetch_items
from kingclaw.teams.quant.sources.prices.months import month_before

Read = Callable[[Inquiry, Exchange, Mapping[str, str]], Awaitable[list[News]]]

_CALENDAR = CALENDARS["taiwan"]
_HOURS = (8, 19)  # in Taipei. At weekends too, since an announcement is listed for one day only
_EX_DATE_AHEAD = timedelta(7)
_PATIENCE = timedelta(minutes=30)
_REVENUE_DUE = 10


async def look_for_news(
    context: TeamContext, faults: Faults, held: Collection[str], tell: Callable[[list[News]], Awaitable[None]]
) -> None:
    """Twice a day, and each hour while a list fails."""
    now, wanted = context.now.astimezone(ZoneInfo(_CALENDAR.timezone)), _lists_for(held)
    await faults.keep_only(NEWS_QUIET, wanted)
    if not wanted:
        return
    claim = partial(claim_slot, context.log.database)
    failing = [name for name in wanted if (NEWS_QUIET, name) in faults.since]
    is_new_hour = await claim("news again", f"{now:%F %H}")
    due = [*wanted] if await claim("news", _last_slot(now)) else failing if is_new_hour else []
    if not due:
        return
    await commit_intent(context, "news", held)
    inquiry, found = Inquiry(Throttle(context.log.database), context.settings, now, None), list[News]()
    for name in due:
        read, exchange, codes = wanted[name]
        if (news := await inquiry.attempt(name, "list", read(inquiry, exchange, codes))) is None:
            await faults.note(NEWS_QUIET, name, inquiry.missing[-1].why, _PATIENCE)
        else:
            found += news
            await faults.clear(NEWS_QUIET, name)
    await tell(found)


def _last_slot(now: datetime) -> str:
    moments = (now - timedelta(hours=back) for back in range(24))
    return next(f"{moment:%F %H}" for moment in moments if moment.hour in _HOURS)


def _lists_for(held: Collection[str]) -> dict[str, tuple[Read, Exchange, dict[str, str]]]:
    """By name, each with his symbols by code. A fund has only ex-dates."""
    wanted: dict[str, tuple[Read, Exchange, dict[str, str]]] = {}
    for exchange in EXCHANGES:
        codes = {each.partition(".")[0]: each for each in held if each.endswith(f".{exchange.suffix}")}
        if codes:
            wanted[f"{exchange.name} 除權息"] = _ex_dates, exchange, codes
        if any(not code.startswith("00") for code in codes):
            wanted[f"{exchange.name} 重大訊息"] = _announcements, exchange, codes
            wanted[f"{exchange.name} 月營收"] = _revenues, exchange, codes
    return wanted


async def _announcements(inquiry: Inquiry, exchange: Exchange, codes: Mapping[str, str]) -> list[News]:
    url = lists.ADDRESSES[exchange.name].announcements
    listed = await fetch_items(
        inquiry, exchange.name, url, lists.read_announcements, list[lists.Announcement]
    )
    newest = max((each.known for said in listed.values() for each in said), default=None)
    if newest and _CALENDAR.is_stale(newest, inquiry.today):
        raise SourceError(f"{exchange.name} has listed nothing since {newest}")
    return [Announced(codes[code], each.known, each.title) for code in codes for each in listed.get(code, ())]


async def _ex_dates(inquiry: Inquiry, exchange: Exchange, codes: Mapping[str, str]) -> list[News]:
    url = lists.ADDRESSES[exchange.name].ex_dates
    listed = await fetch_items(inquiry, exchange.name, url, lists.read_ex_dates, list[lists.ExDate])
    return [
        GoesEx(codes[code], each.date, each.cash_dividend, each.new_shares)
        for code in codes
        for each in listed.get(code, ())
        if inquiry.today <= each.date <= inquiry.today + _EX_DATE_AHEAD
    ]


async def _revenues(inquiry: Inquiry, exchange: Exchange, codes: Mapping[str, str]) -> list[News]:
    """Only while companies file it. After that it is no news."""
    month = month_before(inquiry.today.replace(day=1))
    if inquiry.today > revenue.filed_by(month):
        return []
    filed = await revenue.month_of(inquiry, exchange, month)
    if not filed and inquiry.today.day > _REVENUE_DUE:
        raise SourceError(f"{revenue.SOURCE} has no revenue of {month:%Y-%m}, though it is due")
    return [
        RevenueFiled(codes[code], month, filed[code][0], *revenue.changes([filed[code]])[:2])
        for code in codes
        if code in filed
    ]
