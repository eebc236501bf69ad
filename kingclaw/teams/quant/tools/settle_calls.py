import asyncio
from collections.abc import Iterable
from typing import Any

from kingclaw.errors import BadInput, KingClawError, Unavailable
from kingclaw.sdk import ToolContext, list_flows
from kingclaw.teams.quant.market.benchmarks import benchmark_of
from kingclaw.teams.quant.market.instruments import resolve
from kingclaw.teams.quant.market.series import Series
from kingclaw.teams.quant.score.calls import Call, Settlement
from kingclaw.teams.quant.score.ledger import SETTLED, open_calls, settlements
from kingclaw.teams.quant.score.settle import against, settle
from kingclaw.teams.quant.stored_prices import fetch_series
from proto.deliverables import NOTHING
from proto.task_events import FactRecorded

BY_ORDER_ONLY = True
_AT_ONCE = 4
_FETCHING_SHARE = 0.85  # of the tool's time, so that a slow source cannot lose what the others settled


async def settle_calls(context: ToolContext) -> dict[str, Any]:
    """Settle each open call that the latest prices decide. It calls no model, and a job posts nothing."""
    quiet = {NOTHING: True} if context.flow.unattended else {}
    if context.flow.mode != "live" or await _is_under_way(context):
        return {"settled": 0, **quiet}
    done = await settlements(context.log)
    calls = await open_calls(context.log, done)
    symbols = [versions[0].symbol for versions in calls]
    benchmarks = filter(None, (benchmark_of(resolve(symbol)) for symbol in symbols))
    prices, unpriced = await _prices(context, dict.fromkeys([*benchmarks, *symbols]))
    new = await asyncio.to_thread(_settle, calls, prices, [*done.values()])
    for each in new:
        context.record(FactRecorded(SETTLED, each.call.key, each.stored()))
    return {"settled": len(new), "open": len(calls) - len(new), "unpriced": unpriced, **quiet}


async def _is_under_way(context: ToolContext) -> bool:
    """Whether a run that began before this one will do the work."""
    running = await list_flows(context.log, ["running"], None, order=context.flow.plan.order)
    live = [flow for flow in running if flow.mode == "live"]
    return bool(live) and min(live, key=lambda flow: (flow.created_at, flow.id)).id != context.flow.flow


def _settle(calls: list[list[Call]], prices: dict[str, Series], done: list[Settlement]) -> list[Settlement]:
    new: list[Settlement] = []
    for versions in calls:
        instrument = resolve(versions[0].symbol)
        benchmark = benchmark_of(instrument)
        if instrument.symbol not in prices or (benchmark and benchmark not in prices):
            continue
        settled = settle(versions, instrument, prices[instrument.symbol], [*done, *new])
        if settled and benchmark:
            settled = against(settled, benchmark, prices[benchmark])
        new += [settled] if settled else []
    return new


async def _prices(context: ToolContext, symbols: Iterable[str]) -> tuple[dict[str, Series], dict[str, str]]:
    """Those that could be had, and why each of the others could not."""
    found, failed, turns = {}, {}, asyncio.Semaphore(_AT_ONCE)
    deadline = asyncio.get_running_loop().time() + context.company.limits.tool_seconds * _FETCHING_SHARE

    async def fetch(symbol: str) -> None:
        try:
            async with asyncio.timeout_at(deadline), turns:
                found[symbol] = await _series(context, symbol)
        except Unavailable:
            raise
        except (KingClawError, TimeoutError) as error:
            failed[symbol] = str(error) or "its source did not answer in time"

    await asyncio.gather(*map(fetch, symbols))
    return found, failed


async def _series(context: ToolContext, symbol: str) -> Series:
    instrument = resolve(symbol)
    series = await fetch_series(instrument, context.log, context.settings)
    if series.basis in ("none", "unknown") and instrument.market != "crypto" and not instrument.is_index:
        raise BadInput(f"no source listed the dividends of {symbol}, and one could pass for a fall")
    return series
