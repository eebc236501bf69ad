"""A company as its files and teams make it, with the roles that the chairman has hired or changed since."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast
from zoneinfo import ZoneInfo

from kingclaw.company.outputs import DeliverableType, OutputType
from kingclaw.company.schema import (
    CEO,
    Channels,
    Config,
    Job,
    Limits,
    Memory,
    Order,
    PriceTable,
    Role,
    TeamEntry,
    Title,
)
from kingclaw.company.teams import Registry
from kingclaw.errors import NotFound, unknown
from kingclaw.lib.figures.vocabulary import Glossary, Vocabulary
from kingclaw.lib.words import Words
from proto import budgets

T = TypeVar("T")


class UnknownName(NotFound):
    def __init__(self, what: str, name: str, message: str) -> None:
        super().__init__(message)
        self.what, self.name = what, name


class ToolFile(NamedTuple):
    path: Path
    package: str | None  # None for a file in the home


@dataclass(frozen=True)
class Staff:
    """What the log has laid over the files. `company.staff.with_changes` makes it."""

    files: "Company | None" = None
    position: int = 0  # of the last event that it has seen
    changes: tuple[Any, ...] = ()  # the bodies of the stream of roles
    hired: list[str] = field(default_factory=list)  # dismissed ones too
    model_names: dict[str, str] = field(default_factory=dict)  # by role, at the endpoint of its `model`
    notes: dict[str, list[str]] = field(default_factory=dict)  # by role, what does not apply as he made it


@dataclass(frozen=True)
class Company:
    config: Config
    channels: Channels
    memory: Memory
    prices: PriceTable
    charter: str
    roles: dict[str, Role]
    personas: dict[str, str]
    orders: dict[str, Order]
    jobs: dict[str, Job]
    words: Words
    teams: Registry
    tools: dict[str, ToolFile]
    glossaries: tuple[Glossary, ...] = ()
    team_settings: dict[type, Any] = field(default_factory=dict)
    # What is left out because a team is off or broken: why, by what it is and its name.
    unavailable: dict[tuple[str, str], str] = field(default_factory=dict)
    absent_roles: dict[str, Role] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)  # of teams and tools, none of which stops the rest
    grantable_tools: tuple[str, ...] = ()  # those that a hired role may have
    staff: Staff = field(default_factory=Staff)

    @property
    def from_files(self) -> "Company":
        return self.staff.files or replace(self)

    def adopt(self, staffed: "Company") -> None:
        """The one change to a company that is in use. Tables are swapped whole, so a loop keeps its own."""
        for name in ("roles", "personas", "absent_roles", "unavailable", "staff"):
            object.__setattr__(self, name, getattr(staffed, name))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.glossaries)

    @property
    def limits(self) -> Limits:
        return self.config.limits

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.config.timezone)

    @property
    def today(self) -> date:
        return datetime.now(self.zone).date()

    @property
    def tools_in_use(self) -> list[str]:
        """A file in the home's `tools/` that nothing names may be any script, which importing would run."""
        named = {
            *self.config.common_tools,
            *(name for role in self.roles.values() for name in role.tools),
            *(step.call for order in self.orders.values() for step in order.steps),
        }
        return [
            name
            for name, file in self.tools.items()
            if (file.package or name in named) and ("tool", name) not in self.unavailable
        ]

    def settings_of(self, schema: type[T]) -> T:
        """What company.toml says for a team's `TeamSettings`."""
        return cast(T, self.team_settings[schema])

    def output_type(self, name: str) -> OutputType:
        """One that no installed team describes has nothing special about it."""
        return self.teams.find(OutputType, name) or OutputType(name)

    def deliverable(self, name: str) -> DeliverableType:
        if (found := self.teams.find(DeliverableType, name)) is None:
            raise self.unknown("deliverable", name, [each.name for each in self.teams.every(DeliverableType)])
        return found

    def unknown(self, what: str, name: str, known: Iterable[str]) -> UnknownName:
        why = self.unavailable.get((what, name))
        if why:
            return UnknownName(
                what, name, why if what == "team" else f"the {what} {name} is unavailable: {why}"
            )
        if what == "team" and name in self.teams.broken:
            return UnknownName(what, name, f"the team {name} is broken")
        return UnknownName(what, name, unknown(what, name, known) + self.teams.doubt)

    def require(self, what: str, name: str, known: Collection[str]) -> None:
        if name not in known or (what, name) in self.unavailable:
            raise self.unknown(what, name, known)

    def budget(self, name: str) -> budgets.Amount:
        """As the files seed it."""
        kind, _, role = name.partition("/")
        usual = getattr(self.config.budgets, kind)
        own = self.roles[role].budget if role in self.roles else usual
        usd = usual.usd if own.usd is None else own.usd
        return budgets.Amount(usual.tokens if own.tokens is None else own.tokens, round(usd * budgets.MICRO))

    def find_budget(self, typed: str) -> str:
        """The name of a company-wide budget, or of the budget of the role that was typed."""
        wanted = _spelling(typed).removeprefix(budgets.ROLE)
        if wanted in budgets.COMPANY_WIDE and not typed.startswith(budgets.ROLE):
            return wanted
        if role := _find(wanted, self.roles):
            return budgets.of_role(role)
        raise NotFound(unknown("budget", typed, [*budgets.COMPANY_WIDE, *self.roles]))

    def moment(self, at: datetime) -> str:
        """A recent time, briefly."""
        return f"{at.astimezone(self.zone):%m/%d %H:%M}"

    def text(self, title: Title) -> str:
        """A title in the company's language, or else in the one that it has."""
        if isinstance(title, str):
            return title
        return title.get(self.config.language) or next(iter(title.values()))

    def title_of(self, role: str) -> str:
        known = self.roles.get(role) or self.absent_roles.get(role)
        return self.text(known.title) if known else self.words.get(f"role.{role}", role)

    def title_of_team(self, team: str) -> str:
        return self.text(self.config.teams[team].title or team)

    def channel_of(self, role: str) -> str:
        team = self.roles[role].team if role in self.roles else ""
        return self.channels.roles.get(role) or self.channels.teams.get(team, self.channels.routes.dashboard)

    def find_role(self, typed: str) -> str:
        """The name of the role that was typed, by name or by title."""
        if name := _find(_spelling(typed), self.roles):
            return name
        raise self.unknown("role", _find(_spelling(typed), self.absent_roles) or typed, self.roles)

    def find_team(self, typed: str) -> str | None:
        wanted, teams = _spelling(typed), self.config.teams
        return _find(wanted, teams) or _find(wanted.removesuffix("團隊").removesuffix("_team"), teams)

    def find_order(self, typed: str) -> str:
        if _spelling(typed) not in self.orders:
            raise self.unknown("order", typed, self.orders)
        return _spelling(typed)

    def gather(self, names: list[str] | tuple[str, ...]) -> tuple[list[str], str]:
        """Who takes part in a discussion among these teams or roles, and who concludes it."""
        members: list[str] = []
        leads = set()
        for typed in names:
            if team := self.find_team(typed):
                members += [name for name, role in self.roles.items() if role.team == team]
            elif member := _find(_spelling(typed), self.roles):
                members.append(member)
                team = self.roles[member].team
            else:
                what = next((w for w in ("team", "role") if (w, typed) in self.unavailable), "team or role")
                raise self.unknown(what, typed, [*self.config.teams, *self.roles])
            leads.add(self.config.teams[team].lead or CEO)
        lead = leads.pop() if len(leads) == 1 else CEO
        lead = lead if lead in self.roles else CEO
        return list(dict.fromkeys(members)) or [lead], lead


def _spelling(typed: str) -> str:
    return "_".join(typed.lower().replace("-", " ").split())


def _find(wanted: str, known: Mapping[str, Role | TeamEntry]) -> str | None:
    """A name comes before any title."""
    if wanted in known:
        return wanted
    for name, each in known.items():
        title = each.title or name
        if wanted in map(_spelling, [title] if isinstance(title, str) else title.values()):
            return name
    return None
