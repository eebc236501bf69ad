from datetime import UTC, datetime
from functools import partial
from hashlib import sha256
from typing import Annotated, Any

import msgspec

from kingclaw.sdk import BadInput, ToolContext, closing, doc, in_conversation, load_dossier, propose
from kingclaw.teams.quant.portfolio.events import Entry, Fill, Opening, Stop
from kingclaw.teams.quant.portfolio.quotes import last_quotes
from kingclaw.teams.quant.portfolio.statements import confirmation
from kingclaw.teams.quant.portfolio.statements.directory import load_directory
from kingclaw.teams.quant.portfolio.statements.drafts import draft, known_symbols
from kingclaw.teams.quant.portfolio.statements.importing import draft_import
from kingclaw.teams.quant.portfolio.statements.last_prices import last_prices
from kingclaw.teams.quant.portfolio.statements.listings import fetch_listings
from kingclaw.teams.quant.portfolio.statements.quantities import names_a_unit
from kingclaw.teams.quant.portfolio.statements.questions import Answers
from kingclaw.teams.quant.portfolio.statements.request import CONFIRM, ConfirmEntries
from kingclaw.teams.quant.portfolio.statements.told import Hearing, Told, day_doubt, price_doubt
from kingclaw.teams.quant.portfolio.stream import read_portfolio
from kingclaw.teams.quant.portfolio.wording import describe
from proto.flow_events import FlowStarted


def offered(flow: FlowStarted) -> bool:
    """Only in answer to his own words, and not to a result, which may quote anyone's."""
    return in_conversation(flow) and flow.root is None


async def propose_entries(
    context: ToolContext,
    entries: Annotated[tuple[Told, ...], msgspec.Meta(max_length=confirmation.MOST_IN_FULL)] = (),
    file: Annotated[str, doc("An attached CSV or Excel file; never retype it.")] = "",
    answers: Annotated[Answers | None, doc("His, about `file`.")] = None,
) -> dict[str, Any]:
    """Propose ledger entries from his words, a picture or a PDF. Copy only what he gave; convert nothing."""
    if bool(entries) == bool(file):
        raise BadInput("give either `entries` or `file`")
    words, said = context.company.words, (await load_dossier(context.log, context.flow.flow)).view.said
    data = (await context.log.blobs([context.file(file).hash]))[0] if file else b""
    try:
        request = await (
            _of_file(context, file, data, answers, said) if file else _of_words(context, entries, said)
        )
    except BadInput as question:
        return closing(
            {"proposed": False}, str(question) if file else words("entries.not_booked", problem=question)
        )
    if not request.entries:
        lines = [words("entries.nothing_new"), *confirmation.remarks(request.remarks, words)]
        return closing({"proposed": False}, "\n".join(lines))
    text = file or "; ".join(describe(entry, words) for entry in request.entries)
    return closing(await propose(context, CONFIRM.subject, msgspec.structs.replace(request, text=text)))


async def _of_file(
    context: ToolContext, name: str, data: bytes, answers: Answers | None, said: str
) -> ConfirmEntries:
    answers = answers or Answers()
    if not names_a_unit(said):  # then it is the model's guess
        answers = msgspec.structs.replace(answers, unit=None)
    given = context.log, partial(fetch_listings, context.log, context.settings), context.company
    return (await draft_import(name, data, answers, *given, in_chat=True)).request


async def _of_words(context: ToolContext, told: tuple[Told, ...], said: str) -> ConfirmEntries:
    words, today, ledger = context.company.words, context.company.today, await read_portfolio(context.log)
    known = known_symbols(ledger)
    wanted = [*(each.security for each in told), *((symbol,) for symbol in known)]
    directory = await load_directory(
        partial(fetch_listings, context.log, context.settings), words, known, wanted
    )
    hearing, entries = Hearing(said, directory, ledger, today, words), list[Entry]()
    for place, each in enumerate(told):
        # A call that is repeated in a turn makes the same ids, and so the same proposal.
        digest = sha256(msgspec.json.encode([context.flow.flow, place, each])).hexdigest()[:24]
        entries += hearing.entries(each, f"chat:{digest}")
    request = draft(entries, hearing.remarks, directory, ledger, today, words)
    priced = [each for each in request.entries if isinstance(each, Fill | Opening | Stop)]
    prices = await last_prices(context, {each.symbol for each in priced}, directory)
    holidays = {day for quote in (await last_quotes(context.log, known)).values() for day in quote.holidays}
    far = (price_doubt(each, prices.get(each.symbol), today, words) for each in priced)
    doubts = filter(None, [*far, *(day_doubt(each, datetime.now(UTC), holidays, words) for each in priced)])
    return msgspec.structs.replace(request, remarks=tuple(dict.fromkeys([*doubts, *request.remarks])))
