"""The deployment's checks take minutes: KINGCLAW_TEST_DEPLOY=1 ./run test tests/deploy -s"""

import os
import re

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
    checkout.set(
        "company/settings.env", OPENAI_BASE_URL=model.url, KINGCLAW_SOURCES_URL=sources.url, **settings
    )
    checkout.set("secrets/agents.env", OPENAI_API_KEY="sk-only-for-agents")
    checkout.set("secrets/discord.env", **fake.environ)
    # Twenty processes that start at once on two cores can starve a lease of the usual length.
    home = checkout.folder / "company"
    (home / "company.toml").write_text("[limits]\nlease_seconds = 60")
    (home / "prices.toml").write_text("[models.scripted]\ninput = 2\noutput = 8\nas_of = 2026-01-01")
    (home / "roles").mkdir()
    (home / "roles/creative.toml").write_text("")
    listed = (home / "kustomization.yaml").read_text().replace("# - ", "- ")
    listed = re.sub(r".*- .*company\.toml.*\n", lambda m: m[0] + m[0].replace("company", "prices"), listed)
    (home / "kustomization.yaml").write_text(listed)
    return checkout
