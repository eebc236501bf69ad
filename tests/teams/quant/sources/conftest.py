from datetime import date

import pytest

from kingclaw.lib.web import retry
from kingclaw.platform.backoff import Backoff
from kingclaw.platform.settings import Settings
from kingclaw.teams.quant.market.instruments import resolve
from kingclaw.teams.quant.market.prices import read_prices
from kingclaw.teams.quant.sources.prices import fetch_prices
from tests.support.inquiries import inquire, throttle  # noqa: F401
from tests.support.markets import FakeMarkets

DAY = date(2024, 6, 14)


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr(retry, "BACKOFF", Backoff(0, 0))


@pytest.fixture
async def markets():
    async with FakeMarkets().serving() as markets:
        yield markets


@pytest.fixture
def fetch(markets, throttle):  # noqa: F811
    def fetch(symbol, as_of=DAY, throttle=throttle, url=markets.url):
        return fetch_prices(resolve(symbol), as_of, throttle, Settings({"KINGCLAW_SOURCES_URL": url}))

    return fetch


def bars(csv):
    return read_prices(csv, "prices").bars


def on_yahoo(markets, change):
    markets.edit["yahoo"] = lambda body: change(body["chart"]["result"][0])
