import re
import sys
from pathlib import Path

import msgspec
import pytest

from kingclaw.company.schema import Limits
from kingclaw.platform.settings import VARIABLES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)]+)", prose(page))
    assert [link for link in links if not leads_somewhere(link, page)] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []


def test_every_variable_and_limit_is_documented():
    commands, limits = (
        (ROOT / "docs" / name).read_text() for name in ("operator/commands.md", "operator/limits.md")
    )
    assert [name for name in VARIABLES if f"`{name}`" not in commands] == []
    defaults = msgspec.structs.asdict(Limits())
    assert [name for name, value in defaults.items() if f"| `{name}` | {value:g}" not in limits] == []


async def test_the_company_file_examples_run(idle_office):
    config, order = examples("operator/company-files.md", "toml")
    idle_office.write("company.toml", config + examples("operator/models.md", "toml")[0])
    idle_office.write("orders/launch.toml", order)
    await idle_office.start()
    flow = await idle_office.wait(await idle_office.client.run("launch", params={"product": "Tea"}))
    assert (flow.title, flow.packet.kind) == ("Launch Tea", "outward_message")


def test_the_budget_examples_load(idle_office):
    for name, text in zip(
        ["company.toml", "prices.toml"], examples("chairman/budgets.md", "toml"), strict=True
    ):
        idle_office.write(name, text)
    assert (idle_office.company.budget("day").micro_usd, idle_office.company.prices.per_usd) == (10**7, 31.5)


async def test_the_client_example_runs(office, kingclaw):
    kingclaw.program = [sys.executable, "-c"]
    printed = await kingclaw.text(*examples("developer/api.md", "python"))
    assert printed.splitlines() == ["awaiting_approval", "Answer by bullish_researcher."]


def test_the_connector_examples_load(idle_office):
    idle_office.write("company.toml", "\n".join(examples("operator/actions.md", "toml")))
    assert [*idle_office.company.config.mcp] == ["chat", "repo"]
