"""Reads and checks every company file, so that a mistake is found before any work starts."""

from copy import copy
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import TypeVar, get_args
from zoneinfo import ZoneInfo

import msgspec

from kingclaw.company import management
from kingclaw.company.checks import Checker
from kingclaw.company.company import Company, ToolFile
from kingclaw.company.extensions import TeamSettings
from kingclaw.company.files import Layers, convert
from kingclaw.company.schema import (
    Category,
    Channels,
    Config,
    Job,
    Memory,
    Order,
    PriceTable,
    Role,
    TeamEntry,
    Timetable,
)
from kingclaw.company.team_rules import admit, grantable_tools, tool_files
from kingclaw.company.teams import MANAGEMENT, Extension, Registry, discover
from kingclaw.errors import BadInput, unknown
from kingclaw.lib.figures.vocabulary import Glossary
from kingclaw.lib.words import Language, Words
from kingclaw.platform.secrets import Secrets, configured
from kingclaw.platform.settings import Settings

Placed = TypeVar("Placed", Category, TeamEntry)


def load_company(settings: Settings, core_tools: ModuleType, *extensions: Extension) -> Company:
    """Raises BadInput for a mistake in the home, naming the file. A broken team is left out, and listed.

    `extensions` are those of management that need a higher layer than this.
    """
    home = settings.home
    if home.exists() and not home.is_dir():
        raise BadInput(f"KINGCLAW_HOME is {home}, which is not a folder")
    tools: dict[str, ToolFile] = {}
    for folder in core_tools.__path__:
        tools |= tool_files(Path(folder), core_tools.__name__)
    core = copy(management.team)
    core.extensions += extensions
    teams = admit(Registry({MANAGEMENT: core, **discover().installed}, discover().broken), tools)
    layers = Layers(teams.installed, home)
    company = _read(layers, teams, tools, settings)
    Checker(company, layers).check(home)
    return replace(company, grantable_tools=grantable_tools(company, layers))


def _read(layers: Layers, teams: Registry, core_tools: dict[str, ToolFile], settings: Settings) -> Company:
    config, team_settings = _config(layers, teams, settings)
    channels = layers.parse(Channels, layers.paths("channels.toml"))
    tools = dict(core_tools)
    for team in teams.installed.values():
        tools |= tool_files(team.folder / "tools", f"{team.package}.tools")
    return Company(
        config=config,
        channels=msgspec.structs.replace(channels, categories=_by_position(channels.categories)),
        memory=layers.parse(Memory, layers.paths("memory.toml")),
        prices=layers.parse(PriceTable, layers.paths("prices.toml")),
        charter=layers.prose(layers.paths("charter.md")),
        roles={
            name: layers.parse(Role, paths)
            for name, paths in layers.by_name("roles").items()
            if not _is_orphan(layers.merged(paths), "team", teams)
        },
        personas={name: layers.prose(paths) for name, paths in layers.by_name("personas").items()},
        orders={name: layers.parse(Order, paths[-1:]) for name, paths in layers.by_name("orders").items()},
        jobs=_jobs(layers, teams),
        words=Words(layers.words(config.language)),
        teams=replace(teams, off=frozenset(name for name, team in config.teams.items() if not team.enabled)),
        tools=tools,
        glossaries=tuple(layers.parse(Glossary, [path]) for path in layers.paths("measures.toml")),
        team_settings=team_settings,
    )


def _by_position(entries: dict[str, Placed]) -> dict[str, Placed]:
    return dict(sorted(entries.items(), key=lambda item: item[1].position))


def _is_orphan(table: object, needed: str, teams: Registry) -> bool:
    """While a team is broken, the home's changes to its roles and jobs have nothing to lie on."""
    return bool(teams.broken) and isinstance(table, dict) and needed not in table


def _jobs(layers: Layers, teams: Registry) -> dict[str, Job]:
    paths = layers.paths("schedule.toml")
    data = layers.merged(paths)
    if isinstance(jobs := data["jobs"], dict):
        data = data | {
            "jobs": {name: job for name, job in jobs.items() if not _is_orphan(job, "agent", teams)}
        }
    return convert(data, Timetable, paths[-1]).jobs


def _config(layers: Layers, teams: Registry, settings: Settings) -> tuple[Config, dict[type, object]]:
    """With the settings of each team, whose keys stand among the core's."""
    paths = layers.paths("company.toml")
    data, team_settings = layers.merged(paths), dict[type, object]()
    for each in teams.every(TeamSettings):
        own = {key: data.pop(key) for key in each.schema.__struct_fields__ if key in data}
        team_settings[each.schema] = convert(own, each.schema, paths[-1])
    if teams.broken:  # what is left over may be theirs
        data = {key: value for key, value in data.items() if key in Config.__struct_fields__}
    if "profile" in data:  # every role is told it
        data["profile"] = Secrets(configured(settings.environ)).blank_data(data["profile"])
    config = convert(data, Config, paths[-1])
    config = msgspec.structs.replace(config, teams=_by_position(config.teams))
    try:
        ZoneInfo(config.timezone)
    except (KeyError, ValueError, OSError):
        raise BadInput(
            f"{paths[-1]}: unknown timezone {config.timezone!r}; write it like Asia/Taipei"
        ) from None
    if typed := settings.get("KINGCLAW_LANGUAGE"):
        known = {language.lower(): language for language in get_args(Language)}
        if (language := known.get(typed.lower().replace("_", "-"))) is None:
            raise BadInput(unknown("KINGCLAW_LANGUAGE", typed, known.values()))
        config = msgspec.structs.replace(config, language=language)
    return config, team_settings
