"""The request that books what he was shown. Only his press, or his own command, sends it."""

from collections.abc import Mapping

from msgspec.structs import replace

from kingclaw.sdk import BadInput, ChairmanRequest, Company, EventLog, TeamContext, TeamRequest
from kingclaw.teams.quant.portfolio.events import Entry, Fill, Opening
from kingclaw.teams.quant.portfolio.quotes import last_quotes
from kingclaw.teams.quant.portfolio.requests import BOOK, Booked, BookEntries
from kingclaw.teams.quant.portfolio.state import Portfolio
from kingclaw.teams.quant.portfolio.statements import confirmation
from kingclaw.teams.quant.portfolio.statements.listings import READ_LISTINGS
from kingclaw.teams.quant.portfolio.statements.matching import is_imported
from kingclaw.teams.quant.portfolio.stream import read_portfolio


class ConfirmEntries(TeamRequest, frozen=True, kw_only=True):
    """`names` are the exchanges' and `remarks` are code's. The ledger then had `seen` entries."""

    entries: tuple[Entry, ...]
    seen: int
    names: Mapping[str, str] = {}
    remarks: tuple[str, ...] = ()
    file: str = ""
    text: str = ""  # what the CEO's history keeps of it


def is_overtaken(request: ConfirmEntries, portfolio: Portfolio) -> bool:
    """Whether a trade that was booked since may be one of its own, from the other source."""
    ids = {entry.id for entry in request.entries}
    symbols = {entry.symbol for entry in request.entries if isinstance(entry, Fill | Opening)}
    since = (entry for entry in portfolio.entries[request.seen :] if entry.id not in ids)
    rivals = [entry for entry in since if isinstance(entry, Fill | Opening) and entry.symbol in symbols]
    if ids <= portfolio.numbers.keys():  # a repeat, which books nothing
        return False
    return bool(rivals) if request.file else any(map(is_imported, rivals))


async def _handle(request: ConfirmEntries, context: TeamContext) -> Booked:
    """Its warnings are those that he has not been shown."""
    if is_overtaken(request, await read_portfolio(context.log)):
        raise BadInput(context.company.words("entries.overtaken"))
    reply = await BOOK.handle(BookEntries(entries=request.entries), context)
    return replace(reply, warnings=tuple(each for each in reply.warnings if each not in request.remarks))


async def _ask(request: ConfirmEntries, log: EventLog, company: Company) -> str:
    words = company.words
    question = words("entries.ask_file", name=request.file) if request.file else words("entries.ask")
    ledger = await read_portfolio(log)
    listing = confirmation.listing(request.entries, request.names, ledger, words)
    listing += confirmation.cash_after(request.entries, ledger, words)
    return "\n".join([question, *listing, *confirmation.remarks(request.remarks, words)])


async def _done(reply: Booked, log: EventLog, company: Company) -> str:
    ledger = await read_portfolio(log)
    names = {symbol: quote.name for symbol, quote in (await last_quotes(log, ledger.holdings)).items()}
    outcome = confirmation.outcome(reply.booked, names, ledger, company.words)
    return "\n".join([*outcome, *confirmation.remarks(reply.warnings, company.words)])


CONFIRM = ChairmanRequest("portfolio_confirm", ConfirmEntries, Booked, _handle, _ask, _done)
EXTENSIONS = (CONFIRM, READ_LISTINGS)
