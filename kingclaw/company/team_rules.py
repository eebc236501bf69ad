"""What a team must be to join a company. It can add to what is there, and can replace nothing."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

import msgspec

from kingclaw.company.company import Company, ToolFile
from kingclaw.company.extensions import TeamSettings
from kingclaw.company.files import Layers, convert, listing, named_files
from kingclaw.company.schema import CEO, REVIEWER, Channels, Config, Memory, Order, Role, TeamEntry, Timetable
from kingclaw.company.teams import MANAGEMENT, Registry, Team
from kingclaw.errors import BadInput
from kingclaw.lib.figures.vocabulary import Glossary
from proto.base import Strict

# The keys that a team's files may have, where they lie on top of another's.
_MAY_ADD = {
    "company.toml": {"teams", "feeds"},
    "channels.toml": {"categories", "teams", "roles", "discussions"},
}
_MAY_ADD_TO_A_ROLE = {"tools", "may_ask"}
_SHAPES: dict[str, type[Strict]] = {
    "company.toml": Config,
    "channels.toml": Channels,
    "memory.toml": Memory,
    "schedule.toml": Timetable,
}


def tool_files(folder: Path, package: str | None) -> dict[str, ToolFile]:
    """A file whose name begins with _ is a helper."""
    paths = listing(folder) if folder.is_dir() else []
    return {p.stem: ToolFile(p, package) for p in paths if p.suffix == ".py" and not p.name.startswith("_")}


def grantable_tools(company: Company, layers: Layers) -> tuple[str, ...]:
    """What an ordinary role has already. The tools that only make gated work stay behind its gate."""
    packaged = (path for path in layers.by_name("roles")[CEO] if layers.team_of(path))
    powers = {tool for path in packaged for tool in layers.table(path).get("tools", ())} - {"web_fetch"}
    held = {
        tool
        for name, role in company.roles.items()
        if name not in (CEO, REVIEWER) and not company.deliverable(role.deliverable).gated
        for tool in role.tools
    }
    usable = (held - powers) & company.tools.keys()
    return tuple(sorted(tool for tool in usable if not _is_for_orders(tool, company)))


def _is_for_orders(tool: str, company: Company) -> bool:
    """From its text, since the CEO service imports no tool. A task is never offered such a one either."""
    try:
        return company.output_type(tool).sealed or b"BY_ORDER_ONLY" in company.tools[tool].path.read_bytes()
    except OSError:
        return True


def admit(teams: Registry, core_tools: Collection[str]) -> Registry:
    """With each team that breaks a rule, or has a file that cannot be read, listed as broken."""
    layers = Layers(teams.installed)
    owners = {("tool", name): MANAGEMENT for name in core_tools}
    owners |= {("key of company.toml", key): MANAGEMENT for key in Config.__struct_fields__}
    for name, team in teams.installed.items():
        try:
            names = [*_names_of(team, layers)]
            for what, taken in names:
                if (what, taken) in owners or names.count((what, taken)) > 1:
                    raise BadInput(f"the {what} {taken} already belongs to {owners.get((what, taken), name)}")
            if name != MANAGEMENT:
                _check_files(name, team, layers, teams.installed[MANAGEMENT])
            owners |= dict.fromkeys(names, name)
        except BadInput as error:
            teams = teams.without(name, str(error))
    return replace(
        teams,
        installed=dict(sorted(teams.installed.items(), key=lambda each: _position(each[0], each[1], layers))),
    )


def _position(name: str, team: Team, layers: Layers) -> int:
    """The files lie in this order, so it is that of every list that the teams make together."""
    return msgspec.convert(layers.table(team.folder / "company.toml")["teams"][name], TeamEntry).position


def _check_files(name: str, team: Team, layers: Layers, core: Team) -> None:
    if not (team.folder / "company.toml").exists():
        raise BadInput(
            f"it needs {team.folder / 'company.toml'}, with its title and lead under [teams.{name}]"
        )
    for file, shape in _SHAPES.items():
        if (path := team.folder / file).exists():
            layers.parse(shape, [core.folder / file, path])
            _only_keys(path, layers, _MAY_ADD.get(file, {*shape.__struct_fields__}))
    if [*layers.table(team.folder / "company.toml").get("teams", {})] != [name]:
        raise BadInput(f"{team.folder / 'company.toml'} must describe [teams.{name}], and no other team")
    for path in _files(team, "roles"):
        _check_role(path, name, layers)
    _check_memory(team, layers)
    for path in _files(team, "orders"):
        layers.parse(Order, [path])
    for path in _files(team, "personas"):
        layers.prose([path])
    for path in team.folder.glob("measures.toml"):
        layers.parse(Glossary, [path])
    for path in team.folder.glob("words/*.toml"):
        convert(layers.table(path), dict[str, dict[str, str]], path)


def _check_role(path: Path, team: str, layers: Layers) -> None:
    if layers.only_adds(path):
        _only_keys(path, layers, _MAY_ADD_TO_A_ROLE)
        convert({"title": team, "team": team, **layers.table(path)}, Role, path)
    elif layers.parse(Role, [path]).team != team:
        raise BadInput(f"{path}: its team must be {team}")


def _check_memory(team: Team, layers: Layers) -> None:
    own = {path.stem for path in _files(team, "roles") if not layers.only_adds(path)}
    if (path := team.folder / "memory.toml").exists() and (
        others := layers.table(path).get("roles", {}).keys() - own
    ):
        raise BadInput(f"{path}: a team may share only its own roles' memory, and not that of {min(others)}")


def _only_keys(path: Path, layers: Layers, allowed: set[str]) -> None:
    if extra := layers.table(path).keys() - allowed:
        raise BadInput(f"{path}: a team may add {', '.join(sorted(allowed))} here, and not {min(extra)}")


def _files(team: Team, folder: str) -> list[Path]:
    return named_files(team.folder / folder) if (team.folder / folder).exists() else []


def _names_of(team: Team, layers: Layers) -> Iterator[tuple[str, str]]:
    yield from (("role", path.stem) for path in _files(team, "roles") if not layers.only_adds(path))
    yield from (("order", path.stem) for path in _files(team, "orders"))
    yield from (("tool", name) for name in tool_files(team.folder / "tools", None))
    for file in _SHAPES:
        tables = layers.table(team.folder / file) if (team.folder / file).exists() else {}
        entries = ((name, key) for name, table in tables.items() if isinstance(table, dict) for key in table)
        yield from ((f"{file} entry", f"{name}.{key}") for name, key in entries)
    for extension in team.extensions:
        if extension.NAMESPACE:
            yield extension.NAMESPACE, extension.name
        if isinstance(extension, TeamSettings):
            yield from (("key of company.toml", key) for key in extension.schema.__struct_fields__)
