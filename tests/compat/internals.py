"""All that these tests know of the source's layout. When a module moves, change it here."""

import typer


def command_tree():
    from kingclaw.cli.commands import app

    return typer.main.get_command(app)


def built_in_tools():
    """The type of each tool's arguments, by its name."""
    from services.agents import tools

    return {name: tools.load(name).arguments for name in tools.NAMES}


def deliverable_types():
    from proto.deliverables import DELIVERABLES

    return DELIVERABLES


def company_of(home):
    """It has `roles`, `orders` and `jobs`, each by name."""
    from kingclaw.cli.visit import read_company
    from kingclaw.settings import Settings

    return read_company(Settings({"KINGCLAW_HOME": str(home)}))


def install_tools(folder, home, monkeypatch):
    """Let a company in this process, with this home, use the tool files in `folder`."""
    from services.agents import tools

    monkeypatch.setattr(tools, "__path__", [*tools.__path__, str(folder)])
    monkeypatch.setattr(tools, "NAMES", tools.NAMES | {path.stem for path in folder.glob("*.py")})
