"""Checks a deliverable against its step, and attaches what code measured."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec

from kingclaw.errors import BadInput
from kingclaw.lib.figures.evidence import Measured, measured_in, proposed_in, trace
from kingclaw.lib.figures.prose import Figure
from kingclaw.views.dossier import Dossier
from proto.deliverables import (
    ANSWER,
    DELIVERABLES,
    SEALED,
    Analysis,
    Backtest,
    Briefing,
    Case,
    Digest,
    MarketStructure,
    MeasuredBacktest,
    Report,
    Review,
    Strategy,
)
from proto.plan import CHAIRMAN, Step
from proto.task_events import READ_RESULT
from proto.work import Assignment
from services.agents.citations import citations
from services.agents.state import TaskState

MAX_CHARTS = 4

_QUOTES_FIGURES = (Briefing, MarketStructure, Case, Strategy, Backtest, Analysis)
# These return what a model wrote. A page may be of one of them, or cut a number in two, so the whole counts.
_HEARSAY = ("sessions_send", "memory_", "flow_status", READ_RESULT)
_NO_SOURCE = "no tool result in this flow has the price"


def accept(
    deliverable: msgspec.Struct, step: Step, dossier: Dossier, assignment: Assignment, state: TaskState
) -> dict[str, Any]:
    """The deliverable as it is stored. Raises BadInput with what the model must put right."""
    if isinstance(deliverable, Review) and step.reviews:
        authors = sorted({dossier.started.plan.step(name).role for name in step.reviews})
        if deliverable.verdict == "revise" and deliverable.role not in authors:
            raise BadInput(f"a revise must name in `role` one of: {', '.join(authors)}")
    written = msgspec.to_builtins(deliverable)
    if isinstance(deliverable, Backtest):
        deliverable = _measure(deliverable, state)
    output: dict[str, Any] = msgspec.to_builtins(deliverable)
    if isinstance(deliverable, _QUOTES_FIGURES) or (
        step.deliverable == "report" and (state.calls_made["ad_metrics"] or dossier.work_of("ad_metrics"))
    ):
        sources, unsupported = trace(
            written, [*_known(dossier, assignment, state), *proposed_in(written, assignment.task)]
        )
        _refuse_invented_prices(unsupported, state)
        output |= _evidence(sources, unsupported)
    if isinstance(deliverable, Report):
        output |= citations(f"{deliverable.summary}\n{deliverable.body}", assignment.text, state)
    drawn = [r.result["chart"] for _, r in state.results if r.call.name == "draw_chart" and r.result]
    output |= {"charts": [*dict.fromkeys(drawn)][-MAX_CHARTS:]} if drawn else {}
    if isinstance(deliverable, Digest):
        for earlier in filter(None, map(dossier.output, assignment.inputs)):
            if earlier.type == "state_diff":
                output["diff"] = earlier.content
    return output


def answer(text: str, dossier: Dossier, assignment: Assignment, state: TaskState) -> dict[str, Any]:
    """An answer as it is stored. In work on prices its figures are traced, since a packet may quote it."""
    output = {"text": text.strip()}
    if "data" not in dossier.view.files or dossier.view.is_turn:
        return output
    return output | _evidence(*trace(output, _known(dossier, assignment, state)))


def _known(dossier: Dossier, assignment: Assignment, state: TaskState) -> Iterator[Measured]:
    """What this task's tools returned, and what code has measured or traced earlier in the flow."""
    for _, returned in state.results:
        if returned.result and not returned.call.name.startswith(_HEARSAY):
            yield from measured_in(returned.result, returned.call.name, assignment.task)
    for output in filter(None, map(dossier.output, dossier.outcomes)):
        if output.type in SEALED:
            continue
        if output.type in (*DELIVERABLES, ANSWER):
            yield from measured_in(output.content.get("figures"), "backtest", output.task)
            yield from proposed_in(output.content, output.task)
            yield from (Measured(**source) for source in output.content.get("sources", {}).values())
        else:
            yield from measured_in(output.content, output.type, output.task)
    his_words = [
        *assignment.guidance,
        *dossier.started.params.values(),
        dossier.started.plan.step(assignment.step).task,
    ]
    yield from measured_in(his_words, CHAIRMAN, assignment.task)


def _refuse_invented_prices(unsupported: list[Figure], state: TaskState) -> None:
    """A price field must be put right. Code can misread prose, so that goes back once and is then marked."""
    warned = any(_NO_SOURCE in (returned.error or "") for _, returned in state.results)
    if wrong := [
        figure.text for figure in unsupported if figure.is_field or (figure.is_price and not warned)
    ]:
        raise BadInput(
            f"{_NO_SOURCE} {', '.join(wrong[:20])}. Quote each price exactly as a tool gave it, look it up, "
            "or leave it out. The chairman is shown any figure that has no source as unsupported."
        )


def _evidence(sources: dict[str, Measured], unsupported: list[Figure]) -> dict[str, Any]:
    found = {
        "sources": {figure: source._asdict() for figure, source in sources.items()},
        "unsupported": [figure.text for figure in unsupported],
    }
    return {name: value for name, value in found.items() if value}


def _measure(report: Backtest, state: TaskState) -> MeasuredBacktest:
    """The model only points at a run. Its code and figures are copied from the tool's own event."""
    runs = {
        returned.result["run"]: (event_id, returned.call, returned.result)
        for event_id, returned in state.results
        if returned.call.name == "backtest" and returned.result is not None
    }
    if report.run not in runs:
        choices = f"choose from {sorted(runs)}" if runs else "call the backtest tool first"
        raise BadInput(f"you have no successful backtest with run {report.run}; {choices}")
    event_id, call, result = runs[report.run]
    return MeasuredBacktest(
        **msgspec.structs.asdict(report),
        code=json.loads(call.arguments)["code"],
        figures=result["figures"],
        curve=result["curve"],
        runs_tried=len(runs),
        tool_event=str(event_id),
    )
