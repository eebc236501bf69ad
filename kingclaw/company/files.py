"""Company files lie in layers: the core's folder, each team's, then the home."""

import functools
import os
import re
import tomllib
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar, get_args

import msgspec

from kingclaw.company import schema
from kingclaw.company.connections import ADDRESS_PATTERN, VARIABLE_PATTERN
from kingclaw.company.schema import NAME_PATTERN
from kingclaw.company.teams import MANAGEMENT, Team
from kingclaw.errors import BadInput, unknown
from kingclaw.lib.files import read_text
from kingclaw.lib.words import Language
from kingclaw.platform.text import explain

MAX_FILE_BYTES = 256 * 2**10
NAME_RULE = "a name in lower-case letters, digits and _ that starts with a letter"
# What a home may hold, besides its own `tools/`.
SINGLE_FILES = ("company.toml", "channels.toml", "memory.toml", "prices.toml", "schedule.toml", "charter.md")
FOLDERS = {"roles": ".toml", "personas": ".md", "orders": ".toml"}
_CORE_ONLY = ("prices.toml", "charter.md")
_PRICE = {"input", "output", "as_of"}

T = TypeVar("T")
Table = dict[str, Any]
_parse_toml = functools.lru_cache(maxsize=512)(tomllib.loads)  # so nobody may change a table


class Layers:
    """A team's file adds to what is there. The home's replaces each key or text that it gives."""

    def __init__(self, teams: Mapping[str, Team], home: Path | None = None) -> None:
        self._teams = teams
        self._home = home
        self._owners = {str(team.folder): name for name, team in teams.items()}
        self._tables: dict[Path, Table] = {}

    def team_of(self, path: Path) -> str | None:
        """None for a file of the home."""
        folder = path.parent.parent if path.parent.name in (*FOLDERS, "tools") else path.parent
        return self._owners.get(str(folder)) or self._owners.get(str(path.parent))

    def paths(self, name: str) -> list[Path]:
        """A broken link counts, so that reading it fails instead of leaving the default in force."""
        folders = [
            t.folder for each, t in self._teams.items() if each == MANAGEMENT or name not in _CORE_ONLY
        ]
        paths = (folder / name for folder in [*folders, *filter(None, [self._home])])
        return [path for path in paths if os.path.lexists(path)]

    def by_name(self, folder: str) -> dict[str, list[Path]]:
        """The files of each name. That of the team which a role belongs to comes first."""
        found: dict[str, list[Path]] = {}
        for path in chain.from_iterable(map(named_files, self.paths(folder))):
            found.setdefault(path.stem, []).append(path)
        for paths in found.values():
            paths.sort(key=lambda path: (self.team_of(path) is None, self.only_adds(path)))
        # What a team adds to a role that nobody defines is left out.
        kept = [(name, paths) for name, paths in found.items() if not self.only_adds(paths[0])]
        return dict(sorted(kept, key=lambda item: (self.team_of(item[1][0]) is None, item[0])))

    def only_adds(self, path: Path) -> bool:
        """Whether it is a team's addition to the role, or the persona, of another."""
        if path.parent.name == "orders" or self.team_of(path) is None:
            return False
        role = path.parents[1] / "roles" / f"{path.stem}.toml"
        return not role.exists() or "team" not in self.table(role)

    def table(self, path: Path) -> Table:
        if path not in self._tables:
            text = read_text(path, MAX_FILE_BYTES)
            try:
                self._tables[path] = _parse_toml(text)
            except (ValueError, RecursionError) as error:
                raise BadInput(f"{path}: not valid TOML: {explain(error)}") from None
        return self._tables[path]

    def merged(self, paths: list[Path]) -> Table:
        data: Table = {}
        for path in paths:
            data = _merge(data, self.table(path), adds=self.team_of(path) is not None)
        return data

    def parse(self, kind: type[T], paths: list[Path]) -> T:
        return convert(self.merged(paths), kind, paths[-1])

    def prose(self, paths: list[Path]) -> str:
        texts = []
        for path in paths if self.team_of(paths[-1]) else paths[-1:]:
            if not (text := read_text(path, MAX_FILE_BYTES).strip()):
                raise BadInput(f"{path} is empty")
            texts.append(text)
        return "\n\n".join(texts)

    def words(self, language: Language) -> dict[str, str]:
        """Of two teams with one key, the first counts. A team that lacks the language is read in another.

        Beside `en.toml`, a team may keep the words of one topic in `TOPIC.en.toml`.
        """
        texts: dict[str, str] = {}
        for team in self._teams.values():
            folder = team.folder / "words"
            spoken = (each for each in (language, *get_args(Language)) if (folder / f"{each}.toml").exists())
            name = f"{next(spoken, language)}.toml"
            for path in [*folder.glob(name), *sorted(folder.glob(f"*.{name}"))]:
                tables = convert(self.table(path), dict[str, dict[str, str]], path)
                texts = {
                    f"{t}.{key}": text for t, keys in tables.items() for key, text in keys.items()
                } | texts
        return texts


def listing(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise BadInput(f"cannot read {folder}: {error.strerror}") from None


def named_files(folder: Path) -> list[Path]:
    """The roles, personas or orders in a folder."""
    paths = [path for path in listing(folder) if path.suffix.lower() == FOLDERS[folder.name]]
    for path in paths:
        if not re.match(NAME_PATTERN, path.stem):
            raise BadInput(f"{path}: the file needs {NAME_RULE}")
    return paths


def convert(data: Table, kind: type[T], path: Path) -> T:
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        raise BadInput(f"{path}: {_plain(error)}") from None


def _merge(base: Table, over: Table, *, adds: bool) -> Table:
    merged = dict(base)
    for key, value in over.items():
        old = base.get(key)
        # A model's price is replaced whole, or a new one would keep the old price of cached tokens.
        if isinstance(value, dict) and isinstance(old, dict) and not _PRICE.issubset(old):
            merged[key] = _merge(old, value, adds=adds)
        elif adds and isinstance(value, list) and isinstance(old, list):
            merged[key] = old + [item for item in value if item not in old]
        else:
            merged[key] = value
    return merged


def _plain(error: msgspec.ValidationError) -> str:
    message = explain(error).replace(f"`str` matching regex {NAME_PATTERN!r}", NAME_RULE)
    message = message.replace(
        f"`str` matching regex {VARIABLE_PATTERN!r}", "the name of an environment variable, in capitals"
    ).replace(
        f"`str` matching regex {ADDRESS_PATTERN!r}", "an https:// address, or a variable's name in capitals"
    )
    if message.startswith("Invalid enum value") and message.endswith("`$.language`"):
        return f"language must be one of: {', '.join(get_args(Language))}"
    if misspelt := re.fullmatch(r"Object contains unknown field `(.*?)`( - at .*)?", message):
        keys = {key for kind in vars(schema).values() for key in getattr(kind, "__struct_fields__", ())}
        hint = unknown("key", misspelt[1], keys - {misspelt[1]}).partition("; choose")[0]
        return hint + (misspelt[2] or "")
    return message
