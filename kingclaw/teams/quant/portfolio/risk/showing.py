"""His limits as they stand, for chat and the terminal alike."""

import re

from kingclaw.sdk import ChatContext, Company, EventLog, Message, read_profile
from kingclaw.teams.quant.portfolio.limits.wording import lines
from kingclaw.teams.quant.portfolio.risk import offer
from kingclaw.teams.quant.portfolio.risk.requests import already_broken
from kingclaw.teams.quant.portfolio.stream import read_portfolio


async def limits_text(log: EventLog, company: Company) -> str:
    words, portfolio = company.words, await read_portfolio(log)
    if portfolio.limits.are_set:
        found = await already_broken(portfolio, log, words)
        return "\n".join([words("limits.heading"), *lines(portfolio.limits, words), *found])
    text = (await read_profile(log, company)).saved.risk_limits.strip()
    return words("limits.only_words", text=text) if text else words("limits.none_set") + words("mark.stop")


async def in_chat(match: re.Match[str], context: ChatContext) -> Message:
    written = (await read_profile(context.log, context.company)).saved.risk_limits.strip()
    if written and not (await read_portfolio(context.log)).limits.are_set:
        return offer.message(written, context.company.words)
    text = await limits_text(context.log, context.company)
    return Message(f"{text}\n\n{context.company.words('limits.how')}")
