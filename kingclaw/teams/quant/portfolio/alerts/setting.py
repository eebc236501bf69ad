"""Setting an alert on a price."""

import re
import unicodedata
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kingclaw.lib.web.throttle import Throttle
from kingclaw.sdk import BadInput, Company, EventLog, Settings, Words
from kingclaw.teams.quant.market.instruments import resolve
from kingclaw.teams.quant.market.quote import Quote, is_current, is_rate
from kingclaw.teams.quant.portfolio.alerts.wording import named
from kingclaw.teams.quant.portfolio.quotes import last_quotes
from kingclaw.teams.quant.portfolio.typed import new_code
from kingclaw.teams.quant.portfolio.wording import number
from proto.cron import Alert

if TYPE_CHECKING:
    from kingclaw.teams.quant.sources.quotes import Answers


def clean(typed: str) -> str:
    """A bare Taiwanese code stays as it is, and the checks find its board."""
    if code := new_code(typed):
        return code
    instrument = resolve(typed)
    if instrument.market == "other" or is_rate(instrument.symbol):
        raise BadInput(f"no source quotes {instrument.symbol}; write a symbol like 2330.TW, AAPL or BTC-USD")
    return instrument.symbol


def title(alert: Alert, words: Words) -> str:
    side, level = ("below", alert.below) if alert.below else ("above", alert.above)
    assert level is not None
    return words(f"price_alert.{side}", symbol=alert.subject, level=number(level))


async def look(alert: Alert, log: EventLog, company: Company, settings: Settings) -> tuple[Alert, str]:
    """A Taiwanese code is looked for on both boards, since he names none and a model only guesses."""
    typed, words, now = (
        unicodedata.normalize("NFKC", alert.subject).strip().upper(),
        company.words,
        datetime.now(UTC),
    )
    code = re.fullmatch(r"(\d{4,6}[A-Z]?)(\.TWO?)?", typed)
    symbols = [f"{code[1]}.TW", f"{code[1]}.TWO"] if code else [clean(typed)]
    known = await last_quotes(log, symbols)
    answers = await _ask(symbols, known, log, settings, now)
    quotes = known | answers.quotes
    if quote := next((quotes[symbol] for symbol in symbols if symbol in quotes), None):
        return replace(alert, subject=quote.symbol), _standing(alert, quote, company, now)
    if not answers.failure:
        raise BadInput(words("price_alert.unknown", symbol=typed))
    return replace(alert, subject=clean(typed)), words("price_alert.no_price")


async def _ask(
    symbols: list[str], known: dict[str, Quote], log: EventLog, settings: Settings, now: datetime
) -> "Answers":
    from kingclaw.teams.quant.sources import quotes

    [source], throttle = quotes.by_source(symbols), Throttle(log.database)
    holidays = await quotes.holidays_for(symbols, known, throttle, settings, now)
    return await quotes.ask(quotes.wire_to(source, throttle, settings), symbols, known, holidays, now)


def _standing(alert: Alert, quote: Quote, company: Company, now: datetime) -> str:
    is_past = quote.price < alert.below if alert.below else quote.price > (alert.above or 0)
    shown = {"symbol": named(quote.symbol, quote.name), "price": number(quote.price)}
    line = company.words(
        f"price_alert.{'stands' if is_current(quote, now) else 'stood'}",
        time=company.moment(quote.at),
        **shown,
    )
    return f"{line}\n{company.words('price_alert.already')}" if is_past else line
