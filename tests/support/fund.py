"""The team of docs/developer/streams.md, with some code that can be made to fail."""

import sys

import pytest

from kingclaw.company.teams import discover
from proto.events import BODIES
from tests.support.packages import files_shown, lay_out

INIT = "support_team/__init__.py"
MORE = """
from decimal import Decimal
from support_team import fund

failing, flows = set(), []

def fail_if(name):
    if name in failing:
        raise RuntimeError(f"{name} is out of order")

async def charge(event, context):
    fail_if("charge")
    if (await sdk.read_flow(context.log, event.flow)).order == "spawn":
        await context.change(fund.FUND, lambda _: [fund.Paid(Decimal(1), event.flow)])
        flows.append(await context.start("reply", key=f"after:{event.flow}", params={"complaint": "Late."}))

async def watch(event, context):
    fail_if("watch")

async def drop(request, context):
    fail_if("drop")
    return fund.Balance(Decimal(await context.withdraw(request.note, "No longer.")))

async def tell(event, log, company):
    fail_if("tell")

async def under_work(flow, log, company):
    return [fund.TOP_UP._replace(confirm=True)]

async def stop(match, context):
    return sdk.Message(f"剩 {(await context.send(fund.PAY, fund.Pay(amount=-Decimal(match[1])))).amount}")

team.extensions += (
    *fund.EXTENSIONS,
    sdk.Reaction("charge", ["flow.ended"], charge),
    sdk.Reaction("watch", [], watch, every=0.05),
    sdk.ChairmanRequest("fund_drop", fund.Pay, fund.Balance, drop),
    sdk.TeamNotice("other", [fund.Paid.TYPE], tell),
    sdk.PostButtons("spawn", under_work),
    sdk.ChatCommand("fund_stop", r"停止基金 ?(\\d+)|停止|批准.*", stop),
)
"""


def forget():
    for name in [name for name in sys.modules if name.startswith("support_team")]:
        del sys.modules[name]
    BODIES.pop("team.fund.paid", None)
    discover.cache_clear()


@pytest.fixture(autouse=True)
def team(tmp_path, monkeypatch):
    """Its module, installed in this process."""
    files = files_shown("developer/tutorial.md") | files_shown("developer/streams.md")
    more = {INIT: files[INIT] + MORE, "support_team/roles/ceo.toml": 'tools = ["propose_payment"]'}
    lay_out(tmp_path / "site", files | more)
    monkeypatch.syspath_prepend(tmp_path / "site")
    forget()
    assert not discover().broken
    yield sys.modules["support_team"]
    forget()


async def amounts(office):
    return [int(body.amount) for body in await office.bodies("team.fund.paid")]
