"""All that these tests know of the source's layout. When a module moves, change it here."""

from tempfile import TemporaryDirectory

import typer


def command_tree():
    from kingclaw.cli.commands import app

    return typer.main.get_command(app)


def built_in_tools():
    """The type of each tool's arguments, by its name."""
    from services.agents import toolbox

    with TemporaryDirectory() as home:
        company = company_of(home)
    return {name: toolbox.load(company, name).arguments for name in company.tools}


def deliverable_types():
    from kingclaw.sdk import DeliverableType

    with TemporaryDirectory() as home:
        return {each.name: each.schema for each in company_of(home).teams.every(DeliverableType)}


def company_of(home):
    """It has `roles`, `orders` and `jobs`, each by name."""
    from kingclaw.cli.command_scope import read_company
    from kingclaw.platform.settings import Settings

    return read_company(Settings({"KINGCLAW_HOME": str(home)}))


def install_tools(folder, home, monkeypatch):
    """Let a company in this process use the tool files in `folder`, as if in the checkout."""
    from services.agents import tools

    monkeypatch.setattr(tools, "__path__", [*tools.__path__, str(folder)])
