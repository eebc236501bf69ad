import pytest

from kingclaw.platform.log import advisory_lock
from tests.support.receiver import SECRET, Receiver


@pytest.fixture
async def hook(environ, monkeypatch):
    environ["HOOK_SECRET"] = SECRET
    monkeypatch.setattr(advisory_lock, "CHECK_SECONDS", 0.05)
    async with Receiver().serving() as receiver:
        yield receiver


@pytest.fixture
async def wired(hook, idle_office):
    """A running company with a webhook for every kind of approval."""
    idle_office.configure(hook.connectors())
    await idle_office.start()
    return idle_office
