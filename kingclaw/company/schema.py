"""The shape of each company file. `docs/company-files.md` explains the keys."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

import msgspec

from kingclaw.company.connections import VARIABLE_PATTERN, Address, Checks, Connector, McpServer, Seconds
from kingclaw.errors import NotFound, unknown
from kingclaw.lib.words import Language, Words
from proto import budgets
from proto.base import Strict, Text
from proto.company_events import Profile
from proto.cron import Minutes, Need
from proto.plan import ApprovalKind
from proto.task_events import Api

# Roles that code calls on by name.
CEO, SECRETARY, REVIEWER = "ceo", "secretary", "reviewer"
BRAND = "strategy_director"  # whose MEMORY.md the chairman's profile seeds

NAME_PATTERN = r"^[a-z][a-z0-9_]{0,47}\Z"
Name = Annotated[str, msgspec.Meta(pattern=NAME_PATTERN)]
ChannelName = Annotated[str, msgspec.Meta(min_length=1, max_length=100)]
Title = Text | Annotated[dict[Language, Text], msgspec.Meta(min_length=1)]
Count = Annotated[int, msgspec.Meta(ge=1, le=1000)]
Dollars = Annotated[float, msgspec.Meta(ge=0, le=100_000)]  # per million tokens

MAX_STEPS = 100


class Limits(Strict, frozen=True):
    model_seconds: Seconds = 300
    model_attempts: Count = 4
    retry_seconds: Seconds = 2
    tool_seconds: Seconds = 120
    task_seconds: Seconds = 1800
    task_turns: Count = 30
    corrections: Count = 3
    revisions: Annotated[int, msgspec.Meta(ge=0, le=3)] = 3
    questions_per_role: Annotated[int, msgspec.Meta(ge=1, le=5)] = 5
    questions_per_chain: Count = 16
    flows_per_message: Annotated[int, msgspec.Meta(ge=1, le=100)] = 12
    memory_characters: Annotated[int, msgspec.Meta(ge=200, le=100_000)] = 8000
    notes_characters: Annotated[int, msgspec.Meta(ge=0, le=100_000)] = 3000
    result_characters: Annotated[int, msgspec.Meta(ge=1000, le=1_000_000)] = 30_000
    concurrent_tasks: Count = 256
    lease_seconds: Annotated[float, msgspec.Meta(ge=1, le=300)] = 8
    drain_seconds: Seconds = 20


class Model(Strict, frozen=True):
    name: Text | None = None
    base_url: Text | None = None
    api: Api | None = None
    api_key_env: Annotated[str, msgspec.Meta(pattern=VARIABLE_PATTERN)] | None = None
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh"] | None = None
    max_output_tokens: Annotated[int, msgspec.Meta(ge=16, le=10**7)] | None = None
    context_tokens: Annotated[int, msgspec.Meta(ge=4000, le=10**8)] | None = None
    concurrent_calls: Count | None = None
    fallbacks: Annotated[tuple[str, ...], msgspec.Meta(max_length=5)] | None = None


class Budget(Strict, frozen=True):
    tokens: Annotated[int, msgspec.Meta(ge=0, le=budgets.MAX_TOKENS)] | None = None
    usd: Annotated[float, msgspec.Meta(ge=0, le=budgets.MAX_USD)] | None = None


class Budgets(Strict, frozen=True):
    task: Budget
    flow: Budget
    role: Budget
    day: Budget
    month: Budget
    reserve: Budget


class Price(Strict, frozen=True):
    input: Dollars
    output: Dollars
    as_of: date
    cached: Dollars | None = None
    cache_write: Dollars | None = None


class Rate(Strict, frozen=True):
    per_usd: Annotated[float, msgspec.Meta(ge=1e-6, le=1e7)]
    as_of: date


class PriceTable(Strict, frozen=True):
    currency: str
    rates: dict[str, Rate]
    models: dict[Text, Price]

    @property
    def per_usd(self) -> float:
        return 1 if self.currency == "USD" else self.rates[self.currency].per_usd


class Embedding(Strict, frozen=True):
    """With no `base_url`, the model is a Hugging Face name or a folder, and runs in this process."""

    model: Text = "ibm-granite/granite-embedding-107m-multilingual"  # or "none"
    base_url: Text | None = None
    api_key_env: Annotated[str, msgspec.Meta(pattern=VARIABLE_PATTERN)] | None = None


class Team(Strict, frozen=True):
    title: Title
    lead: str


class Config(Strict, frozen=True):
    language: Language
    timezone: str
    teams: dict[Name, Team]
    models: dict[Name, Model]
    budgets: Budgets
    common_tools: tuple[str, ...] = ()
    feeds: dict[Name, dict[Text, str]] = msgspec.field(default_factory=dict)  # by topic, then name
    profile: Profile = Profile()
    ad_exports: Annotated[tuple[Address, ...], msgspec.Meta(max_length=10)] = ()
    connectors: dict[str, Connector] = msgspec.field(default_factory=dict)  # by kind of approval
    mcp: dict[Name, McpServer] = msgspec.field(default_factory=dict)
    checks: Checks = Checks()
    embedding: Embedding = Embedding()
    limits: Limits = Limits()


class Role(Strict, frozen=True):
    title: Title
    team: str
    deliverable: str = "report"
    model: str = "default"
    budget: Budget = Budget()
    tools: tuple[str, ...] = ()
    may_ask: tuple[str, ...] = ()


class Turn(Strict, frozen=True):
    role: str
    title: Title
    task: Text


class EndWhen(Strict, frozen=True):
    field: Text
    equals: str | bool | int
    reason: Title


class OrderStep(Strict, frozen=True):
    id: Name
    title: Title | None = None
    after: tuple[str, ...] = ()
    when: Literal["triggered"] | None = None
    # Exactly one of these five says what the step is.
    spawn: str | None = None
    send: str | None = None
    call: str | None = None
    discuss: Text | None = None
    approve: ApprovalKind | None = None

    task: Text | None = None
    deliverable: Literal["compaction", "dream", "digest"] | None = None
    for_each: Literal["role_with_new_notes"] | None = None
    reviews: tuple[str, ...] = ()
    role: str | None = None
    arguments: dict[str, Any] | None = None
    members: tuple[str, ...] = ()
    turns: Annotated[tuple[Turn, ...], msgspec.Meta(max_length=50)] = ()
    end_when: EndWhen | None = None
    packet: dict[Name, str] | None = None
    revise: str | None = None


class Order(Strict, frozen=True):
    title: Title
    steps: Annotated[tuple[OrderStep, ...], msgspec.Meta(min_length=1, max_length=MAX_STEPS)]
    params: tuple[Name, ...] = ()
    files: tuple[Name, ...] = ()
    optional_files: tuple[Name, ...] = ()
    on: str | None = None
    dated_by: str | None = None


class Job(Strict, frozen=True):
    agent: str
    task: Title
    cron: str | None = None
    every: str | None = None
    tz: str | None = None
    enabled: bool = True
    brief: str = ""
    order: str | None = None
    needs: tuple[Need, ...] = ()
    catch_up: Minutes | None = None


class Timetable(Strict, frozen=True):
    jobs: dict[Name, Job]


class Category(Strict, frozen=True):
    title: Title
    channels: dict[ChannelName, Title]  # name -> topic


class Routes(Strict, frozen=True):
    dashboard: str
    approvals: str
    errors: str
    minutes: str
    decisions: str


class Channels(Strict, frozen=True):
    categories: dict[Name, Category]
    routes: Routes
    teams: dict[str, str]  # where a team's work goes
    roles: dict[str, str]  # exceptions to that
    discussions: dict[str, str]  # by team, beside the minutes

    @property
    def names(self) -> list[str]:
        return [name for category in self.categories.values() for name in category.channels]


class Shelf(Strict, frozen=True):
    writers: tuple[str, ...] | None = None
    readers: tuple[str, ...] | None = None


class Shelves(Strict, frozen=True):
    memory: Shelf = Shelf()
    notes: Shelf = Shelf()


class Memory(Strict, frozen=True):
    roles: dict[str, Shelves]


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

    @property
    def limits(self) -> Limits:
        return self.config.limits

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.config.timezone)

    @property
    def today(self) -> date:
        return datetime.now(self.zone).date()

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
        return (
            self.text(self.roles[role].title) if role in self.roles else self.words.get(f"role.{role}", role)
        )

    def channel_of(self, role: str) -> str:
        team = self.roles[role].team if role in self.roles else ""
        return self.channels.roles.get(role) or self.channels.teams.get(team, self.channels.routes.dashboard)

    def find_role(self, typed: str) -> str:
        """The name of the role that was typed, by name or by title."""
        if name := _find(_spelling(typed), self.roles):
            return name
        raise NotFound(unknown("role", typed, self.roles))

    def find_team(self, typed: str) -> str | None:
        wanted, teams = _spelling(typed), self.config.teams
        return _find(wanted, teams) or _find(wanted.removesuffix("團隊").removesuffix("_team"), teams)

    def find_order(self, typed: str) -> str:
        if _spelling(typed) not in self.orders:
            raise NotFound(unknown("order", typed, self.orders))
        return _spelling(typed)

    def gather(self, names: list[str] | tuple[str, ...]) -> tuple[list[str], str]:
        """Who takes part in a discussion among these teams or roles, and who concludes it."""
        members: list[str] = []
        leads = set()
        for typed in names:
            if team := self.find_team(typed):
                members += [name for name, role in self.roles.items() if role.team == team]
            else:
                try:
                    members.append(self.find_role(typed))
                except NotFound:
                    raise NotFound(
                        unknown("team or role", typed, [*self.config.teams, *self.roles])
                    ) from None
                team = self.roles[members[-1]].team
            leads.add(self.config.teams[team].lead)
        lead = leads.pop() if len(leads) == 1 else CEO
        return list(dict.fromkeys(members)) or [lead], lead


def _spelling(typed: str) -> str:
    return "_".join(typed.lower().replace("-", " ").split())


def _find(wanted: str, known: Mapping[str, Role | Team]) -> str | None:
    """A name comes before any title."""
    if wanted in known:
        return wanted
    for name, each in known.items():
        if wanted in map(_spelling, [each.title] if isinstance(each.title, str) else each.title.values()):
            return name
    return None
