"""The risk limits in his profile are only words. He is offered, once, to have them kept as numbers."""

from collections.abc import Sequence

from msgspec.structs import replace

from kingclaw.sdk import Button, Company, EventLog, Message, TeamContext, Words, read_profile
from kingclaw.teams.quant.portfolio.limits import NAMES, LimitsOffered, LimitsSet
from kingclaw.teams.quant.portfolio.limits.numbers import suggested_by
from kingclaw.teams.quant.portfolio.limits.wording import lines
from kingclaw.teams.quant.portfolio.risk.requests import SET_LIMITS, SetLimits
from kingclaw.teams.quant.portfolio.stream import STREAM, read_portfolio
from proto.events import Event


def _is_due(events: Sequence[Event], text: str) -> bool:
    return not any(isinstance(event.body, LimitsSet) or event.body == LimitsOffered(text) for event in events)


async def offer(event: Event | None, context: TeamContext) -> None:
    if text := (await read_profile(context.log, context.company)).saved.risk_limits.strip():
        await context.change(STREAM, lambda events: [LimitsOffered(text)] if _is_due(events, text) else [])


async def tell(event: Event, log: EventLog, company: Company) -> Message | None:
    if not isinstance(event.body, LimitsOffered) or (await read_portfolio(log)).limits.are_set:
        return None
    return message(event.body.text, company.words)


def message(written: str, words: Words) -> Message:
    read = suggested_by(written)
    title, opening = words("limits.offer_title"), words("limits.only_words", text=written)
    if not read.are_set:
        return Message(f"{opening}\n\n{words('limits.how')}", title=title)
    text = [opening, "", words("limits.read_as"), *lines(read, words), "", words("limits.or_say")]
    request = replace(SetLimits(), **{name: getattr(read, name) or None for name in NAMES})
    button = Button(words("limits.use_these"), SET_LIMITS.subject, request, confirm=True)
    return Message("\n".join(text), [button], title=title)
