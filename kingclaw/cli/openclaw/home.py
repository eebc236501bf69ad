"""An OpenClaw home as roles, personas and memory, with a list of all that has no place here."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

import msgspec

from kingclaw.cli.openclaw.config import Config, table_in
from kingclaw.cli.openclaw.paths import is_folder, listing, locate
from kingclaw.cli.openclaw.secrets import Redactor
from kingclaw.cli.openclaw.workspaces import Workspaces, has_memory
from kingclaw.company.company import Company
from kingclaw.company.schema import CEO, NAME_PATTERN
from kingclaw.errors import BadInput, NotFound
from kingclaw.lib.files import read_text
from kingclaw.platform.text import clip
from kingclaw.present import memory_markdown as markdown
from proto.memory import MAX_ENTRY, Change, Kind
from proto.plan import CHAIRMAN

MAX_FILE_BYTES = 16 * 2**20
MAX_PERSONA_BYTES = 128 * 2**10

_PERSONA = ("identity.md", "soul.md")
_WHY_NOT = {
    "agents.md": "rules",
    "user.md": "user",
    "heartbeat.md": "heartbeat",
    "credentials": "secrets",
    "auth-profiles.json": "secrets",
    ".env": "secrets",
    "agents": "sessions",
    "skill-library": "skill_library",
    "memory/dreaming": "own_record",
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
    folders: list[Path]
    persona: str = ""
    changes: list[Change] = field(default_factory=list)


class Home:
    def __init__(self, folder: Path, company: Company) -> None:
        self.folder = folder.expanduser().resolve()
        self.left: list[LeftBehind] = []
        self.agents: dict[str, Agent] = {}
        self._company = company
        self.config = Config(self.folder)
        self.redact = Redactor(self.config.values)
        self._workspaces = Workspaces(self.folder, self.config)
        self._used = {*self.config.files, self.folder / "cron", self.folder / "state"}
        self.jobs_file = locate(self.folder, str(self.config.table("cron").get("store") or "cron/jobs.json"))
        self._used.update([self.jobs_file] if self.jobs_file else [])
        if not (any(map(Path.exists, self._used)) or self._workspaces.shared or self._workspaces.named()):
            raise BadInput(
                f"{self.folder} has no openclaw.json, jobs or workspace; "
                "give OpenClaw's home, usually ~/.openclaw"
            )
        roster = self.config.roster() or [{"id": "main"}]
        self.default_agent: str = next((a["id"] for a in roster if a.get("default")), roster[0]["id"])
        for entry in roster:
            self._add(entry, [each["id"] for each in roster])
        self._adopt_strays()
        self._used.update(path for agent in self.agents.values() for path in agent.folders)
        self._used.update(self.skill_folders(None))
        for agent in self.agents.values():
            self._used.update(self.skill_folders(agent))
            self._read_folders(agent)
        self._list_the_rest()

    def leave(self, what: str | Path, reason: str, **details: object) -> None:
        why = self._company.words(f"not_imported.{reason}", **details)
        inside = isinstance(what, Path) and what.is_relative_to(self.folder)
        left = LeftBehind(str(Path(what).relative_to(self.folder) if inside else what), why)
        if left not in self.left:  # agents may share a workspace
            self.left.append(left)

    def take_back(self, what: str, reason: str) -> None:
        said = LeftBehind(what, self._company.words(f"not_imported.{reason}"))
        self.left = [each for each in self.left if each != said]

    def clean(self, text: str, where: str | Path) -> str:
        if (cleaned := self.redact(text)) != text:
            self.leave(where, "redacted")
        return cleaned

    def skill_folders(self, agent: Agent | None) -> list[Path]:
        """An agent's own, or those of all. Of two skills with one name, that in the earlier folder counts."""
        if agent:
            found = [folder / name for folder in agent.folders for name in ("skills", ".agents/skills")]
            found.append(self.folder / "agents" / agent.id / "agent" / "workshop-skills")
        else:
            found = [self.folder.parent / ".agents" / "skills"] * (self.folder.name == ".openclaw")
            found += [self.folder / "skills"] * (self.folder not in self._used)  # or it is a workspace
            extra = self.config.table("skills", "load").get("extraDirs")
            for written in map(str, extra if isinstance(extra, list) else []):
                if folder := locate(self.folder, written):
                    found.append(folder)
                else:
                    self.leave(f"skills.load.extraDirs: {written}", "no_file")
        return [*dict.fromkeys(folder.resolve() for folder in found if is_folder(folder))]

    def _add(self, entry: dict[str, Any], ids: list[str]) -> None:
        name, written = entry["id"], entry.get("workspace")
        role, taken = self._role_for(entry, ids), {CHAIRMAN, *(each.role for each in self.agents.values())}
        if role in taken or not re.match(NAME_PATTERN, role):
            self.leave(f"agent {name}", "bad_id")
            return
        title = self.redact(str(entry.get("name") or table_in(entry, "identity").get("name") or name))
        is_default = name == self.default_agent
        folders = self._workspaces.of(name, written, is_default=is_default)
        self.agents[name] = Agent(name, role, clip(title, 40), role not in self._company.roles, folders)
        if rest := entry.keys() - {"id", "name", "default", "workspace", "skills"}:
            self.leave(f"agent {name}: {', '.join(sorted(rest))}", "settings")
        if not folders:
            usual = (self._workspaces.written or "workspace") if is_default else f"workspace-{name}"
            self.leave(f"agent {name}: {written or usual}", "no_workspace")

    def _role_for(self, entry: dict[str, Any], ids: list[str]) -> str:
        role = re.sub(r"[\s-]+", "_", entry["id"].strip().lower())
        for typed in (entry["id"], str(entry.get("name", ""))):
            with suppress(NotFound):
                return self._company.find_role(typed)
        return CEO if role == "main" and CEO not in ids else role

    def _adopt_strays(self) -> None:
        """A workspace that the roster does not lead to goes to the role of its name.

        It makes a new role only if there is no roster. With one, its agent has been deleted.
        """
        for name, folder in self._workspaces.named():
            if any(folder in agent.folders for agent in self.agents.values()):
                continue
            role = self._role_for({"id": name}, [*self.agents])
            if agent := next((a for a in self.agents.values() if name == a.id or role == a.role), None):
                agent.folders.append(folder)
            elif role in self._company.roles or (has_memory(folder) and not self.config.roster()):
                self._add({"id": name}, [*self.agents])
            else:
                self.leave(folder, "orphan")
                self._used.add(folder)

    def _read_folders(self, agent: Agent) -> None:
        for folder in agent.folders:
            has_persona = bool(agent.persona)
            for file in self._files(folder, folder):
                name = file.relative_to(folder).as_posix().lower()
                try:
                    if has_persona and name in _PERSONA:
                        self.leave(file, "second_persona")
                    else:
                        self._read(agent, file, name)
                except BadInput as error:
                    self.leave(file, "unreadable", cause=error)
        agent.changes = [*dict.fromkeys(agent.changes)]

    def _files(self, folder: Path, workspace: Path) -> Iterator[Path]:
        """All of memory/, at any depth, and the rest of the top level. Not another agent's workspace."""
        try:
            paths = [path for path in listing(folder) if path.resolve() not in self._used]
        except BadInput as error:
            self.leave(folder, "unreadable", cause=error)
            return
        for path in paths:
            name = path.relative_to(workspace).as_posix().lower()
            is_notes = name == "memory" or (name.startswith("memory/") and not path.is_symlink())
            if is_notes and path.is_dir() and name not in _WHY_NOT:
                yield from self._files(path, workspace)
            else:
                yield path

    def _read(self, agent: Agent, path: Path, name: str) -> None:
        file = _kind_of(name)
        if not (file or name in _PERSONA):
            self.leave(path, _WHY_NOT.get(name, "no_equivalent"))
        elif path.resolve().suffix.lower() != ".md":
            self.leave(path, "link")
        elif file is None:
            text = self.clean(read_text(path, MAX_PERSONA_BYTES // 2), path)
            agent.persona = f"{agent.persona}\n\n{text}".strip()
        else:
            for item in markdown.read_items(self.clean(read_text(path, MAX_FILE_BYTES), path)):
                agent.changes.append(Change(_with_heading(item), kind=file[0], day=file[1]))

    def _list_the_rest(self) -> None:
        if rest := self.config.values.keys() - {"agents", "cron", "meta", "wizard", "$schema"}:
            self.leave(f"openclaw.json: {', '.join(sorted(rest))}", "environment")
        if rest := self.config.table("cron").keys() - {"enabled", "store"}:
            self.leave(f"cron: {', '.join(sorted(rest))}", "no_equivalent")
        defaults = self.config.table("agents", "defaults")
        if "heartbeat" in defaults:
            self.leave("agents.defaults.heartbeat", "heartbeat")
        if rest := defaults.keys() - {"workspace", "heartbeat", "skills"}:
            self.leave(f"agents.defaults: {', '.join(sorted(rest))}", "settings")
        if self.folder not in self._used:
            self._list_unused(self.folder)

    def _list_unused(self, folder: Path) -> None:
        for path in listing(folder):
            why = "orphan" if path.name.startswith("workspace") else _WHY_NOT.get(path.name.lower())
            if path.resolve() in self._used:
                continue
            if path.name != "agents" and any(used.is_relative_to(path) for used in self._used):
                self._list_unused(path)
            else:
                self.leave(path, why or "no_equivalent")


def _kind_of(name: str) -> tuple[Kind, date | None] | None:
    if not name.endswith(".md"):
        return None
    if name.startswith("memory/"):  # with no date of its own, it is kept as a note of today
        return markdown.file_of(f"memory/{name.rpartition('/')[2]}") or ("note", None)
    return markdown.file_of(name)


def _with_heading(item: markdown.Item) -> str:
    """An entry stands alone here, so it takes along a heading that says what it is about, if that fits."""
    empty = re.fullmatch(r"(?i)[\d\s/-]*|(long-term )?(memory|dreams)(\.md.*)?", item.heading)
    headed = f"[{item.heading}] {item.text}"
    return item.text if empty or len(headed) > MAX_ENTRY else headed
