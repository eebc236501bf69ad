"""An OpenClaw home as roles, personas and memory, with a list of all that has no place here."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import json5
import msgspec

from kingclaw.cli.openclaw.secrets import Redactor
from kingclaw.company.company import Company
from kingclaw.company.schema import CEO, NAME_PATTERN
from kingclaw.errors import BadInput, NotFound
from kingclaw.lib.files import read_text
from kingclaw.platform.text import clip, explain, scrub
from kingclaw.present import memory_markdown as markdown
from proto.memory import MAX_ENTRY, Change
from proto.plan import CHAIRMAN

MAX_CONFIG_BYTES = 2**20
MAX_FILE_BYTES = 16 * 2**20
MAX_PERSONA_BYTES = 128 * 2**10

_WHY_NOT = {
    "agents.md": "rules",
    "user.md": "user",
    "heartbeat.md": "heartbeat",
    "credentials": "secrets",
    "auth-profiles.json": "secrets",
    ".env": "secrets",
    "agents": "sessions",
}


class LeftBehind(msgspec.Struct):
    what: str
    why: str


@dataclass
class Agent:
    id: str
    role: str
    title: str
    is_new: bool
    persona: str = ""
    changes: list[Change] = field(default_factory=list)


class Home:
    def __init__(self, folder: Path, company: Company) -> None:
        self.folder = folder.expanduser().resolve()
        self.left: list[LeftBehind] = []
        self.agents: dict[str, Agent] = {}
        self._company = company
        self._used = {"openclaw.json", "cron", "state"}
        config = self._config()
        self._redact = Redactor(config)
        roster = _roster(config)
        self.default_agent = next((a["id"] for a in roster if a.get("default")), roster[0]["id"])
        shared = _table(_table(config, "agents"), "defaults").get("workspace")
        for entry in roster:
            is_default = entry["id"] == self.default_agent
            usual = (shared or "workspace") if is_default else f"workspace-{entry['id']}"
            self._add(entry, [each["id"] for each in roster], str(entry.get("workspace") or usual))
        self._list_the_rest(config)

    def leave(self, what: str | Path, reason: str, **details: object) -> None:
        why = self._company.words(f"not_imported.{reason}", **details)
        inside = isinstance(what, Path) and what.is_relative_to(self.folder)
        self.left.append(LeftBehind(str(Path(what).relative_to(self.folder) if inside else what), why))

    def clean(self, text: str, where: str | Path) -> str:
        if (cleaned := self._redact(text)) != text:
            self.leave(where, "redacted")
        return cleaned

    def _config(self) -> dict[str, Any]:
        path = self.folder / "openclaw.json"
        if not path.is_file():
            raise BadInput(f"{self.folder} has no openclaw.json; give OpenClaw's home, usually ~/.openclaw")
        try:
            # json5 leaves an escaped emoji as two halves, which json joins.
            config = scrub(json.loads(json.dumps(json5.loads(read_text(path, MAX_CONFIG_BYTES)))))
        except (ValueError, RecursionError) as error:
            raise BadInput(f"{path} is not valid JSON5: {explain(error)}") from None
        if not isinstance(config, dict):
            raise BadInput(f"{path} must hold one object")
        return config

    def _add(self, entry: dict[str, Any], ids: list[str], workspace: str) -> None:
        name = entry["id"]
        if (role := self._role_for(entry, ids)) is None:
            self.leave(f"agent {name}", "bad_id")
            return
        title = clip(
            self._redact(str(entry.get("name") or _table(entry, "identity").get("name") or name)), 40
        )
        agent = self.agents[name] = Agent(name, role, title, role not in self._company.roles)
        if rest := entry.keys() - {"id", "name", "default", "workspace"}:
            self.leave(f"agent {name}: {', '.join(sorted(rest))}", "settings")
        if (folder := self._locate(workspace)) is None:
            self.leave(f"agent {name}: {workspace}", "no_workspace")
            return
        if folder.is_relative_to(self.folder):
            self._used.update(folder.relative_to(self.folder).parts[:1])
        for path in _listing(folder):
            for file in _listing(path) if path.name.lower() == "memory" and path.is_dir() else [path]:
                try:
                    self._read(agent, file, file.relative_to(folder).as_posix())
                except BadInput as error:
                    self.leave(file, "unreadable", cause=error)

    def _role_for(self, entry: dict[str, Any], ids: list[str]) -> str | None:
        role = re.sub(r"[\s-]+", "_", entry["id"].strip().lower())
        for typed in (entry["id"], str(entry.get("name", ""))):
            try:
                role = self._company.find_role(typed)
                break
            except NotFound:
                role = CEO if role == "main" and CEO not in ids else role
        taken = {CHAIRMAN, *(agent.role for agent in self.agents.values())}
        return role if re.match(NAME_PATTERN, role) and role not in taken else None

    def _locate(self, workspace: str) -> Path | None:
        """A home that was copied from another machine still has that machine's paths."""
        written = workspace.replace("\\", "/")
        if inside := re.search(r"(?:^|/)\.openclaw[\w-]*/(.+)", written):
            candidates = [self.folder / inside[1]]
        else:
            expanded = written.replace("~", str(Path.home()), 1) if written.startswith("~/") else written
            candidates = [self.folder / expanded, self.folder / Path(written).name]
        return next((path.resolve() for path in candidates if path.is_dir()), None)

    def _read(self, agent: Agent, path: Path, name: str) -> None:
        file = markdown.file_of(name) if name.lower().endswith(".md") else None
        if file is None and name.lower().startswith("memory/") and name.lower().endswith(".md"):
            file = "note", None  # with no date of its own, it is kept as a note of today
        is_persona = name.lower() in ("identity.md", "soul.md")
        if not (file or is_persona):
            self.leave(path, _WHY_NOT.get(name.lower(), "no_equivalent"))
        elif path.resolve().suffix.lower() != ".md":
            self.leave(path, "link")
        elif file is None:
            text = self.clean(read_text(path, MAX_PERSONA_BYTES // 2), path)
            agent.persona = f"{agent.persona}\n\n{text}".strip()
        else:
            for item in markdown.read_items(self.clean(read_text(path, MAX_FILE_BYTES), path)):
                agent.changes.append(Change(_with_heading(item)[:MAX_ENTRY], kind=file[0], day=file[1]))

    def _list_the_rest(self, config: dict[str, Any]) -> None:
        if rest := config.keys() - {"agents", "meta", "wizard", "$schema"}:
            self.leave(f"openclaw.json: {', '.join(sorted(rest))}", "environment")
        if rest := _table(_table(config, "agents"), "defaults").keys() - {"workspace"}:
            self.leave(f"agents.defaults: {', '.join(sorted(rest))}", "settings")
        for path in _listing(self.folder):
            if path.name not in self._used:
                orphan = "orphan" if path.name.startswith("workspace") else None
                self.leave(path, orphan or _WHY_NOT.get(path.name.lower(), "no_equivalent"))


def _roster(config: dict[str, Any]) -> list[dict[str, Any]]:
    agents = _table(config, "agents")
    try:
        listed = msgspec.convert(agents.get("list") or [], list[dict[str, Any]])
        keyed = msgspec.convert(agents.get("entries") or {}, dict[str, dict[str, Any]])
    except msgspec.ValidationError as error:
        raise BadInput(f"the agents in openclaw.json cannot be read: {explain(error)}") from None
    roster = [*listed, *(entry | {"id": name} for name, entry in keyed.items())]
    if not all(isinstance(entry.get("id"), str) for entry in roster):
        raise BadInput("an agent in openclaw.json has no id")
    return roster or [{"id": "main"}]


def _table(table: dict[str, Any], name: str) -> dict[str, Any]:
    return found if isinstance(found := table.get(name), dict) else {}


def _listing(folder: Path) -> list[Path]:
    try:
        return sorted(
            path for path in folder.iterdir() if path.name == ".env" or not path.name.startswith(".")
        )
    except OSError as error:
        raise BadInput(f"cannot read {folder}: {error.strerror}") from None


def _with_heading(item: markdown.Item) -> str:
    """An entry stands alone here, so it takes along a heading that says what it is about."""
    empty = re.fullmatch(r"(?i)[\d\s/-]*|(long-term )?(memory|dreams)(\.md.*)?", item.heading)
    return item.text if empty else f"[{item.heading}] {item.text}"
