"""What code answers in chat about the ledger, with no model."""

import re

from kingclaw.sdk import Button, ChatCommand, ChatContext, Message
from kingclaw.teams.quant.portfolio.entries import new_id
from kingclaw.teams.quant.portfolio.events import Reversal
from kingclaw.teams.quant.portfolio.ledger import book
from kingclaw.teams.quant.portfolio.report import as_text, entries_text, read_report
from kingclaw.teams.quant.portfolio.requests import BOOK, REFRESH, BookEntries, Refresh
from kingclaw.teams.quant.portfolio.stream import read_portfolio
from kingclaw.teams.quant.portfolio.wording import entry_lines

_LATEST = 15


async def _holdings(_: re.Match[str], context: ChatContext) -> Message:
    if (report := await read_report(context.log)).lacks_quotes:
        await context.send(REFRESH, Refresh())
        report = await read_report(context.log)
    return Message(as_text(report, context.company.words))


async def _entries(match: re.Match[str], context: ChatContext) -> Message:
    words, portfolio = context.company.words, await read_portfolio(context.log)
    entries = portfolio.entries_of(match["symbol"] or "")
    earlier = [words("holdings.earlier", count=len(entries) - _LATEST)] if len(entries) > _LATEST else []
    hint = ["", words("holdings.to_reverse", number=portfolio.numbers[entries[-1].id])] if entries else []
    return Message("\n".join([*earlier, entries_text(portfolio, entries[-_LATEST:], words), *hint]))


async def _reverse(match: re.Match[str], context: ChatContext) -> Message:
    words, today = context.company.words, context.company.today
    portfolio, number = await read_portfolio(context.log), int(match["number"])
    booking = book(portfolio, [Reversal(id=new_id(), day=today, of=f"#{number}")], today, words)
    lines = [words("holdings.reverse_this"), *entry_lines(portfolio.entries[number - 1], portfolio, words)]
    button = Button(words("holdings.reverse"), BOOK.subject, BookEntries(entries=booking.entries))
    return Message("\n".join([*lines, *(f"⚠️ {each}" for each in booking.warnings)]), [button])


COMMANDS = (
    ChatCommand(
        "holdings", r"(?:我的|查|看)?(?:持股|庫存|投資組合)|(?:my )?(?:portfolio|holdings)", _holdings
    ),
    ChatCommand(
        "entries",
        r"(?:帳本|交易[紀記]錄|ledger|entries) ?(?P<symbol>[0-9]{4}[\w.]*|(?-i:[A-Z.-]{1,10}))?",
        _entries,
    ),
    ChatCommand("reverse_entry", r"(?:沖銷 ?[#＃]?|(?:undo|reverse) ?#)(?P<number>[0-9]{1,7})", _reverse),
)
