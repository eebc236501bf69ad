"""An approved strategy goes live on paper, as a job that runs after each close."""

from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from kingclaw.sdk import Company, Words
from kingclaw.teams.quant.market.instruments import resolve
from kingclaw.teams.quant.market.lookalikes import is_lookalike, refusal
from proto import cron
from proto.views import Approval, Flow
from proto.work import Packet

ORDER = "paper"
_AFTER_CLOSE = timedelta(minutes=75)
_CATCH_UP_MINUTES = 23 * 60


def job(flow: Flow, approval: Approval, company: Company, now: datetime) -> cron.Spec | None:
    if not approval.on_paper:
        return None
    symbol = flow.params["symbol"]
    # Released: such a name was taken for a US share. Its job's first run is refused, which tells him why.
    instrument = resolve(f"{symbol}.US" if is_lookalike(symbol) else symbol)
    # Today's open may be past, and no fill can be dated before his decision.
    since = now.astimezone(ZoneInfo(instrument.timezone)).date() + timedelta(1)
    closes = datetime.combine(date(2000, 1, 1), instrument.closes_at) + _AFTER_CLOSE
    at = time(0, 15) if instrument.closes_at == time.max else closes.time()
    order = company.orders.get(ORDER)  # none while the team is switched off
    return cron.Spec(
        agent=(order and order.steps[0].role) or "quant_strategist",
        task=company.words("cron.paper", symbol=symbol),
        schedule=cron.Schedule(
            f"{at.minute} {at.hour} * * {'*' if instrument.weekends else '1-5'}", tz=instrument.timezone
        ),
        params={"symbol": symbol, "strategy": flow.id, "since": since.isoformat()},
        catch_up=_CATCH_UP_MINUTES,
    )


def describe(flow: Flow, words: Words) -> str:
    """A strategy has no name, so the start of its summary serves as one."""
    strategy = flow.packet and flow.packet.section("strategy")
    return str(strategy["summary"]) if strategy else flow.title


def consequence(packet: Packet, words: Words) -> list[str]:
    if not packet.goes_on_paper:
        return []
    if is_lookalike(symbol := packet.params["symbol"]):
        return [words("cron.failed", title=words("cron.paper", symbol=symbol), reason=refusal(symbol))]
    return [words("action.will_paper")]


def outcome(approval: Approval, words: Words) -> list[str]:
    return [words("action.on_paper")] if approval.on_paper else []
