"""What a task hands in. The descriptions are read by the model that fills the fields."""

import re
from typing import Annotated, Any, Literal

import msgspec

from proto.base import Strict, Text, doc

Price = Annotated[float, msgspec.Meta(gt=0)]
AtLeastOne = msgspec.Meta(min_length=1)


class Deliverable(Strict, frozen=True):
    summary: Annotated[Text, doc("Your conclusion in two or three sentences that stand alone.")]


class Report(Deliverable, frozen=True):
    body: Annotated[Text, doc("The full work, in Markdown.")]


class BriefingItem(Strict, frozen=True):
    fact: Text
    source: Annotated[Text, doc("The tool result, file or message that this came from.")]
    date: Annotated[Text, doc("The date of the fact, YYYY-MM-DD.")]
    impact: Literal["bullish", "bearish", "neutral"]


class Briefing(Deliverable, frozen=True):
    items: Annotated[list[BriefingItem], doc("Most important first. Only what you have a source for.")]
    gaps: Annotated[list[Text], doc("What a trader would want to know that you had no source for.")]
    material_for: Annotated[
        tuple[str, ...],
        doc(
            "Watchlist symbols with news that could overturn a thesis, such as a surprise in earnings. Rare."
        ),
    ] = ()


class PriceLevel(Strict, frozen=True):
    price: Annotated[Price, doc("Exactly as a tool gave it.")]
    basis: Annotated[Text, doc("Why it matters: which high or low, when, how often tested.")]


class MarketStructure(Deliverable, frozen=True):
    trend: Literal["up", "down", "range"]
    supports: Annotated[list[PriceLevel], doc("Nearest first.")]
    resistances: Annotated[list[PriceLevel], doc("Nearest first.")]
    volatility: Annotated[Text, doc("The size of an ordinary move, and what it means for a stop.")]
    scenarios: Annotated[list[Text], AtLeastOne, doc("If price does X, the structure becomes Y.")]


class Argument(Strict, frozen=True):
    claim: Text
    evidence: Annotated[Text, doc("The figure or fact, with its date and where it came from.")]


class Case(Deliverable, frozen=True):
    arguments: Annotated[list[Argument], AtLeastOne, doc("Strongest first.")]
    target_price: Price | None
    invalidation_price: Annotated[Price | None, doc("A close beyond this proves the case wrong.")]
    weakest_point: Text
    confidence: Literal["low", "medium", "high"]


class Strategy(Deliverable, frozen=True):
    direction: Literal["long", "short", "long_short", "no_trade"]
    entry: Annotated[Text, doc("Exact rules on bars, with every parameter. For no_trade: what to wait for.")]
    exit: Annotated[Text, doc("Exact rules, including the stop.")]
    sizing: Annotated[Text, doc("The position as a fraction of equity, at most 1, and why.")]
    invalidation_price: Annotated[Price | None, doc("A close beyond this ends today's thesis.")]
    strongest_objection: Annotated[Text, doc("The best argument against this, and your answer to it.")]
    risks: Annotated[list[Text], AtLeastOne]


class Backtest(Deliverable, frozen=True):
    run: Annotated[
        int, doc("The `run` number of your backtest to hand in. Its code and figures are attached.")
    ]
    deviations: Annotated[list[Text], doc("Each place where the code had to interpret the strategy's rules.")]


class MeasuredBacktest(Backtest, frozen=True):
    """A backtest as stored: code copies these fields from the tool's event."""

    code: str
    figures: dict[str, Any]
    curve: str  # the hash of the stored equity curve
    runs_tried: int
    tool_event: str


class Analysis(Deliverable, frozen=True):
    assessment: Annotated[
        Literal["supported", "mixed", "unsupported"], doc("Whether the data supports the claim examined.")
    ]
    findings: Annotated[list[Text], AtLeastOne, doc("Each with its figure.")]
    caveats: list[Text]


class Review(Deliverable, frozen=True):
    verdict: Literal["pass", "revise", "block"]
    role: Annotated[str | None, doc("The role whose work is at fault. Required for revise; null for pass.")]
    findings: Annotated[list[Text], doc("Each: what is wrong, where, and what would settle it.")]

    def __post_init__(self) -> None:
        if self.verdict != "pass" and not self.findings:
            raise ValueError(f"a {self.verdict} verdict needs at least one finding")


class OutwardCopy(Deliverable, frozen=True):
    audience: Annotated[Text, doc("Who will read it, and where.")]
    placement: Annotated[Literal["paid", "unpaid"], doc("Paid if any money goes into showing it: an ad.")]
    text: Annotated[Text, doc("Exactly what would be published.")]
    claims_to_check: Annotated[list[Text], doc("Factual claims in the text that you could not verify.")]


class SourceFile(Strict, frozen=True):
    path: Annotated[Text, doc("Relative, with / between folders.")]
    content: str

    def __post_init__(self) -> None:
        parts = self.path.lower().split("/")
        if {"", ".", "..", ".git"} & {*parts} or not re.fullmatch(r"[^\\:\x00-\x1f]{1,200}", self.path):
            raise ValueError("a path must be relative, of 200 characters at most, and without .. or .git")


class EngineeringDelivery(Deliverable, frozen=True):
    """As stored, it also has `checks` and `schema_signs`, which code attaches."""

    database: Annotated[Literal["changed", "unchanged"], doc("Whether it changes any database's schema.")]
    how_to_check: Annotated[Text, doc("How to verify what the automatic checks cannot.")]
    risks: list[Text]
    files: Annotated[list[SourceFile], msgspec.Meta(min_length=1, max_length=100)]

    def __post_init__(self) -> None:
        if len({file.path.lower() for file in self.files}) < len(self.files):
            raise ValueError("two files have the same path")
        if sum(len(file.content) for file in self.files) > 1_000_000:
            raise ValueError("the files may have 1,000,000 characters in all")


class Retirement(Strict, frozen=True):
    id: Text
    reason: Annotated[str, msgspec.Meta(max_length=2000)]


class Consolidation(Deliverable, frozen=True):
    add: Annotated[
        list[Annotated[Text, msgspec.Meta(max_length=2000)]],
        msgspec.Meta(max_length=20),
        doc("New entries. Each is one fact or lesson that stands alone, with its date."),
    ]
    retire: Annotated[list[Retirement], doc("Entries to take out of the file. They stay searchable.")]


class Digest(Deliverable, frozen=True):
    """As stored, it also has `diff`: the State Diff that it was written on, which code attaches."""


DELIVERABLES: dict[str, type[Deliverable]] = {
    "report": Report,
    "briefing": Briefing,
    "market_structure": MarketStructure,
    "case": Case,
    "strategy": Strategy,
    "backtest": Backtest,
    "analysis": Analysis,
    "review": Review,
    "outward_copy": OutwardCopy,
    "engineering_delivery": EngineeringDelivery,
    "compaction": Consolidation,
    "dream": Consolidation,
    "digest": Digest,
}

# These change a role's memory file of this kind. They are made from private notes, so nothing passes them on.
CONSOLIDATES: dict[str, Literal["memory", "dream"]] = {"compaction": "memory", "dream": "dream"}

# Outputs that no model is ever shown. A strategy's held-out score is worth something only while it is unseen.
SEALED = frozenset({*CONSOLIDATES, "holdout_score"})

# These pass review before they move on, however the work was started. No company file can change that.
GATED = frozenset({"strategy", "backtest", "outward_copy", "engineering_delivery"})

# The type of a send's output, `{"text": ...}`. A call's output has its tool's name as its type.
ANSWER = "answer"
