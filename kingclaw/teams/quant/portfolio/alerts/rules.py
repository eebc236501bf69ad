"""Which alerts are due, given the quotes and what he has been told. No I/O."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple

from msgspec.structs import asdict, replace

from kingclaw.teams.quant.market.quote import RECENT, Quote
from kingclaw.teams.quant.market.sessions import market_of
from kingclaw.teams.quant.portfolio.alerts.events import (
    Announced,
    Crossing,
    GoesEx,
    LevelPassed,
    LimitsBroken,
    LimitsRegained,
    News,
    NewsFound,
    Side,
    StopHit,
    WentEx,
)
from kingclaw.teams.quant.portfolio.check import broken
from kingclaw.teams.quant.portfolio.events import PAID_WITHIN
from kingclaw.teams.quant.portfolio.holdings import Accounts
from kingclaw.teams.quant.portfolio.limits import Breach
from kingclaw.teams.quant.portfolio.state import Portfolio
from kingclaw.teams.quant.portfolio.unbooked import dividends_for, shares_before
from proto.events import Body

Told = Sequence[Body | None]
_REGAINED_AT = Decimal("0.95")  # of a limit, or a price that hovers at it would call him all day


class Level(NamedTuple):
    """Only trades after `since` count. `key` is an alert's job, or the entry that set a stop on `shares`."""

    key: str
    symbol: str
    side: Side
    price: Decimal
    since: datetime
    shares: Decimal | None = None


def stops(portfolio: Portfolio, booked_at: Mapping[str, datetime]) -> list[Level]:
    """A stop that is booked again at the same price is the same stop."""
    if not any(held.stop for held in portfolio.holdings.values()):
        return []
    accounts, set_by = Accounts(), dict[str, tuple[Decimal | None, str]]()
    for entry in portfolio.in_force:
        accounts.apply(entry)
        if symbol := getattr(entry, "symbol", None):
            stop = accounts.holdings[symbol].stop if symbol in accounts.holdings else None
            if symbol not in set_by or set_by[symbol][0] != stop:
                set_by[symbol] = stop, entry.id
    levels = []
    for symbol, held in portfolio.holdings.items():
        if held.stop:
            entry_id = set_by[symbol][1]
            side: Side = "below" if held.shares > 0 else "above"
            levels.append(Level(entry_id, symbol, side, held.stop, booked_at[entry_id], held.shares))
    return levels


def bounded(level: Level, now: datetime) -> Level:
    """One that a wrong clock dated ahead would be deaf until then."""
    return level._replace(since=now - RECENT) if level.since > now + RECENT else level


def crossing(level: Level, quote: Quote) -> Crossing | None:
    """A stop need only be touched. The day's low or high shows what happened between two looks."""
    has_traded = quote.low is not None or market_of(quote.symbol) != "taiwan"
    if quote.at < level.since or not has_traded:
        return None
    is_below = level.side == "below"
    extreme, after = (quote.low, quote.low_after) if is_below else (quote.high, quote.high_after)
    seen = [quote.price, *([extreme] if extreme and after and after >= level.since else [])]
    reached = min(seen) if is_below else max(seen)
    beyond = level.price - reached if is_below else reached - level.price
    if beyond < 0 or (beyond == 0 and level.shares is None):
        return None
    return Crossing(quote.symbol, quote.name, level.side, level.price, reached, quote.price, quote.at)


def untold(levels: Iterable[Level], told: Told) -> list[Level]:
    jobs = {body.job for body in told if isinstance(body, LevelPassed)}
    entries = {body.entry for body in told if isinstance(body, StopHit)}
    return [level for level in levels if level.key not in (jobs if level.shares is None else entries)]


def on_quotes(levels: Iterable[Level], quotes: Mapping[str, Quote], told: Told) -> list[Body]:
    return [
        LevelPassed(level.key, found) if level.shares is None else StopHit(level.key, level.shares, found)
        for level in untold(levels, told)
        if level.symbol in quotes and (found := crossing(level, quotes[level.symbol]))
    ]


def on_limits(portfolio: Portfolio, quotes: Mapping[str, Quote], now: datetime, told: Told) -> list[Body]:
    standing: dict[tuple[object, ...], Breach] = {}
    for body in told:
        if isinstance(body, LimitsBroken):
            standing |= {_breach_key(each): each for each in body.breaches}
        elif isinstance(body, LimitsRegained):
            standing = {key: each for key, each in standing.items() if each not in body.breaches}
    breaches = broken(portfolio, quotes, now) if portfolio.limits.are_set else []
    new = tuple(each for each in breaches if _breach_key(each) not in standing)
    near = _nearly_broken(portfolio, quotes, now) if standing else set()
    regained = tuple(each for key, each in standing.items() if key not in near)
    return [*([LimitsRegained(regained)] if regained else []), *([LimitsBroken(new)] if new else [])]


def _nearly_broken(
    portfolio: Portfolio, quotes: Mapping[str, Quote], now: datetime
) -> set[tuple[object, ...]]:
    numbers = {name: each for name, each in asdict(portfolio.limits).items() if isinstance(each, Decimal)}
    tighter = replace(portfolio.limits, **{name: each * _REGAINED_AT for name, each in numbers.items()})
    breaches = broken(replace(portfolio, limits=tighter), quotes, now)
    return {_breach_key(replace(each, limit=numbers.get(each.rule))) for each in breaches}


def _breach_key(breach: Breach) -> tuple[object, ...]:
    return breach.rule, breach.symbol, breach.limit


def on_news(found: Iterable[News], told: Told) -> list[Body]:
    known = {_news_key(each) for body in told if isinstance(body, NewsFound) for each in body.news}
    new = {key: each for each in found if (key := _news_key(each)) not in known}
    return [NewsFound(tuple(new.values()))] if new else []


def on_ex_dates(portfolio: Portfolio, found: Iterable[News], today: date, told: Told) -> list[Body]:
    """A list may drop an ex-date on its day, so those of which he was told count too."""
    heard = [*(each for body in told if isinstance(body, NewsFound) for each in body.news), *found]
    due = {_news_key(each): each for each in heard if isinstance(each, GoesEx)}
    offered = {_news_key(body.news) for body in told if isinstance(body, WentEx)}
    return [
        WentEx(each, shares)
        for key, each in due.items()
        if key not in offered and each.day <= today <= each.day + PAID_WITHIN
        if each.new_shares or not dividends_for(portfolio, each.symbol, each.day)
        if (shares := shares_before(portfolio, each.symbol, each.day))
    ]


def _news_key(news: News) -> tuple[object, ...]:
    return type(news), news.symbol, news.day, news.title if isinstance(news, Announced) else ""
