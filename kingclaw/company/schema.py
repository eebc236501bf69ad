"""The shape of each company file. `docs/operator/company-files.md` explains the keys."""

from datetime import date
from typing import Annotated, Any, Literal

import msgspec

from kingclaw.company.connections import VARIABLE_PATTERN, Connector, McpServer, Seconds
from kingclaw.company.providers import Provider
from kingclaw.company.sandbox import SandboxConfig
from kingclaw.lib.words import Language
from proto import budgets
from proto.base import Strict, Text
from proto.company_events import ProfileInput
from proto.cron import Minutes
from proto.plan import ApprovalKind
from proto.quiet_hours import Hours
from proto.task_events import Api

# Roles that code calls on by name.
CEO, SECRETARY, REVIEWER = "ceo", "secretary", "reviewer"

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
    probe_seconds: Seconds = 2
    probe_max_seconds: Seconds = 120
    outage_notice_seconds: Seconds = 120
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
    provider: Provider | None = None
    api_key_env: Annotated[str, msgspec.Meta(pattern=VARIABLE_PATTERN)] | None = None
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh"] | None = None
    max_output_tokens: Annotated[int, msgspec.Meta(ge=16, le=10**7)] | None = None
    context_tokens: Annotated[int, msgspec.Meta(ge=4000, le=10**8)] | None = None
    concurrent_calls: Count | None = None
    fallbacks: Annotated[tuple[str, ...], msgspec.Meta(max_length=5)] | None = None
    vision: bool | None = None  # whether it can see pictures. Left out, its name decides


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
    as_of: date | None = None
    cached: Dollars | None = None
    cache_write: Dollars | None = None


# As dear as the dearest models in common use.
CAUTIOUS_PRICE = Price(input=10, output=50)


class Rate(Strict, frozen=True):
    per_usd: Annotated[float, msgspec.Meta(ge=1e-6, le=1e7)]
    as_of: date


class PriceTable(Strict, frozen=True):
    currency: str
    rates: dict[str, Rate]
    models: dict[Text, Price]
    unknown: Price = CAUTIOUS_PRICE  # for a model that has no known price

    @property
    def per_usd(self) -> float:
        return 1 if self.currency == "USD" else self.rates[self.currency].per_usd


class Embedding(Strict, frozen=True):
    """With no `base_url`, the model is a Hugging Face name or a folder, and runs in this process."""

    model: Text = "ibm-granite/granite-embedding-107m-multilingual"  # or "none"
    base_url: Text | None = None
    api_key_env: Annotated[str, msgspec.Meta(pattern=VARIABLE_PATTERN)] | None = None


class Speech(Strict, frozen=True):
    """The transcription endpoint. With no `base_url`, it is the OpenAI-compatible server in use."""

    model: Text = "gpt-transcribe"  # or "none"
    base_url: Text | None = None
    api_key_env: Annotated[str, msgspec.Meta(pattern=VARIABLE_PATTERN)] | None = None
    usd_per_minute: Dollars | None = None


class Images(Strict, frozen=True):
    """The image endpoint. With no `base_url`, it is the OpenAI-compatible server in use."""

    model: Text = "gpt-image-2.5-flare"  # or "none"
    base_url: Text | None = None
    api_key_env: Annotated[str, msgspec.Meta(pattern=VARIABLE_PATTERN)] | None = None
    quality: Literal["low", "medium", "high", "auto"] = "medium"
    usd_per_image: Dollars | None = None
    per_task: Annotated[int, msgspec.Meta(ge=1, le=20)] = 4


class TeamEntry(Strict, frozen=True):
    """An installed team brings its own title and lead."""

    title: Title | None = None
    lead: str | None = None
    enabled: bool = True
    position: Annotated[int, msgspec.Meta(ge=0)] = 50  # in lists, lower ones come first


class Config(Strict, frozen=True):
    language: Language
    timezone: str
    teams: dict[Name, TeamEntry]
    models: dict[Name, Model]
    budgets: Budgets
    common_tools: tuple[str, ...] = ()
    feeds: dict[Name, dict[Text, str]] = msgspec.field(default_factory=dict)  # by topic, then name
    profile: ProfileInput = ProfileInput()
    connectors: dict[str, Connector] = msgspec.field(default_factory=dict)  # by kind of approval
    mcp: dict[Name, McpServer] = msgspec.field(default_factory=dict)
    embedding: Embedding = Embedding()
    speech: Speech = Speech()
    sandbox: SandboxConfig = SandboxConfig()
    images: Images = Images()
    limits: Limits = Limits()
    quiet_hours: Hours = ""  # until he sets his own
    retention_days: Annotated[int, msgspec.Meta(ge=7, le=36_500)] | None = None


class Role(Strict, frozen=True):
    title: Title
    team: str
    deliverable: str = "report"
    model: str = "default"
    budget: Budget = Budget()
    tools: tuple[str, ...] = ()
    may_ask: tuple[str, ...] = ()
    work_words: tuple[Text, ...] = ()  # what he calls its work, by which a send-back finds its author
    not_work_words: tuple[Text, ...] = ()  # longer words that only happen to hold one of those


class Turn(Strict, frozen=True):
    role: str
    title: Title
    task: Text


class EndWhen(Strict, frozen=True):
    field: Text
    equals: str | bool | int
    reason: Title


class BackWhen(Strict, frozen=True):
    field: Text
    step: Text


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
    deliverable: Name | None = None  # in place of the role's own
    for_each: Literal["role_with_new_notes"] | None = None
    reviews: tuple[str, ...] = ()
    role: str | None = None
    arguments: dict[str, Any] | None = None
    members: tuple[str, ...] = ()
    turns: Annotated[tuple[Turn, ...], msgspec.Meta(max_length=50)] = ()
    end_when: EndWhen | None = None
    back_when: BackWhen | None = None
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
    optional_params: tuple[Name, ...] = ()
    direct: bool = False  # its result goes to the chairman as it is, with no turn of the CEO's


class Job(Strict, frozen=True):
    agent: str
    task: Title
    cron: str | None = None
    every: str | None = None
    tz: str | None = None
    enabled: bool = True
    brief: str = ""
    order: str | None = None
    needs: tuple[str, ...] = ()
    catch_up: Minutes | None = None
    silent: bool = False  # its results are not posted
    name: Title | None = None  # what he sees it as, if not its task


class Timetable(Strict, frozen=True):
    jobs: dict[Name, Job]


class Category(Strict, frozen=True):
    title: Title
    channels: dict[ChannelName, Title]  # name -> topic
    position: int = 50  # lower ones come first


class Routes(Strict, frozen=True):
    dashboard: str
    approvals: str
    errors: str
    minutes: str
    decisions: str


class Channels(Strict, frozen=True):
    categories: dict[Name, Category]
    routes: Routes
    teams: dict[str, str] = msgspec.field(default_factory=dict)  # where a team's work goes
    roles: dict[str, str] = msgspec.field(default_factory=dict)  # exceptions to that
    discussions: dict[str, str] = msgspec.field(default_factory=dict)  # by team, beside the minutes

    @property
    def names(self) -> list[str]:
        return [name for category in self.categories.values() for name in category.channels]


class Shelf(Strict, frozen=True):
    writers: tuple[str, ...] | None = None
    readers: tuple[str, ...] | None = None


class Shelves(Strict, frozen=True):
    memory: Shelf = Shelf()
    notes: Shelf = Shelf()
    profile: bool = False  # the chairman's profile is kept in its MEMORY.md


class Memory(Strict, frozen=True):
    roles: dict[str, Shelves]
