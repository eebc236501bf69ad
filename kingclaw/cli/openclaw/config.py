"""OpenClaw's settings: one optional JSON5 file, with those that it includes."""

import json
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

import json5
import msgspec

from kingclaw.cli.openclaw.paths import locate
from kingclaw.errors import BadInput
from kingclaw.lib.files import read_text
from kingclaw.platform.text import explain, scrub

MAX_CONFIG_BYTES = 2**20
MAX_INCLUDES = 100
NAMES = ("openclaw.json", "moltbot.json", "clawdbot.json")  # as the product was renamed, newest first


class Config:
    def __init__(self, home: Path) -> None:
        self._home = home
        self.files = [home / name for name in NAMES if (home / name).is_file()][:1]
        try:
            values = self._load(self.files[0]) if self.files else {}
        except RecursionError:
            raise BadInput(f"{self.files[0]} is nested too deeply to be OpenClaw's JSON5") from None
        if not isinstance(values, dict):
            raise BadInput(f"{self.files[0]} must hold one object")
        self.values: dict[str, Any] = values

    def table(self, *names: str) -> dict[str, Any]:
        return reduce(table_in, names, self.values)

    def roster(self) -> list[dict[str, Any]]:
        agents = self.table("agents")
        try:
            listed = msgspec.convert(agents.get("list") or [], list[dict[str, Any]])
            keyed = msgspec.convert(agents.get("entries") or {}, dict[str, dict[str, Any]])
        except msgspec.ValidationError as error:
            raise BadInput(f"the agents in openclaw.json cannot be read: {explain(error)}") from None
        roster = [*listed, *(entry | {"id": name} for name, entry in keyed.items())]
        if not all(isinstance(entry.get("id"), str) for entry in roster):
            raise BadInput("an agent in openclaw.json has no id")
        return roster

    def _load(self, path: Path) -> Any:
        return self._expand(read_json5(path, MAX_CONFIG_BYTES), path)

    def _expand(self, value: Any, path: Path) -> Any:
        if isinstance(value, list):
            return [self._expand(item, path) for item in value]
        if not isinstance(value, dict):
            return value
        own = {key: self._expand(item, path) for key, item in value.items() if key != "$include"}
        names = value.get("$include") or []
        parts = [self._include(str(name), path) for name in (names if isinstance(names, list) else [names])]
        return reduce(_merge, [*parts, own] if own or not parts else parts)

    def _include(self, name: str, including: Path) -> Any:
        path = locate(including.parent, name) or locate(self._home, name)
        if path is None:
            raise BadInput(f"{including} includes {name[:200]!r}, which is not there")
        if len(self.files) > MAX_INCLUDES:
            raise BadInput(f"{including} includes itself, or there are more than {MAX_INCLUDES} includes")
        self.files.append(path)
        return self._load(path)


def read_json5(path: Path, limit: int) -> Any:
    text = read_text(path, limit)
    try:
        with suppress(ValueError):  # json5 takes seconds over a file that json reads at once
            return scrub(json.loads(text))
        # json5 leaves an escaped emoji as two halves, which json joins.
        return scrub(json.loads(json.dumps(json5.loads(text))))
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path} is not valid JSON5: {explain(error)}") from None


def table_in(table: Any, name: str) -> dict[str, Any]:
    return found if isinstance(table, dict) and isinstance(found := table.get(name), dict) else {}


def _merge(earlier: Any, later: Any) -> Any:
    if isinstance(earlier, dict) and isinstance(later, dict):
        return earlier | {key: _merge(earlier.get(key), item) for key, item in later.items()}
    return earlier + later if isinstance(earlier, list) and isinstance(later, list) else later
