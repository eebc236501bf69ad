from contextlib import suppress
from datetime import date

import msgspec

from kingclaw.errors import BadInput
from kingclaw.sdk import Dossier, ToolContext, approval_jobs, list_flows, load_dossier, read_flow
from kingclaw.teams.quant.figures import price
from kingclaw.teams.quant.market.instruments import resolve
from kingclaw.teams.quant.market.watch import Finding, Thesis, check
from kingclaw.teams.quant.paper import ORDER
from kingclaw.teams.quant.prices import FlowPrices
from proto.views import Flow

BY_ORDER_ONLY = True
_RECENT_FLOWS = 60


class Checked(msgspec.Struct):
    needed: bool
    finding: Finding
    last: str
    summary: str  # empty if the chairman has nothing to be told


async def research_check(context: ToolContext) -> Checked:
    """Decide, with no model, whether this flow's symbol needs research again."""
    log, symbol = context.log, FlowPrices(context).instrument.symbol
    prices = await FlowPrices(context).prices()
    this = await load_dossier(log, context.flow.flow)
    recent = await list_flows(log, None, _RECENT_FLOWS, order=this.view.order, params={"symbol": symbol})
    peers = [flow for flow in recent if flow.is_peer_of(this.view) and flow.id != this.view.id]
    last = prices.bars[-1]

    days = await _days_researched(context, peers)
    theses = await _theses_in_force(context, this, peers, symbol)
    researched = max([*days, *(thesis.day for thesis in theses)], default=None)
    finding = check(prices, researched, next(iter(theses), None), news=symbol in _material(this))
    # One that began just before this one will do whatever is needed.
    if any(flow.status == "running" and flow.created_at < this.view.created_at for flow in peers):
        finding = "no_new_bar"

    told = any(flow.result and flow.result.content.get("last") == last.time for flow in peers)
    summary = ""
    if finding == "unchanged" and not told:
        summary = context.company.words(
            "cron.unchanged", symbol=symbol, day=last.time, close=price(last.close)
        )
    return Checked(finding not in ("no_new_bar", "unchanged"), finding, last.time, summary)


async def _days_researched(context: ToolContext, peers: list[Flow]) -> list[date]:
    worked = [flow for flow in peers if flow.usage.calls and not flow.failed]
    dossiers = [await load_dossier(context.log, flow.id) for flow in worked[:3]]
    return [date.fromisoformat(dossier.as_of[:10]) for dossier in dossiers if dossier.as_of]


async def _theses_in_force(
    context: ToolContext, this: Dossier, peers: list[Flow], symbol: str
) -> list[Thesis]:
    """Those that await approval, then those that are traded on paper."""
    log = context.log
    jobs = await approval_jobs(log, context.company)
    on_paper = [job.spec.params for job in jobs if job.spec.order == ORDER]
    live = [params["strategy"] for params in on_paper if params["symbol"] == symbol]
    live = [n for n in live if (f := await read_flow(log, n, even_if_damaged=True)) and not f.damage]
    pending = [flow.id for flow in peers if flow.pending]
    in_force = [await load_dossier(log, name) for name in [*pending, *live]]
    return [_thesis(each) for each in in_force if each.view.mode == this.view.mode]


def _thesis(dossier: Dossier) -> Thesis:
    stats, strategy = dossier.work_of("price_stats"), dossier.work_of("strategy")
    if stats is None or strategy is None:
        raise BadInput(f"flow {dossier.view.id} has no prices or no strategy to check against")
    day = date.fromisoformat(stats.content["last"][:10])
    return Thesis(day, stats.content["last_close"], strategy.content["invalidation_price"])


def _material(dossier: Dossier) -> set[str]:
    briefing, symbols = dossier.work_of("briefing"), set()
    for typed in briefing.content.get("material_for", ()) if briefing else ():
        for spelling in (typed, f"{typed}.TW", f"{typed}.TWO", f"{typed}-USD"):  # a model may write 2330
            with suppress(BadInput):
                symbols.add(resolve(spelling).symbol)
    return symbols
