"""The checks, which the CEO service runs. They are no flow, so no pause, budget or model can hold them up."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from zoneinfo import ZoneInfo

from kingclaw.sdk import EventLog, TeamContext, open_alerts
from kingclaw.teams.quant.market.calendars import CALENDARS
from kingclaw.teams.quant.portfolio import stream as ledger
from kingclaw.teams.quant.portfolio.alerts import rules
from kingclaw.teams.quant.portfolio.alerts.events import KIND, STREAM, News
from kingclaw.teams.quant.portfolio.alerts.health import NO_QUOTE, Faults
from kingclaw.teams.quant.portfolio.alerts.news import look_for_news
from kingclaw.teams.quant.portfolio.alerts.polling import Polling
from kingclaw.teams.quant.portfolio.events import EntryBooked
from kingclaw.teams.quant.portfolio.quotes import last_quotes
from kingclaw.teams.quant.portfolio.typed import new_code
from kingclaw.teams.quant.portfolio.unbooked import jumps
from kingclaw.teams.quant.portfolio.valuation import quoted_symbols
from kingclaw.teams.quant.sources.mis import PULSE
from kingclaw.teams.quant.sources.quotes import by_source
from proto.events import Body


async def check_prices(context: TeamContext) -> None:
    events = await ledger.STREAM.read(context.log)
    portfolio = ledger.portfolio_of(events)
    booked_at = {event.body.entry.id: event.at for event in events if isinstance(event.body, EntryBooked)}
    levels = [*rules.stops(portfolio, booked_at), *await _his_levels(context.log)]
    levels = rules.untold(levels, await _told(context.log)) if levels else []
    levels, sought = await _on_boards(context.log, [rules.bounded(level, context.now) for level in levels])
    either = {symbol for boards in sought for symbol in boards}
    alerted = {level.symbol for level in levels} - either
    own = [*quoted_symbols(portfolio), *(order.symbol for order in portfolio.open_orders())]
    symbols = sorted({*own, *alerted, *either, *([PULSE] if portfolio.holdings else [])})
    polling, was_asked = await Polling.begin(context, await Faults.read(context), symbols, alerted), False
    # Taiwan's one request comes first, and is acted on before a slower source is asked.
    for source, batch in by_source(symbols).items():
        was_asked |= await polling.poll(source, batch)
        if any(
            rules.crossing(each, polling.quotes[each.symbol])
            for each in levels
            if each.symbol in polling.quotes
        ):
            await _tell(context, source.name, partial(rules.on_quotes, levels, polling.quotes))
    for boards in sought:
        if all((NO_QUOTE, symbol) in polling.faults.since for symbol in boards):
            await polling.faults.note(NO_QUOTE, boards[0], patience=timedelta(0))
    if was_asked and portfolio.entries:
        if found := [*jumps(portfolio, polling.quotes)]:
            await _tell(context, "jumps", partial(rules.on_news, found))
        await _tell(context, "limits", partial(rules.on_limits, portfolio, polling.quotes, context.now))


async def check_news(context: TeamContext) -> None:
    async def tell(found: list[News]) -> None:
        await _tell(context, "news", partial(rules.on_news, found))
        today = context.now.astimezone(ZoneInfo(CALENDARS["taiwan"].timezone)).date()
        await _tell(context, "ex-dates", partial(rules.on_ex_dates, portfolio, found, today))

    portfolio = await ledger.read_portfolio(context.log)
    await look_for_news(context, await Faults.read(context), [*portfolio.holdings], tell)


async def _his_levels(log: EventLog) -> list[rules.Level]:
    return [
        rules.Level(job.id, alert.subject, "below" if alert.below else "above", price, job.since)
        for job in await open_alerts(log, KIND)
        if (alert := job.spec.alert) and (price := alert.below or alert.above)
    ]


async def _on_boards(log: EventLog, levels: list[rules.Level]) -> tuple[list[rules.Level], list[list[str]]]:
    """A bare code is watched on both boards until one has quoted it. Those still sought come second."""
    boards = {code: [f"{code}.TW", f"{code}.TWO"] for level in levels if (code := new_code(level.symbol))}
    quotes = await last_quotes(log, [each for both in boards.values() for each in both]) if boards else {}
    for code, both in boards.items():
        if quoted := [symbol for symbol in both if symbol in quotes]:
            boards[code] = [max(quoted, key=lambda symbol: quotes[symbol].at)]
    placed = [
        each._replace(symbol=name) for each in levels for name in boards.get(each.symbol, [each.symbol])
    ]
    return placed, [both for both in boards.values() if len(both) > 1]


async def _told(log: EventLog) -> rules.Told:
    return [event.body for event in await STREAM.read(log)]


async def _tell(context: TeamContext, key: str, decide: Callable[[rules.Told], list[Body]]) -> None:
    await context.change(STREAM, lambda events: decide([event.body for event in events]), key=key)
