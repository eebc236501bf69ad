"""The chart in a packet, its data, and the table that says the same."""

from datetime import UTC, datetime
from typing import Any

import msgspec
from aiohttp import web

from kingclaw.errors import BadInput, NotFound
from kingclaw.lib.parts import Table
from kingclaw.sdk import Words
from kingclaw.sdk.console import Page, PageContext, View
from kingclaw.teams.quant.market.curve import Curve
from kingclaw.teams.quant.market.trades import TradeRecord
from kingclaw.teams.quant.trade_figures import trade_table

page = Page(
    __name__, "backtest", assets=["vendor/uPlot.min.css", "chart.css", "vendor/uPlot.iife.min.js", "chart.js"]
)

MOST_MARKED, PAGE_OF_TRADES = 1000, 50
_DRAWN = ("backtest", "holdout_score")
_CURVE = "/backtest/{hash:[0-9a-f]{64}}"


@page.part("picture")
async def chart(context: PageContext, kind: str, stored: str) -> View | None:
    if kind not in _DRAWN or not await context.log.readable_blobs([stored]):
        return None
    return View("chart.html", curve=await _curve(context, stored), stored=stored, most=MOST_MARKED)


@page.get(_CURVE)
async def data(context: PageContext) -> web.Response:
    curve = await _curve(context, context.path["hash"])
    response = web.Response(
        body=msgspec.json.encode(plotted(curve, context.words)), content_type="application/json"
    )
    response.enable_compression()
    return response


@page.get(_CURVE + "/trades")
async def trades(context: PageContext) -> View:
    """Newest first. Each has its number among them all."""
    curve, typed = await _curve(context, context.path["hash"]), context.query.get("page", "0")
    if not (typed.isdecimal() and len(typed) < 7):
        raise BadInput("the page must be a number")
    number, numbered = int(typed), [*enumerate(curve.trade_list, 1)][::-1]
    shown = dict(numbered[number * PAGE_OF_TRADES :][:PAGE_OF_TRADES])
    table, here = _table([*shown.values()], context.words), context.request.path
    return View(
        "trades.html",
        header=table.header,
        rows=[(n, _is_held_out(shown[n], curve), row) for n, row in zip(shown, table.rows, strict=True)],
        first_marked=len(numbered) - MOST_MARKED + 1,
        newer=f"{here}?page={number - 1}" if number else "",
        older=f"{here}?page={number + 1}" if len(numbered) > (number + 1) * PAGE_OF_TRADES else "",
        live=False,
    )


def plotted(curve: Curve, words: Words) -> dict[str, Any]:
    """Times are in seconds, as the market's own clock read them."""
    marked = curve.trade_list[-MOST_MARKED:]
    table, first = _table(marked, words), len(curve.trade_list) - len(marked) + 1
    sides = curve.strategy, curve.equal_exposure or curve.buy_and_hold
    gains = ([round(value - 1, 5) for value in side] for side in sides)
    return {
        "equity": [[*map(_seconds, curve.times)], *gains],
        "price": [[*map(_seconds, curve.closes)], [*curve.closes.values()]] if curve.closes else None,
        "heldOut": curve.held_out_from and _seconds(curve.held_out_from.isoformat()),
        "header": table.header,
        "trades": [
            {
                "number": number,
                "from": _seconds(trade.entry_time),
                "to": _seconds(trade.exit_time or _last_time(trade, curve)),
                "open": trade.exit_time is None,
                "short": trade.side == "short",
                "won": trade.equity_return > 0,
                "cells": cells,
            }
            for number, (trade, cells) in enumerate(zip(marked, table.rows, strict=True), first)
        ],
    }


async def _curve(context: PageContext, stored: str) -> Curve:
    await context.log.require_blobs([stored])
    [content] = await context.log.blobs([stored])
    try:
        return msgspec.json.decode(content, type=Curve)
    except (msgspec.DecodeError, UnicodeError):
        raise NotFound("that file is no backtest's curve") from None


def _table(trades: list[TradeRecord], words: Words) -> Table:
    return trade_table(msgspec.to_builtins(trades), words)


def _is_held_out(trade: TradeRecord, curve: Curve) -> bool:
    return bool(curve.held_out_from and trade.entry_time >= curve.held_out_from.isoformat())


def _last_time(trade: TradeRecord, curve: Curve) -> str:
    """Of its own account. A trade that is open where the held-out part begins does not go on in it."""
    if curve.held_out_from is None or _is_held_out(trade, curve):
        return curve.times[-1]
    return max(time for time in curve.times if time < curve.held_out_from.isoformat())


def _seconds(time: str) -> int:
    return int(datetime.fromisoformat(time).replace(tzinfo=UTC).timestamp())
