"""What the quant roles hand in. The model that fills a field reads its description."""

import json
from typing import Annotated, Any, Literal

import msgspec

from kingclaw.sdk import BadInput, Content, Submission
from kingclaw.teams.quant.score.calls import SIDES
from proto.base import Strict, Text, doc
from proto.deliverables import AtLeastOne, Deliverable

Price = Annotated[float, msgspec.Meta(gt=0)]
# With a target and an invalidation price, these make a call that code can settle.
Horizon = Annotated[
    Annotated[int, msgspec.Meta(ge=5, le=365)] | None,
    doc("Calendar days from the last bar within which you expect the target. Code then settles your call."),
]
Probability = Annotated[
    Annotated[float, msgspec.Meta(gt=0, le=0.99)] | None,
    doc("The chance, as a fraction, that the target comes before the invalidation and within the horizon."),
]
Confidence = Literal["low", "medium", "high"]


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
    confidence: Confidence
    horizon_days: Horizon = None
    probability: Probability = None


class HoldingAdvice(Strict, frozen=True):
    action: Literal["hold", "add", "reduce", "exit"]
    reason: Annotated[Text, doc("One or two sentences, with the price that would change it.")]


class Strategy(Deliverable, frozen=True):
    direction: Literal["long", "short", "long_short", "no_trade"]
    entry: Annotated[Text, doc("Exact rules on bars, with every parameter. For no_trade: what to wait for.")]
    exit: Annotated[Text, doc("Exact rules, including the stop.")]
    sizing: Annotated[Text, doc("The position as a fraction of equity, at most 1, and why.")]
    invalidation_price: Annotated[Price | None, doc("A close beyond this ends today's thesis.")]
    strongest_objection: Annotated[Text, doc("The best argument against this, and your answer to it.")]
    risks: Annotated[list[Text], AtLeastOne]
    risk_per_trade: Annotated[
        Annotated[float, msgspec.Meta(gt=0, le=0.25)] | None,
        doc("The fraction of equity that you promise a stopped trade loses: 0.01 is 1%. Null with no stop."),
    ] = None
    target_price: Annotated[Price | None, doc("Where today's thesis says that price is going.")] = None
    horizon_days: Horizon = None
    probability: Probability = None
    confidence: Confidence | None = None
    max_position: Annotated[
        Annotated[float, msgspec.Meta(gt=0, le=1)] | None,
        doc("The largest fraction of equity that the rule ever holds, long or short."),
    ] = None
    if_held: Annotated[
        HoldingAdvice | None, doc("What he should do today with his own holding. Null if he has none.")
    ] = None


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


def check_case(submission: Submission) -> None:
    _check_call(submission, SIDES.get(submission.role))


def check_strategy(submission: Submission) -> None:
    if (direction := submission.deliverable.direction) != "no_trade":
        _check_call(submission, SIDES.get(direction))


def _check_call(submission: Submission, side: int | None) -> None:
    """A call that is right or wrong as soon as it is made would spoil its author's record."""
    call: Case | Strategy = submission.deliverable
    target, invalidation = call.target_price, call.invalidation_price
    if call.probability is not None and None in (target, invalidation, call.horizon_days):
        raise BadInput("a `probability` needs a `target_price`, an `invalidation_price` and `horizon_days`")
    if target and invalidation:
        if target == invalidation:
            raise BadInput("`target_price` and `invalidation_price` must differ")
        side = side or (1 if target > invalidation else -1)
    if side is None:
        return
    ahead, behind = ("above", "below")[::side]
    if target and invalidation and (target - invalidation) * side < 0:
        raise BadInput(f"on your side, `target_price` must be {ahead} `invalidation_price`")
    if (close := submission.earlier.get("price_stats", {}).get("last_close")) is None:
        return
    if target and (target - close) * side <= 0:
        raise BadInput(f"`target_price` must be {ahead} the last close, {close}, or null")
    if invalidation and (invalidation - close) * side > 0:
        raise BadInput(f"`invalidation_price` must be {behind} the last close, {close}, or null")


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
    breaches = {"breaches": result["breaches"]} if result.get("breaches") else {}
    return {**msgspec.to_builtins(measured), **breaches}
