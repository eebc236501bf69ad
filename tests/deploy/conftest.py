"""The deployment's checks take minutes: KINGCLAW_TEST_DEPLOY=1 ./run test tests/deploy -s"""

import os

import pytest

from tests.deploy.checkout import Checkout
from tests.support.discord import FakeDiscord

collect_ignore_glob = [] if os.environ.get("KINGCLAW_TEST_DEPLOY") else ["test_*.py"]


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path / "deploy")


@pytest.fixture
async def fake():
    async with FakeDiscord().serving() as fake:
        yield fake


@pytest.fixture
def configured(checkout, model, sources, fake):
    """Filled in as the manual says, with stand-ins for the model, the web and Discord."""
    settings = {"KINGCLAW_MODEL": "scripted", "KINGCLAW_EMBEDDING_MODEL": "none"}
    checkout.set("company/settings.env", OPENAI_BASE_URL=model.url, KINGCLAW_SOURCES_URL=sources.url, **settings)
    checkout.set("secrets/agents.env", OPENAI_API_KEY="sk-only-for-agents")
    checkout.set("secrets/discord.env", **fake.environ)
    # Twenty processes that start at once on two cores can starve a lease of the usual length.
    company = "[limits]\nlease_seconds = 60\n[prices.scripted]\ninput = 2\ncached = 1\noutput = 8\n"
    (checkout.folder / "company/company.toml").write_text(company)
    return checkout
