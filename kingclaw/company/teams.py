"""Teams, and the registry that finds them. The core asks it for extensions by type, and names no team."""

import functools
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from traceback import extract_tb
from typing import ClassVar, TypeVar

import structlog

from kingclaw.errors import BadInput, KingClawError
from kingclaw.platform.text import clip

ENTRY_POINT = "kingclaw.teams"
MANAGEMENT = "management"  # the core's own team

logger = structlog.get_logger()


@dataclass(frozen=True)
class Extension:
    """Something that a team adds in code. Each subclass stands beside the layer that uses it."""

    name: str
    # What its names are called, if no two teams may use the same one.
    NAMESPACE: ClassVar[str | None] = None


E = TypeVar("E", bound=Extension)
T = TypeVar("T")


class Team:
    """What an entry point in `kingclaw.teams` names: `Team(__name__, *extensions)`.

    The folder of that module holds the team's company files, `words/` and `tools/`.
    """

    def __init__(self, module: str, *extensions: Extension) -> None:
        for extension in extensions:
            if not isinstance(extension, Extension):
                raise BadInput(f"{extension!r} is none of the SDK's extensions")
        self.package = sys.modules[module].__package__ or ""
        self.folder = Path(sys.modules[module].__file__ or "").parent
        self.extensions = extensions


@dataclass(frozen=True)
class Registry:
    installed: Mapping[str, Team]  # those that load, on or off
    broken: Mapping[str, str] = field(default_factory=dict)  # with the cause
    off: frozenset[str] = frozenset()

    @property
    def doubt(self) -> str:
        """What to add when a name is not found."""
        return f" (or it belongs to a team that is broken: {', '.join(self.broken)})" if self.broken else ""

    def every(self, kind: type[E], *, even_off: bool = False) -> list[E]:
        return [
            extension
            for name, team in self.installed.items()
            if even_off or name not in self.off
            for extension in team.extensions
            if isinstance(extension, kind)
        ]

    def find(self, kind: type[E], name: str) -> E | None:
        """A team that is switched off counts, so that its old flows still show."""
        return next((each for each in self.every(kind, even_off=True) if each.name == name), None)

    def without(self, name: str, cause: str) -> "Registry":
        others = {other: team for other, team in self.installed.items() if other != name}
        return Registry(others, {**self.broken, name: cause}, self.off)


@functools.cache
def discover() -> Registry:
    """Ours come first, so that no other team can take the name of one of our gated deliverables."""
    installed, broken = dict[str, Team](), dict[str, str]()
    for entry in sorted(
        entry_points(group=ENTRY_POINT), key=lambda e: (_package_of(e) != "kingclaw", e.name)
    ):
        if entry.name in (MANAGEMENT, *installed, *broken):
            broken[f"{entry.name} (of {_package_of(entry)})"] = "another team has that name"
            continue
        try:
            with foreign_code():
                team = entry.load()
            if not isinstance(team, Team):
                raise BadInput(f"{entry.value} is not a kingclaw.sdk.Team")
            installed[entry.name] = team
        except BadInput as error:
            broken[entry.name] = str(error)
    return Registry(installed, broken)


@contextmanager
def foreign_code() -> Iterator[None]:
    """What a team's or a tool's code raises becomes BadInput, and what it prints spoils no `--json`."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        raise BadInput(explain_crash(error)) from error


def attempt(about: str, run: Callable[[], T]) -> T | None:
    """For a team's or a tool's code that the work can do without. A failure is logged, and gives None."""
    try:
        with foreign_code():
            return run()
    except BadInput as error:
        logger.error("team_code_failed", about=about, error=str(error))
        return None


def explain_crash(error: BaseException, blank: Callable[[str], str] = str) -> str:
    """`blank` sees the message before it is clipped, since half a key is not recognised."""
    if isinstance(error, KingClawError):
        return blank(str(error))
    if isinstance(error, SyntaxError):
        return f"{type(error).__name__}: {error.msg} ({error.filename}, line {error.lineno})"
    frame = extract_tb(error.__traceback__)[-1]
    # The import machinery's own frames would tell him nothing.
    place = "" if frame.filename.startswith("<") else f" ({frame.filename}, line {frame.lineno})"
    return f"{type(error).__name__}: {clip(blank(str(error)), 300)}{place}"


def _package_of(entry: EntryPoint) -> str:
    return entry.dist.name if entry.dist else entry.module
