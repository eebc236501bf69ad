"""What is asked of a supervisor, and what both do alike."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from kingclaw.errors import BadInput, Unavailable
from kingclaw.local.files import explained, write_private
from kingclaw.platform.child import Child
from kingclaw.platform.settings import foreign_variables

COMPANY, BACKUP = NAMES = ("kingclaw", "kingclaw-backup")
RESTART_SECONDS = 10
_COMMAND_SECONDS = 600  # a restart waits for calls in flight


@dataclass(frozen=True)
class Unit:
    name: str
    description: str
    command: Sequence[str]
    variables: Mapping[str, str]
    stop_seconds: int

    def __post_init__(self) -> None:
        for what, text in [*((repr(word), word) for word in self.command), *self.variables.items()]:
            if any(unicodedata.category(character) in ("Cc", "Cs") for character in text):
                raise BadInput(f"a service cannot be given {what}: it holds a control character, or no UTF-8")

    @property
    def home(self) -> Path:
        return Path(self.variables["KINGCLAW_HOME"])


class Supervisor(ABC):
    name: ClassVar[str]

    @abstractmethod
    def path(self, name: str) -> Path: ...

    @abstractmethod
    def text(self, unit: Unit) -> str: ...

    @abstractmethod
    def serves(self, home: Path) -> bool:
        """Whether what is installed runs the company in this home."""

    @abstractmethod
    def require_running(self) -> None:
        """Raises Unavailable if this user has no such supervisor."""

    @abstractmethod
    def restart(self) -> None:
        """Start what is installed, now and after each reboot."""

    @abstractmethod
    def stop(self) -> None:
        """For good. What is not running is no error."""

    def outlive_log_out(self) -> None:  # noqa: B027
        """Raises Unavailable if that needs a leave which this user cannot give."""

    @property
    def files(self) -> list[Path]:
        """Those that are installed."""
        return [path for path in map(self.path, NAMES) if path.exists()]

    def write(self, unit: Unit) -> Path:
        """Privately, since a proxy's address may hold a password."""
        path = self.path(unit.name)
        with explained(f"write {path}"):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_private(path, self.text(unit).encode())
        return path

    def remove(self) -> None:
        self.stop()
        for path in self.files:
            with explained(f"delete {path}"):
                path.unlink()


def call(*command: str, check: bool = True) -> Child:
    with explained(f"run {command[0]}"):
        child = Child(command, b"", foreign_variables(), seconds=_COMMAND_SECONDS).wait()
    if check and child.code != 0:
        raise Unavailable(f"`{' '.join(command)}` failed: {child.exceeded or ' '.join(child.output.split())}")
    return child
