"""`portfolio import`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from kingclaw.lib.dates import parse_day
from kingclaw.lib.files import read_file
from kingclaw.lib.tables import MAX_FILE_BYTES
from kingclaw.sdk import BadInput, CommandTerminal, Words
from kingclaw.teams.quant.portfolio.report import as_json, read_report
from kingclaw.teams.quant.portfolio.requests import Booked
from kingclaw.teams.quant.portfolio.statements import confirmation
from kingclaw.teams.quant.portfolio.statements.importing import draft_import
from kingclaw.teams.quant.portfolio.statements.listings import READ_LISTINGS, ReadListings
from kingclaw.teams.quant.portfolio.statements.questions import Answers
from kingclaw.teams.quant.portfolio.statements.request import CONFIRM
from kingclaw.teams.quant.portfolio.statements.spelling import plain, split_unit


async def import_statement(
    terminal: CommandTerminal,
    file: Annotated[Path, typer.Argument(help="A broker's list of trades or of holdings: CSV or Excel.")],
    unit: Annotated[
        str | None, typer.Option(help="shares or lots, for quantities that could be either.")
    ] = None,
    date: Annotated[str | None, typer.Option(help="The day of a list that names none.")] = None,
    code: Annotated[
        list[str] | None, typer.Option(metavar="NAME=SYMBOL", help="What a name in the file stands for.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show it, and book nothing.")] = False,
) -> None:
    """Book a broker's statement. What the ledger already has is not booked again."""
    words, answers = terminal.words, _answers(unit, date, code or [], terminal.words)
    data = read_file(file, MAX_FILE_BYTES)
    async with terminal.connect() as company:
        fetch = partial(company.send, READ_LISTINGS, ReadListings())
        request, known = await draft_import(file.name, data, answers, company.log, fetch, terminal.company)
        is_sent = request.entries and not dry_run
        reply = await company.send(CONFIRM, request) if is_sent else Booked((), (), ())
        report = await read_report(company.log)
    ledger, remarks = report.portfolio, [*request.remarks, *reply.warnings]
    lines = confirmation.listing(request.entries, request.names, ledger, words)
    lines += confirmation.remarks(remarks, words)
    outcome = confirmation.outcome(reply.booked, request.names, ledger, words)
    lines += [words("entries.dry_run")] if dry_run else outcome
    terminal.line("\n".join(lines))
    shown = as_json(report, words)
    counts = {"new": len(request.entries), "booked": len(reply.booked), "known": known}
    terminal.value(shown | counts | {"warnings": [*dict.fromkeys([*remarks, *shown["warnings"]])]})


def _answers(unit: str | None, day: str | None, codes: list[str], words: Words) -> Answers:
    named = split_unit(f"1{unit}")[1] if unit else None
    if unit and not named:
        raise BadInput(words("statement.bad_unit", unit=unit[:20]))
    pairs = [plain(each).rpartition("=")[::2] for each in codes]
    if not all(name and symbol for name, symbol in pairs):
        raise BadInput(words("statement.bad_code"))
    return Answers(named, parse_day(day, "") if day else None, tuple(codes))
