"""Live strategies that have just given a signal, with no research or paper run behind them."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from uuid import NAMESPACE_URL, uuid5

from kingclaw.platform.log.commands import change
from kingclaw.platform.log.projection import project
from kingclaw.teams.quant.portfolio.quotes import Quote, store_quotes
from kingclaw.teams.quant.portfolio.stream import STREAM
from kingclaw.teams.quant.portfolio.tickets.events import Signal, SignalRecorded, WentLive
from kingclaw.views.jobs import JOBS
from proto import cron

PRICE = Decimal(100)


async def signal_to_buy(log, symbol, *, seconds=3600):
    """It wants 2,000 shares at 100. `log` is the owner's, and a repeat adds nothing.

    The company issues the ticket when the ledger or a limit next changes.
    """
    now, name = datetime.now(UTC), f"s{symbol[:4]}"
    never = cron.Schedule("0 0 29 2 *")
    params = {"symbol": symbol, "strategy": name}
    spec = cron.Spec("quant_strategist", name, never, order="paper", params=params, inputs=(name,))
    signal = Signal(
        day=now.date() - timedelta(1),
        session=now.date(),
        expires_at=now + timedelta(seconds=seconds),
        open=PRICE,
        close=PRICE,
        reference=PRICE,
        position=1.0,
        limit=PRICE,
        stop=Decimal(95),
    )
    went = WentLive(name, symbol, "TWD", Decimal(200_300), name, now)
    await store_quotes(log, {symbol: Quote(symbol, PRICE, now, "test")})
    await _append_once(log, cron.job_stream(name), name, cron.JobAdded(name, spec, now))
    await project(log, JOBS)  # a strategy whose paper job is not listed is halted
    await _append_once(log, STREAM.stream, name, went, SignalRecorded(name, signal))


async def _append_once(log, stream, key, *bodies):
    first_id = uuid5(NAMESPACE_URL, f"{stream}/{key}")
    await change(log, stream, lambda _: bodies, first_id=first_id, actor="chairman")


async def pending_tickets(office, *symbols):
    """The approval of a ticket for each. One takes a fifth of his cash, and he may invest nine tenths."""
    await office.client.request("portfolio_limits", {"max_exposure": "0.9"})
    async with office.servers.connect("owner") as owner:
        for symbol in symbols:
            await signal_to_buy(owner.log, symbol)
    cash = {"kind": "balance", "id": "cash", "day": "2026-01-02", "amount": "1000000"}
    await office.client.request("portfolio_book", {"entries": [cash]})
    asked = [
        await office.until("approval.requested", lambda event, symbol=symbol: _is_for(event, symbol))
        for symbol in symbols
    ]
    return [event.body.approval for event in asked]


def _is_for(event, symbol):
    return event.body.packet.sections["ticket"]["symbol"] == symbol
