"""The Portfolio page. It shows what is stored, and asks no source."""

from typing import Any

from kingclaw.errors import BadInput
from kingclaw.sdk import ChairmanRequest, TeamRequest
from kingclaw.sdk.console import Done, Menu, Page, PageContext, View
from kingclaw.teams.quant.console.portfolio import showing
from kingclaw.teams.quant.portfolio import wording
from kingclaw.teams.quant.portfolio.live.requests import HALT, REPORT, Halt
from kingclaw.teams.quant.portfolio.live.rules import Report, find_ticket
from kingclaw.teams.quant.portfolio.report import position_lines, read_report, warnings
from kingclaw.teams.quant.portfolio.stream import read_portfolio
from kingclaw.teams.quant.portfolio.typed import read_number, read_shares
from proto.views import Approval
from proto.work import Packet

# It is his money, so it comes early enough for a phone's bar.
page = Page(__name__, "portfolio", Menu("portfolio_page.title", "/portfolio", "chart", 35), ["portfolio.css"])

LATEST, PAGE_SIZE, STRATEGIES_TO_A_PAGE = 5, 50, 10


@page.get("/portfolio")
async def show(context: PageContext) -> View:
    words, report = context.words, await read_report(context.log)
    portfolio, tickets = report.portfolio, [*report.portfolio.live.tickets.values()][::-1]
    closed = [each for each in tickets if not each.is_open]
    pending = await showing.pending_approvals(context.log) if len(closed) < len(tickets) else {}
    paper_jobs = await showing.paper_jobs(portfolio, context)
    return View(
        "portfolio.html",
        portfolio=portfolio,
        worth=report.worth,
        wording=wording,
        warnings=[*warnings(report, words)] if portfolio.in_force else [],
        holdings=[(each, [*position_lines(each, report, words)]) for each in report.worth.positions.values()],
        gauges=showing.gauges(report, words),
        live_strategies=showing.live_strategies(portfolio, words),
        on_paper=await showing.on_paper(paper_jobs[:LATEST], context),
        more_on_paper=len(paper_jobs) > LATEST,
        open_tickets=[showing.ticket(each, portfolio, pending, words) for each in tickets if each.is_open],
        tickets=[showing.ticket(each, portfolio, {}, words) for each in closed[:LATEST]],
        more_tickets=len(closed) > LATEST,
        entries=[wording.entry_lines(each, portfolio, words) for each in portfolio.entries[::-1][:LATEST]],
    )


@page.get("/portfolio/{what:entries|tickets|on_paper}")
async def history(context: PageContext) -> View:
    words, portfolio = context.words, await read_portfolio(context.log)
    what, typed = context.path["what"], context.query.get("page", "0")
    if not (typed.isdecimal() and len(typed) < 7):
        raise BadInput("the page must be a number")
    number, here = int(typed), context.request.path
    size = STRATEGIES_TO_A_PAGE if what == "on_paper" else PAGE_SIZE
    shown = slice(number * size, (number + 1) * size)
    paper_jobs = await showing.paper_jobs(portfolio, context) if what == "on_paper" else []
    entries = portfolio.entries[::-1] if what == "entries" else ()
    tickets = [*portfolio.live.tickets.values()][::-1] if what == "tickets" else []
    return View(
        "history.html",
        what=what,
        entries=[wording.entry_lines(each, portfolio, words) for each in entries[shown]],
        tickets=[showing.ticket(each, portfolio, {}, words) for each in tickets[shown]],
        on_paper=await showing.on_paper(paper_jobs[shown], context),
        newer=f"{here}?page={number - 1}" if number else "",
        older=f"{here}?page={number + 1}" if len(entries or tickets or paper_jobs) > shown.stop else "",
    )


@page.post("/portfolio/halt")
async def halt(context: PageContext) -> View:
    """What is still at his broker is his to cancel, so the answer stays until he closes it."""
    return View("answer.html", text=await _send(HALT, Halt(symbol=context.field("symbol")), context))


@page.post("/portfolio/tickets/{ticket}")
async def report_fill(context: PageContext) -> Done:
    words = context.words
    order = find_ticket(await read_portfolio(context.log), context.path["ticket"], words).order
    price, shares = context.field("price").strip(), context.field("shares").strip()
    request = Report(
        ticket=order.id,
        price=read_number(context, price, "price") if price else None,
        shares=read_shares(context, shares) if shares else None,
        final=bool(context.field("final")),
    )
    return Done(await _send(REPORT, request, context))


@page.part("packet")
async def after_release(context: PageContext, packet: Packet, approval: Approval) -> View | None:
    """An order ticket's packet says what has become of the order, and takes his report."""
    if not (content := packet.section("order_ticket")) or approval.status != "approved":
        return None
    portfolio = await read_portfolio(context.log)
    if (ticket := portfolio.live.tickets.get(content["id"])) is None:
        return None
    return View("ticket.html", ticket=showing.ticket(ticket, portfolio, {}, context.words))


async def _send(kind: ChairmanRequest[Any, Any], request: TeamRequest, context: PageContext) -> str:
    reply = await context.client.request(kind.name, request, kind.reply, key=context.key)
    assert kind.done is not None
    return await kind.done(reply, context.log, context.company)
