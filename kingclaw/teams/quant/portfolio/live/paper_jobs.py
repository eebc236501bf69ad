"""The strategies on paper, which are those that can go live."""

import unicodedata
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from kingclaw.sdk import BadInput, Company, EventLog, Words, approval_jobs, read_flow
from kingclaw.teams.quant import paper
from kingclaw.teams.quant.market.instruments import resolve
from kingclaw.teams.quant.portfolio.entries import checked_number
from kingclaw.teams.quant.portfolio.limits import Limits, strategy
from kingclaw.teams.quant.portfolio.rates import CURRENCIES
from kingclaw.teams.quant.portfolio.state import Portfolio
from kingclaw.teams.quant.portfolio.stream import read_portfolio
from kingclaw.teams.quant.portfolio.tickets.events import WentLive
from proto.views import Flow
from proto.work import Packet


class OnPaper(NamedTuple):
    flow: Flow  # the one that he approved
    since: str

    @property
    def symbol(self) -> str:
        return self.flow.params["symbol"]

    @property
    def currency(self) -> str:
        return resolve(self.symbol).currency

    @property
    def packet(self) -> Packet:
        assert self.flow.packet is not None
        return self.flow.packet

    @property
    def largest(self) -> Decimal:
        """Its largest position in sample, as a share of the sum. All of it, if that was not measured."""
        sizes = (self.packet.section("backtest") or {}).get("figures", {}).get("sizes")
        return Decimal(str((sizes and max(sizes["largest_long"], sizes["largest_short"])) or 1))

    def is_barred(self, limits: Limits, words: Words) -> bool:
        """It broke a limit when he approved it, with a connector or without, and it still does."""
        score = self.packet.section("holdout_score") or {}
        broke = score.get("held_out_breaches") or self.flow.approvals[-1].action == "refused"
        return bool(broke and strategy.with_held_out(limits, self.packet, words))

    def going_live(self, capital: Decimal, portfolio: Portfolio, now: datetime, words: Words) -> WentLive:
        others = (s.id for s in portfolio.live.running if s.symbol == self.symbol and s.id != self.flow.id)
        return WentLive(
            strategy=self.flow.id,
            symbol=self.symbol,
            currency=self.currency,
            capital=checked_number(capital, "amount", words),
            title=paper.describe(self.flow, words),
            at=now,
            replaces=next(others, None),
            paper_since=self.since,
        )


async def paper_jobs(log: EventLog, company: Company) -> list[dict[str, str]]:
    """The parameters of each. Only an approval gives a job its strategy's flow to draw on."""
    jobs = (job.spec for job in await approval_jobs(log, company) if job.spec.order == paper.ORDER)
    return [spec.params for spec in jobs if spec.inputs == (spec.params.get("strategy"),)]


async def find_on_paper(log: EventLog, company: Company, typed: str) -> OnPaper:
    """By its flow, or the latest for a symbol. Refuses one that cannot go live."""
    words, name = company.words, unicodedata.normalize("NFKC", typed).strip().upper()
    found = []
    for params in await paper_jobs(log, company):
        names = params["strategy"].upper(), params["symbol"], params["symbol"].partition(".")[0]
        if name in names and (flow := await read_flow(log, params["strategy"])):
            found.append(OnPaper(flow, params["since"]))
    if not found:
        raise BadInput(words("live.not_on_paper", name=typed[:40]))
    chosen = max(found, key=lambda each: (each.flow.mode == "live", each.since, each.flow.created_at))
    if chosen.flow.mode != "live":
        raise BadInput(words("live.from_trial"))
    if chosen.is_barred((await read_portfolio(log)).limits, words):
        raise BadInput(words("live.was_refused"))  # without the cause, since a model may read this
    instrument = resolve(chosen.symbol)
    if instrument.is_index or instrument.market == "other" or instrument.currency not in CURRENCIES:
        raise BadInput(words("live.not_tradable", symbol=chosen.symbol))
    return chosen
