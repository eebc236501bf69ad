"""The one request that changes his limits."""

from datetime import UTC, datetime
from decimal import Decimal

import msgspec
from msgspec.structs import replace

from kingclaw.sdk import BadInput, ChairmanRequest, Company, EventLog, TeamContext, Words
from kingclaw.teams.quant.portfolio.check import broken
from kingclaw.teams.quant.portfolio.limits import FRACTIONS, NAMES, Limits, LimitsSet
from kingclaw.teams.quant.portfolio.limits.numbers import checked, read_fraction
from kingclaw.teams.quant.portfolio.limits.wording import describe, lines
from kingclaw.teams.quant.portfolio.quotes import last_quotes
from kingclaw.teams.quant.portfolio.risk import packets
from kingclaw.teams.quant.portfolio.state import Portfolio
from kingclaw.teams.quant.portfolio.stream import STREAM, portfolio_of, read_portfolio
from kingclaw.teams.quant.portfolio.valuation import quoted_symbols
from proto.events import Event
from proto.team_requests import TeamRequest


class SetLimits(TeamRequest, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A limit that is None keeps its value. `clear` names those to take away."""

    max_position: Decimal | None = None
    risk_per_trade: Decimal | None = None
    max_exposure: Decimal | None = None
    max_drawdown: Decimal | None = None
    no_shorts: bool | None = None
    clear: tuple[str, ...] = ()


class LimitsNow(msgspec.Struct):
    limits: Limits
    withdrawn: list[str]  # the titles of the waiting packets that broke them


def from_text(typed: dict[str, str | None], no_shorts: bool | None, words: Words) -> SetLimits | None:
    """None if nothing was given."""
    read = {name: read_fraction(text, name, words) for name, text in typed.items() if text is not None}
    if not read and no_shorts is None:
        return None
    clear = tuple(name for name, fraction in read.items() if fraction is None)
    return replace(SetLimits(no_shorts=no_shorts, clear=clear), **read)


def applied(limits: Limits, request: SetLimits, words: Words) -> Limits:
    changes = {name: given for name in NAMES if (given := getattr(request, name)) is not None}
    for name in changes.keys() & {*FRACTIONS}:
        checked(changes[name], name, words)
    for name in request.clear:
        if name not in NAMES or name in changes:
            raise BadInput(words("limits.cannot_clear", names=", ".join(NAMES)))
    return replace(limits, **changes, **{name: getattr(Limits(), name) for name in request.clear})


async def already_broken(portfolio: Portfolio, log: EventLog, words: Words) -> list[str]:
    quotes = await last_quotes(log, quoted_symbols(portfolio))
    breaches = broken(portfolio, quotes, datetime.now(UTC))
    found = [f"⚠️ {describe(each, words)}" for each in breaches]
    return [*found, words("limits.may_reduce")] if found else []


async def _set(request: SetLimits, context: TeamContext) -> LimitsNow:
    def decide(events: list[Event]) -> list[LimitsSet]:
        before = portfolio_of(events).limits
        after = applied(before, request, context.company.words)
        return [] if after == before else [LimitsSet(after)]

    await context.change(STREAM, decide)
    withdrawn = await packets.withdraw_in_breach(context)
    return LimitsNow((await read_portfolio(context.log)).limits, withdrawn)


async def _ask(request: SetLimits, log: EventLog, company: Company) -> str:
    words, portfolio = company.words, await read_portfolio(log)
    after = applied(portfolio.limits, request, words)
    waiting = await packets.in_breach(after, log, company)
    return "\n".join(
        [
            words("limits.ask"),
            *lines(after, words, before=portfolio.limits),
            *await already_broken(replace(portfolio, limits=after), log, words),
            *(words("limits.will_withdraw", title=flow.title) for flow, _ in waiting),
        ]
    )


async def done(reply: LimitsNow, log: EventLog, company: Company) -> str:
    words = company.words
    withdrawn = (words("limits.withdrew", title=title) for title in reply.withdrawn)
    return "\n".join([words("limits.done"), *lines(reply.limits, words), *withdrawn])


SET_LIMITS = ChairmanRequest("portfolio_limits", SetLimits, LimitsNow, _set, _ask, done)
