"""Budgets in a conversation: reading what he typed, changing them, and saying that one is spent."""

import re
import unicodedata
from typing import NamedTuple

from kingclaw.channels.chat.actions import Action, ChatReply, Choice, Heard
from kingclaw.company.company import Company
from kingclaw.errors import BadInput
from kingclaw.operations import Operations
from kingclaw.platform.log.store import EventLog
from kingclaw.present import costs, outages
from kingclaw.views.budgets import holds
from kingclaw.views.outages import untold_waits, wait_ahead
from proto.budgets import TaskHeld

_AMOUNT = re.compile(
    r"(?P<before>[a-z]{2,3}\$?|\$|新?台幣|美金)? ?(?P<number>\d{1,3}(,\d{3})+(\.\d+)?|\d{1,15}(\.\d+)?) ?"
    r"(?P<scale>千萬|百萬|[萬億千]|[km]\b)? ?(?P<after>個? ?tokens?|[a-z]{3}|元|塊|新?台幣|美元|美金)?"
)
_SCALES = {"k": 1e3, "m": 1e6, "千": 1e3, "萬": 1e4, "百萬": 1e6, "千萬": 1e7, "億": 1e8}
_UNITS = {
    "tokens": r"個? ?tokens?",
    "USD": r"us\$|usd|美元|美金",
    "TWD": r"nt\$?|ntd|twd|新?台幣",
    "": r"\$|元|塊",
}


class Limit(NamedTuple):
    tokens: int | None = None
    usd: float | None = None


def read_limit(text: str, company: Company) -> Limit:
    """Money is in his currency unless he names another."""
    prices = company.prices
    if typed := _AMOUNT.fullmatch(unicodedata.normalize("NFKC", text).strip().lower()):
        number = float(typed["number"].replace(",", "")) * _SCALES.get(typed["scale"], 1)
        units = {
            next((unit for unit, pattern in _UNITS.items() if re.fullmatch(pattern, word)), word.upper())
            for word in filter(None, [typed["before"], typed["after"]])
        }
        match [*units - {""}] or [prices.currency]:
            case ["tokens"]:
                return Limit(tokens=round(number))
            case ["USD"]:
                return Limit(usd=number)
            case [currency] if currency in prices.rates:
                return Limit(usd=number / prices.rates[currency].per_usd)
    raise BadInput(f"write the limit like 500 (in {prices.currency}), US$15 or 20M tokens, not {text[:40]!r}")


async def change_budget(action: Action, heard: Heard, client: Operations, company: Company) -> ChatReply:
    if action.verb == "raise_budget":
        changes = await client.raise_budget(action.target or None, by=heard.by, key=heard.key)
    else:
        tokens, usd = read_limit(action.text, company)
        changes = await client.set_budget(action.target, tokens=tokens, usd=usd, by=heard.by, key=heard.key)
    return ChatReply("\n".join(costs.changed(change, company) for change in changes))


def held_reply(hold: TaskHeld, company: Company) -> ChatReply:
    choice = Choice(company.words("button.raise_budget"), Action("raise_budget", hold.budget))
    return ChatReply(f"{costs.held(hold, company)}\n{company.words('budget.how')}", (choice,))


async def why_silent(log: EventLog, conversation: str, company: Company) -> ChatReply | None:
    """Turns run one at a time, so a held one keeps him waiting for every later answer."""
    held = next((hold.held for hold in await holds(log) if hold.conversation == conversation), None)
    if held:
        return held_reply(held, company)
    problem = await wait_ahead(log, conversation)
    return ChatReply(outages.answer_waits(problem, company.words)) if problem else None


async def with_hold(text: str, log: EventLog, company: Company) -> ChatReply:
    """The text, and then the outage and the budget that have held work up for longest, if any has."""
    for problem in (await untold_waits(log))[:1]:
        text += f"\n\n{outages.work_waits(problem, company.words)}"
    for hold in await holds(log):
        reply = held_reply(hold.held, company)
        return reply._replace(text=f"{text}\n\n{reply.text}")
    return ChatReply(text)
