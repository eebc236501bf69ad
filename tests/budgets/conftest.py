import pytest

from kingclaw.cli.command_scope import read_company
from kingclaw.platform.settings import Settings
from tests.channels.chat.conftest import chairman  # noqa: F401
from tests.support.spending import PRICE


@pytest.fixture
def company(idle_office):
    """Starts a company whose model has a price, with these lines under [budgets]."""

    async def start(budgets="", *services, more="", **limits):
        idle_office.write("prices.toml", PRICE)
        idle_office.configure(f"{more}\n[budgets]\n{budgets}", **limits)
        await idle_office.start(*services)
        return idle_office

    return start


@pytest.fixture
def company_files(tmp_path):
    return read_company(Settings({"KINGCLAW_HOME": str(tmp_path)}))
