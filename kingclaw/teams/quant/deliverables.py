"""What the quant roles hand in. The model that fills a field reads its description."""

import json
from typing import Annotated, Any, Literal

import msgspec

from kingclaw.sdk import BadInput, Content, Submission
from proto.base import Strict, Text, doc
from proto.deliverables import AtLeastOne, Deliverable

Price = Annotated[float, msgspec.Meta(gt=0)]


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


def attach_run(submission: Submission) -> Content:
    """The model only points at a run. Its code and figures are copied from the tool's own event."""
    report: Backtest = submission.deliverable
    runs = {
        returned.result["run"]: (event_id, returned.call, returned.result)
        for event_id, returned in submission.results
        if returned.call.name == "backtest" and returned.result is not None
    }
    if report.run not in runs:
        choices = f"choose from {sorted(runs)}" if runs else "call the backtest tool first"
        raise BadInput(f"you have no successful backtest with run {report.run}; {choices}")
    event_id, call, result = runs[report.run]
    measured = MeasuredBacktest(
        **msgspec.structs.asdict(report),
        code=json.loads(call.arguments)["code"],
        figures=result["figures"],
        curve=result["curve"],
        runs_tried=len(runs),
        tool_event=str(event_id),
    )
    return dict(msgspec.to_builtins(measured))
