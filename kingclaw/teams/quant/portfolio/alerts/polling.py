"""Keeping quotes current: each source at its own pace, by one replica, and only while prices move."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from kingclaw.lib.web.slots import claim_slot
from kingclaw.sdk import TeamContext
from kingclaw.teams.quant.market.quote import RECENT, Quote, is_current, is_rate, is_within
from kingclaw.teams.quant.market.sessions import Session, last_opened
from kingclaw.teams.quant.portfolio.alerts.health import NO_QUOTE, PATIENCE, QUOTES_QUIET, Faults
from kingclaw.teams.quant.portfolio.quotes import ask_source, is_fresh, last_quotes
from kingclaw.teams.quant.sources import mis
from kingclaw.teams.quant.sources.prices import yahoo
from kingclaw.teams.quant.sources.prices.sources import Source
from kingclaw.teams.quant.sources.quotes import Answers, by_source, source_of

# Seconds between two rounds: of one batch, of a request for each symbol, and for an overdue close.
_BATCHED, _ONE_BY_ONE, _OVERDUE = 60, 300, 3600
_THIN = timedelta(minutes=30)  # Yahoo dates a share by its last trade


@dataclass
class Polling:
    """He is told of a symbol without a price only if it is among the `alerted`."""

    context: TeamContext
    faults: Faults
    symbols: Sequence[str]
    alerted: Collection[str]
    quotes: Mapping[str, Quote]

    @classmethod
    async def begin(
        cls, context: TeamContext, faults: Faults, symbols: Sequence[str], alerted: Collection[str]
    ) -> "Polling":
        quotes = await last_quotes(context.log, [*symbols, mis.PULSE]) if symbols else {}
        await faults.keep_only(QUOTES_QUIET, [source.name for source in by_source(symbols)])
        await faults.keep_only(NO_QUOTE, symbols)
        for symbol in alerted:
            if not source_of(symbol):
                await faults.note(NO_QUOTE, symbol, patience=timedelta(0))
        return cls(context, faults, symbols, alerted, quotes)

    async def poll(self, source: Source, symbols: Sequence[str]) -> bool:
        """Whether the source was asked."""
        due = [symbol for symbol in symbols if self._is_due(symbol)]
        if not (
            due and await self._claim(source.name, due, _BATCHED if source is mis.SOURCE else _ONE_BY_ONE)
        ):
            return False
        answers = await self._ask(source, due)
        fault = answers.failure or self._staleness(source, answers)
        is_shut = source is mis.SOURCE and await self._stand_in([s for s in due if s not in answers.unknown])
        if not fault:
            await self.faults.clear(QUOTES_QUIET, source.name)
            await self._note_unknown(answers)
        elif answers.failure or not is_shut:
            await self.faults.note(QUOTES_QUIET, source.name, fault)
        return True

    def _last_session(self, symbol: str) -> Session:
        pulse = self.quotes.get(mis.PULSE)
        return last_opened(symbol, self.context.now, pulse.holidays if pulse else ())

    def _is_open(self, symbol: str) -> bool:
        return not is_rate(symbol) and self._last_session(symbol).holds(self.context.now)

    def _is_due(self, symbol: str) -> bool:
        if self._is_open(symbol):
            return True
        quote, now = self.quotes.get(symbol), self.context.now
        if is_rate(symbol):
            return not is_fresh(quote, now)
        return not (quote and is_current(quote, now)) and (NO_QUOTE, symbol) not in self.faults.since

    async def _claim(self, work: str, symbols: Sequence[str], seconds: int) -> bool:
        """A symbol that is new does not wait for the next round."""
        now, shares = self.context.now, [symbol for symbol in symbols if not is_rate(symbol)]
        if not any(map(self._is_open, shares)):
            is_soon = any(now - self._last_session(symbol).closes < timedelta(hours=1) for symbol in shares)
            seconds = _ONE_BY_ONE if is_soon else _OVERDUE
        slot = f"{seconds} {now.timestamp() // seconds} {sorted(self.symbols)}"
        return await claim_slot(self.context.log.database, f"quotes {work}", slot)

    async def _ask(self, source: Source, symbols: Sequence[str]) -> Answers:
        answers = await ask_source(self.context, source, symbols, self.quotes)
        self.quotes = await last_quotes(self.context.log, [*self.symbols, mis.PULSE])
        return answers

    def _staleness(self, source: Source, answers: Answers) -> str:
        quotes, now = answers.quotes.values(), self.context.now
        age = RECENT if source is mis.SOURCE else _THIN
        if not quotes or any(is_within(quote, age, now) or is_current(quote, now) for quote in quotes):
            return ""
        newest = max(quote.at for quote in quotes).astimezone(UTC)
        return f"{source.name} has nothing newer than {newest:%Y-%m-%d %H:%M} UTC"

    async def _stand_in(self, symbols: Sequence[str]) -> bool:
        """Yahoo's delayed prices, for those that have fallen behind.

        True if it has no trade of this session either. Then a typhoon has shut the market, as no list says.
        """
        now = self.context.now
        behind = [symbol for symbol in symbols if not _is_timely(self.quotes.get(symbol), now)]
        if not behind:
            return False
        pulse, opened = self.quotes.get(mis.PULSE), self._last_session(mis.PULSE).opens
        if not await self._claim("stand-in", behind, _ONE_BY_ONE):
            has_opened = pulse is None or pulse.at >= opened
            return not has_opened and (QUOTES_QUIET, mis.SOURCE.name) not in self.faults.since
        if not (pulse := (await self._ask(yahoo.SOURCE, [mis.PULSE])).quotes.get(mis.PULSE)):
            return False
        if pulse.at >= opened:
            await self._ask(yahoo.SOURCE, [symbol for symbol in behind if symbol != mis.PULSE])
        return pulse.at < opened

    async def _note_unknown(self, answers: Answers) -> None:
        for symbol in answers.quotes:
            await self.faults.clear(NO_QUOTE, symbol)
        for symbol in answers.unknown:
            patience = PATIENCE if symbol in self.quotes else timedelta(0)
            await self.faults.note(
                NO_QUOTE, symbol, patience=patience if symbol in self.alerted else timedelta.max
            )


def _is_timely(quote: Quote | None, now: datetime) -> bool:
    return quote is not None and is_current(quote, now) and is_within(quote, PATIENCE, now)
