"""An example receiver of order tickets: the part that is the same for every broker.

    TICKET_HOOK_SECRET=... python examples/ticket_receiver.py

It listens on 127.0.0.1:8765 and places nothing. Put your broker's call in `place`, and call `report` when the
broker tells you of a fill.
"""

import base64
import hashlib
import hmac
import json
import os
import sqlite3
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import closing
from datetime import datetime
from typing import Any

from aiohttp import web

from kingclaw import Client

Ticket = dict[str, Any]
TOLERANCE_SECONDS = 300


def is_signed(headers: Mapping[str, str], body: bytes, secret: str) -> bool:
    """As Standard Webhooks has it. An old signature is refused, so that a recorded request is of no use."""
    name, stamp = headers.get("webhook-id", ""), headers.get("webhook-timestamp", "")
    if not stamp.isdecimal() or abs(time.time() - int(stamp)) > TOLERANCE_SECONDS:
        return False
    key = base64.b64decode(secret.removeprefix("whsec_"))
    digest = hmac.digest(key, f"{name}.{stamp}.".encode() + body, hashlib.sha256)
    given = headers.get("webhook-signature", "").encode().split()
    return any(hmac.compare_digest(b"v1," + base64.b64encode(digest), each) for each in given)


def is_new(ticket: Ticket, database: str) -> bool:
    """Committed before the order is placed, so that a crash can lose an order but never double it."""
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute(
            "CREATE TABLE IF NOT EXISTS seen (strategy, ticket, PRIMARY KEY (strategy, ticket))"
        )
        row = ticket["strategy"], ticket["id"]
        return connection.execute("INSERT OR IGNORE INTO seen VALUES (?, ?)", row).rowcount == 1


def receiver(secret: str, database: str, place: Callable[[Ticket], Awaitable[str]]) -> web.Application:
    """If `place` raises, the reply is 500, and the company calls the outcome unknown."""

    async def receive(request: web.Request) -> web.Response:
        body = await request.read()
        if not is_signed(request.headers, body, secret):
            return web.Response(status=401, text="bad signature")
        packet = json.loads(body)
        if packet["kind"] != "order_ticket":
            return web.Response(status=400, text="not an order ticket")
        ticket = packet["sections"]["ticket"]
        # 409 is the one refusal that does not say "surely not placed".
        if not is_new(ticket, database):
            return web.Response(status=409, text=f"{ticket['id']} was received before")
        if datetime.fromisoformat(ticket["expires_at"]).timestamp() <= time.time():
            return web.Response(status=410, text=f"{ticket['id']} has expired")
        return web.Response(text=await place(ticket))

    app = web.Application()
    app.router.add_post("/tickets", receive)
    return app


async def report(client: Client, ticket: str, execution: str, shares: str, price: str) -> dict[str, Any]:
    """Safe to repeat: the broker's id of an execution is booked once. `Client.connect()` gives a client."""
    fill = {"ticket": ticket, "id": execution, "shares": shares, "price": price}
    return await client.request("portfolio_fill", fill)


async def place(ticket: Ticket) -> str:
    """What it returns is shown to the chairman as his receipt.

    A ticket may come days before its `session`. Place it for that day alone, or keep it until then.
    """
    print(ticket["id"], ticket["side"], ticket["symbol"], ticket["shares"], "at", ticket["price"], flush=True)
    return "printed only: this example has no broker"


if __name__ == "__main__":
    web.run_app(
        receiver(os.environ["TICKET_HOOK_SECRET"], "tickets.sqlite", place), host="127.0.0.1", port=8765
    )
