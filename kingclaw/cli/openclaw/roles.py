"""OpenClaw's agents as company files."""

from pathlib import Path

from kingclaw.cli.openclaw.home import Agent, Home
from kingclaw.company.company import Company
from kingclaw.company.files import Layers
from kingclaw.platform.text import to_json


def new_files(source: Home, company: Company, company_home: Path) -> dict[Path, str]:
    """A file that exists is never changed."""
    files = {}
    for agent in source.agents.values():
        role, persona = (
            company_home / "roles" / f"{agent.role}.toml",
            company_home / "personas" / f"{agent.role}.md",
        )
        if agent.is_new:
            files[role] = f'title = {to_json(agent.title)}\nteam = "management"\n'
        if not persona.exists():
            if agent.persona or agent.is_new:
                files[persona] = _persona(agent, Layers(company.teams.installed))
        elif agent.persona not in persona.read_text(encoding="utf-8-sig"):
            source.leave(f"agent {agent.id}", "persona", path=persona)
    return files


def _persona(agent: Agent, packaged: Layers) -> str:
    """A packaged role keeps its briefing, which tells it how to use this product's tools."""
    if not (paths := packaged.by_name("personas").get(agent.role)):
        return f"{agent.persona or f'You are {agent.title}.'}\n"
    briefing = packaged.prose(paths)
    return f"{briefing}\n\nThe chairman also wrote this about you:\n\n{agent.persona}\n"
