"""From a broker's file to what would be booked. The command and the CEO's tool share it."""

import asyncio
from datetime import date
from typing import NamedTuple

from msgspec.structs import replace

from kingclaw.errors import BadInput
from kingclaw.sdk import Company, EventLog, Words, printable
from kingclaw.teams.quant.portfolio.events import Fill
from kingclaw.teams.quant.portfolio.state import Portfolio
from kingclaw.teams.quant.portfolio.statements.conversion import Conversion
from kingclaw.teams.quant.portfolio.statements.directory import Directory, FetchListings, load_directory
from kingclaw.teams.quant.portfolio.statements.drafts import draft, known_symbols
from kingclaw.teams.quant.portfolio.statements.matching import Matched, match, with_ids
from kingclaw.teams.quant.portfolio.statements.questions import Answers, Question
from kingclaw.teams.quant.portfolio.statements.reader import Statement, read_statement
from kingclaw.teams.quant.portfolio.statements.request import ConfirmEntries
from kingclaw.teams.quant.portfolio.stream import read_portfolio
from kingclaw.teams.quant.portfolio.wording import shares_text

MOST_NEW = 2000  # one request carries them, in at most a megabyte


class Import(NamedTuple):
    request: ConfirmEntries
    known: int  # rows that the ledger has already


async def draft_import(
    name: str,
    data: bytes,
    answers: Answers,
    log: EventLog,
    fetch: FetchListings,
    company: Company,
    *,
    in_chat: bool = False,
) -> Import:
    """BadInput names the file, and what he must put right or answer."""
    words, name = company.words, " ".join(printable(name).split())[:60]
    try:
        statement = await asyncio.to_thread(read_statement, data, words)
        portfolio = await read_portfolio(log)
        wanted = [line.security for line in statement.lines]
        directory = await load_directory(fetch, words, known_symbols(portfolio), wanted)
        given = name, statement, answers, directory, portfolio, company.today, words
        return await asyncio.to_thread(plan_import, *given)
    except BadInput as error:
        how = words(f"statement_option.{error.option}") if isinstance(error, Question) and not in_chat else ""
        raise BadInput(words("statement.refused", name=name, problem=f"{error}{how}")) from None


def plan_import(
    name: str,
    statement: Statement,
    answers: Answers,
    directory: Directory,
    portfolio: Portfolio,
    today: date,
    words: Words,
) -> Import:
    conversion = Conversion(statement, answers, directory, today, words)
    rows = with_ids([replace(entry, note=name) for entry in conversion.entries()])
    gives_costs = any(
        {"fees", "net", "payable", "receivable"} & line.values.numbers.keys() for line in statement.lines
    )
    matched = match(rows, portfolio, gives_costs)
    if len(matched.entries) > MOST_NEW:
        raise BadInput(words("statement.too_long", count=len(matched.entries), most=MOST_NEW))
    remarks = [*_remarks(matched, portfolio, words), *conversion.remarks]
    request = draft(matched.entries, remarks, directory, portfolio, today, words)
    return Import(replace(request, file=name), matched.known)


def _remarks(matched: Matched, portfolio: Portfolio, words: Words) -> list[str]:
    counts = {
        "known": matched.known,
        "corrects": len({each.replaces for each in matched.entries if isinstance(each, Fill)} - {""}),
        "reversed_before": matched.reversed_before,
        "in_opening": matched.in_opening,
        "on_opening_day": matched.on_opening_day,
    }
    remarks = [words(f"statement.{key}", count=count) for key, count in counts.items() if count]
    for each in matched.other_size:
        listed, booked = (
            shares_text(each.symbol, n, words) for n in (each.shares, portfolio.shares(each.symbol))
        )
        remarks.append(words("statement.other_size", symbol=each.symbol, listed=listed, booked=booked))
    return remarks
