"""Replies that cost a known amount, and ways to look at the accounts."""

import asyncio
import json

from aiohttp import web

from kingclaw.views.budgets import holds
from tests.support.model import Reply, ScriptedModel, usual

# Output alone costs money, at a dollar for 10,000 tokens. So a call reserves US$0.80, for its 8,000.
PRICE = "[models]\nscripted = { input = 0, output = 100, as_of = 2026-01-01 }"


def costing(usd, reply=usual, **usage):
    def respond(request):
        made = reply
        while not isinstance(made, Reply):
            made = made(request)
        body = ScriptedModel()._body("chat", made)
        counts = {"prompt_tokens": 100, "completion_tokens": round(usd * 10_000), **usage}
        return web.Response(text=json.dumps(body | {"usage": counts}), content_type="application/json")

    return respond


async def until_held(office, count):
    async with asyncio.timeout(60), office.bus.wakes(["task.held"]) as woken:
        while len(waiting := await holds(office.log)) < count:
            await woken.wait()
            woken.clear()
    return [hold.held for hold in waiting]


async def reserved(office):
    """Open reservations, and the tokens that the accounts have set aside."""
    [row] = await office.log.database.query(
        "SELECT (SELECT count(*) FROM reservations), sum(abs(reserved_tokens)) FROM accounts"
    )
    return row
