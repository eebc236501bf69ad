"""What working on a repository adds to the team."""

import asyncio
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kingclaw.sdk import (
    Background,
    Company,
    Health,
    HealthCheck,
    OutputType,
    Reaction,
    Settings,
    ShellTool,
    TeamContext,
    ToolContext,
    in_conversation,
)
from kingclaw.teams.engineering.settings import EngineeringSettings
from kingclaw.teams.engineering.workspace.events import REPOSITORIES
from kingclaw.teams.engineering.workspace.fetching import fetch_for_step
from kingclaw.teams.engineering.workspace.folders import sweep
from kingclaw.teams.engineering.workspace.state import OPENING_TOOL, has_repository, read_base, workspace_of
from proto.events import Event
from proto.flow_events import StepStarted


async def _react(event: Event | None, context: TeamContext) -> None:
    if event:
        await fetch_for_step(event, context)
    else:
        await asyncio.to_thread(sweep, context.settings)


async def _on_record(context: ToolContext) -> dict[str, Any] | None:
    """The CEO is told what he can name, and a task what has been changed before it."""
    if in_conversation(context.flow) and context.assignment.role == "ceo":
        known = context.company.settings_of(EngineeringSettings).repositories
        return {"names": [*known]} if known else None
    if not has_repository(context.flow) or not await read_base(context.log, context.flow.flow):
        return None
    changes = (await workspace_of(context)).changes
    edits = [path if file else f"{path} (deleted)" for path, file in changes.items()]
    return {"already_edited": edits} if edits else None


def _health(company: Company, settings: Settings) -> Iterator[tuple[Health, str]]:
    for name, repository in company.settings_of(EngineeringSettings).repositories.items():
        source, token = repository.source, repository.token_env
        problems = {
            "no_git": not shutil.which("git"),
            "no_folder": source.startswith(("/", "~")) and not Path(source).expanduser().is_dir(),
            "no_token": token and not settings.get(token),
            "no_test": not repository.test,
        }
        found = [key for key, holds in problems.items() if holds]
        for key in found or ["ready"]:
            text = company.words(f"repository.{key}", name=name, source=source, variable=token)
            yield ("warning" if found else "ok"), text


EXTENSIONS = (
    REPOSITORIES,
    Reaction("repositories", [StepStarted.TYPE], _react, every=3600),
    Background("repositories", _on_record),
    HealthCheck("repositories", _health),
    ShellTool("repo_run"),
    OutputType(OPENING_TOOL, private=True),
    *(OutputType(f"repo_{name}", verbatim=True) for name in ("search", "edit", "write", "run")),
)
