"""From research to a stop-out, against arithmetic that shares nothing with the product."""

import csv
import os
from datetime import date
from fractions import Fraction
from math import floor
from pathlib import Path

import pytest

from tests.support.trading import SYMBOL, Trading, steady_rows

pytestmark = pytest.mark.slow

FILE = Path(__file__).parents[6] / "shared" / "data" / "market" / "tw" / "2330.csv"
CASH, MOST = 3_000_000, 1_200_000
# It buys a ten-day high, and trails a stop 3% under its best close.
CODE = """
closes = []
best = [0]

def on_bar(bar):
    closes.append(bar["close"])
    if bar["position"]:
        best[0] = max(best[0], bar["close"])
    elif len(closes) > 10 and bar["close"] > max(closes[-11:-1]):
        best[0] = bar["close"]
    else:
        return 0
    return {"position": 0.4, "stop": best[0] * 0.97}
"""


class Broker:
    """It fills at the open, and keeps its own books. Of the first order, only the whole lots fill."""

    def __init__(self):
        self.cash, self.shares, self.cost, self.fills = Fraction(CASH), 0, Fraction(0), []

    def work(self, ticket, row):
        price, limit = Fraction(str(row["Open"])), Fraction(ticket["price"])
        buys = ticket["side"] == "buy"
        if price > limit if buys else price < limit:
            return None
        shares = int(ticket["shares"]) if self.fills else ticket["lots"] * 1000
        fee = max(floor(shares * price * Fraction(1425, 10**6)), 20 if shares >= 1000 else 1)
        if buys:
            self.cash -= shares * price + fee
            self.cost += shares * price + fee
        else:
            self.cash += shares * price - fee - floor(shares * price * Fraction(3, 1000))
            self.cost -= self.cost * shares / self.shares
        self.shares += shares if buys else -shares
        self.fills.append((row["Date"], ticket["side"], shares, float(price), ticket["cause"]))
        return {"shares": shares, "price": str(row["Open"])}


async def trade(office, model, sources, monkeypatch, rows, first, dividends=()):
    """The broker, once the ledger has agreed with it after every close."""
    trading, broker, client = (
        Trading(office, model, sources, monkeypatch, rows, first),
        Broker(),
        office.client,
    )
    await client.request(
        "portfolio_limits", {"max_position": "0.5", "risk_per_trade": "0.03", "no_shorts": True}
    )
    await trading.go_live(CODE, CASH, CASH)
    calls = len(model.requests)
    for row in (row for row in rows if row["Date"] > first):
        day, state = row["Date"], await trading.portfolio()
        trading.set_time(day, "08:40")
        if day in dividends and broker.shares:
            broker.cash += (amount := floor(broker.shares * Fraction(dividends[day])))
            entry = {"kind": "dividend", "id": day, "day": day, "symbol": SYMBOL, "amount": amount}
            await client.request("portfolio_book", {"entries": [entry]})
        for name in (name for name, each in state.live.tickets.items() if each.status == "pending"):
            flow = await office.approve(await trading.flow_of(name))
            ticket = flow.packet.sections["ticket"]
            assert (flow.approvals[0].action, ticket["session"]) == ("handed_over", day)
            trading.set_time(day, "13:35")
            report = {"ticket": name, "final": True, **(broker.work(ticket, row) or {})}
            changes = [(await client.request("portfolio_fill", report))["changed"] for _ in range(2)]
            assert changes == [True, False]
        await trading.close(day)
        state = await trading.portfolio()
        holding = state.holdings.get(SYMBOL)
        assert (Fraction(state.cash["TWD"]), state.shares(SYMBOL)) == (broker.cash, broker.shares), day
        assert not holding or (holding.stop and abs(Fraction(holding.cost) - broker.cost) < Fraction(1, 100))
    assert len(model.requests) == calls
    tickets = state.live.tickets.values()
    assert any(0 < each.filled < each.order.shares for each in tickets)
    assert any(each.order.cause == "stop" and each.status == "filled" for each in tickets)
    assert all(each.order.shares * each.order.price <= MOST for each in tickets if not each.order.reduces)
    return broker


async def test_a_week_from_research_to_a_stop_out(office, model, sources, monkeypatch):
    rows = steady_rows(date(2024, 3, 4), [620, 630, 640, 600, 595])
    broker = await trade(office, model, sources, monkeypatch, rows, "2024-03-04")
    assert [fill[1:] for fill in broker.fills] == [
        ("buy", 1000, 620, "signal"),
        ("buy", 866, 630, "catch_up"),
        ("sell", 1866, 600, "stop"),
    ]


@pytest.mark.skipif(
    not (FILE.exists() and os.environ.get("KINGCLAW_TEST_QUARTER")),
    reason="needs the public data, and KINGCLAW_TEST_QUARTER=1 since it is slow",
)
async def test_a_quarter_on_real_bars(office, model, sources, monkeypatch, kingclaw):
    with FILE.open() as file:
        rows = [row for row in csv.DictReader(file) if "2021" < row["Date"] <= "2023-08-15" and row["Close"]]
    # The file lists no dividends, so the strategy sees none. This one is only booked.
    broker = await trade(office, model, sources, monkeypatch, rows, "2023-05-15", {"2023-06-15": "2.75"})
    shown = await kingclaw.json("portfolio", "show", "--offline")
    assert (shown["cash"], sum(each["shares"] for each in shown["holdings"])) == (broker.cash, broker.shares)
    [strategy] = (await kingclaw.json("portfolio", "tickets"))["strategies"]
    assert strategy["profit"] + 5453 == broker.cash - CASH and len(broker.fills) == 7
