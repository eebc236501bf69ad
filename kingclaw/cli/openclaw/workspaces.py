"""Where each agent's files lie. OpenClaw's versions differ in that, and one home may have met several."""

from collections.abc import Iterator
from pathlib import Path

from kingclaw.cli.openclaw.config import Config
from kingclaw.cli.openclaw.paths import listing, locate


class Workspaces:
    def __init__(self, home: Path, config: Config) -> None:
        self._home = home
        self.written = config.table("agents", "defaults").get("workspace") or config.table("agent").get(
            "workspace"
        )
        found = locate(home, str(self.written or "workspace"))
        # The folder that he names may be a workspace itself.
        self.shared = found if found and found.is_dir() else home if has_memory(home) else None

    def of(self, agent: str, written: object, *, is_default: bool) -> list[Path]:
        """The one in use comes first."""
        if written:
            found = [locate(self._home, str(written), besides=None if is_default else self.shared)]
        else:
            found = [self.shared] if is_default else []
            found += [folder for name, folder in self.named() if name.lower() == agent.lower()]
        return [folder for folder in found if folder and folder.is_dir()]

    def named(self) -> list[tuple[str, Path]]:
        """The folders that are named as an agent's would be, each with that agent's id."""
        nested = [(path.name, path) for path in _folders(self.shared) if path.name.lower() != "memory"]
        beside = [*_with_prefix(self._home, "workspace-")]
        if self.shared:
            beside += _with_prefix(self.shared.parent, f"{self.shared.name}-")
        own = [(path.name, path / "workspace") for path in _folders(self._home / "agents")]
        # OpenClaw nests them only under a workspace that the settings name.
        ordered = [*nested, *beside, *own] if self.written else [*beside, *nested, *own]
        return [*dict.fromkeys((name, path.resolve()) for name, path in ordered if _is_workspace(path))]


def has_memory(folder: Path) -> bool:
    return any(name in ("memory.md", "memory") for name in _names(folder))


def _is_workspace(folder: Path) -> bool:
    return has_memory(folder) or any(name in ("soul.md", "identity.md") for name in _names(folder))


def _names(folder: Path) -> list[str]:
    try:
        return [path.name.lower() for path in folder.iterdir()]
    except OSError:  # the import lists it as a folder that it did not read
        return []


def _folders(parent: Path | None) -> list[Path]:
    return [path for path in listing(parent) if path.is_dir()] if parent and parent.is_dir() else []


def _with_prefix(parent: Path, prefix: str) -> Iterator[tuple[str, Path]]:
    return (
        (path.name.removeprefix(prefix), path) for path in _folders(parent) if path.name.startswith(prefix)
    )
