"""Alerts as he reads them."""

from decimal import ROUND_DOWN, Decimal

from kingclaw.sdk import Button, Company, EventLog, Message, Words
from kingclaw.teams.quant.portfolio import unbooked
from kingclaw.teams.quant.portfolio.alerts.events import (
    Announced,
    Crossing,
    LevelPassed,
    LimitsBroken,
    News,
    NewsFound,
    RevenueFiled,
    StopHit,
    WentEx,
)
from kingclaw.teams.quant.portfolio.events import BASE, EX_DATE, Dividend
from kingclaw.teams.quant.portfolio.limits.wording import describe
from kingclaw.teams.quant.portfolio.requests import BOOK, BookEntries
from kingclaw.teams.quant.portfolio.wording import money, number, percent, price_text, shares_text
from proto.events import Event


async def tell(event: Event, _: EventLog, company: Company) -> Message | None:
    """Only a price that he has named passes quiet hours."""
    words = company.words
    match event.body:
        case LevelPassed(crossing=found):
            head = words(f"price_alert.passed_{found.side}", symbol=_name(found), level=number(found.level))
            return Message(f"{head}\n{_where(found, company)}", urgent=True, timed=True)
        case StopHit(crossing=found, shares=shares):
            head = words("price_alert.stop", symbol=_name(found), level=price_text(found.level))
            side = "long" if shares > 0 else "short"
            held = words(f"price_alert.stop_{side}", shares=shares_text(found.symbol, shares, words))
            return Message(f"{head}\n{_where(found, company)}\n{held}", urgent=True, timed=True)
        case LimitsBroken(breaches=breaches):
            lines = (describe(each, words) for each in breaches)
            return Message(
                "\n".join([words("price_alert.limits"), *lines, words("price_alert.limits_then")]),
                urgent=True,
            )
        case NewsFound(news=news):
            lines = (_news_line(each, words) for each in sorted(news, key=lambda each: each.symbol))
            return Message("\n".join([words("holding_news.title"), *lines]), urgent=True)
        case WentEx() as went:
            return _offer(went, words)
    return None


def _offer(went: WentEx, words: Words) -> Message:
    """The exchange's list gives the cash for a share, but not how many new shares there are."""
    news, buttons = went.news, []
    lines = [_news_line(news, words), words("holding_news.unbooked")]
    if amount := (Decimal(str(news.cash or 0)) * abs(went.shares)).to_integral_value(ROUND_DOWN):
        entry_id = f"{EX_DATE}{news.symbol}:{news.day}"
        entry = Dividend(id=entry_id, day=news.day, symbol=news.symbol, amount=amount, currency=BASE)
        shares = shares_text(news.symbol, went.shares, words)
        lines.append(words("holding_news.due", shares=shares, amount=money(amount)))
        buttons.append(Button(words("holding_news.book"), BOOK.subject, BookEntries(entries=(entry,))))
    if news.new_shares or not buttons:
        lines.append(words("holding_news.tell", day=news.day))
    return Message("\n".join(lines), buttons, urgent=True)


def named(symbol: str, name: str) -> str:
    return f"{name} {symbol}".strip()


def _name(found: Crossing) -> str:
    return named(found.symbol, found.name)


def _where(found: Crossing, company: Company) -> str:
    key = "now" if found.reached == found.price else f"was_{found.side}"
    shown = {"price": number(found.price), "reached": number(found.reached), "time": company.moment(found.at)}
    return company.words(f"price_alert.{key}", **shown)


def _news_line(news: News, words: Words) -> str:
    symbol, day = news.symbol, f"{news.day:%m/%d}"
    if isinstance(news, unbooked.Jump):
        return unbooked.describe(news, words)
    if isinstance(news, Announced):
        return words("holding_news.announced", symbol=symbol, day=day, title=news.title)
    if isinstance(news, RevenueFiled):
        amount = number(news.thousands / Decimal(words("holding_news.thousands_in_unit")), 2)
        parts = [words("holding_news.revenue", symbol=symbol, month=news.day.month, amount=amount)]
        for key, change in (("on_month", news.on_month), ("on_year", news.on_year)):
            if change is not None:
                parts.append(words(f"holding_news.{key}", change=percent(Decimal(str(change)), signed=True)))
        return words("holding_news.comma").join(parts)
    kind = "rights" if news.cash == 0 else "both" if news.new_shares else "dividend"
    parts = [words(f"holding_news.ex_{kind}", symbol=symbol, day=day)]
    if news.cash:
        parts.append(words("holding_news.cash", amount=number(Decimal(str(news.cash)), 4)))
    return words("holding_news.comma").join(parts)
