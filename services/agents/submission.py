"""Checks a deliverable against its step, and attaches what code measured."""

import json
from typing import Any

import msgspec

from kingclaw.errors import BadInput
from kingclaw.views.dossier import Dossier
from proto.deliverables import Backtest, Digest, MeasuredBacktest, Review
from proto.plan import Step
from proto.work import Assignment
from services.agents.state import TaskState


def accept(
    deliverable: msgspec.Struct, step: Step, dossier: Dossier, given: Assignment, state: TaskState
) -> dict[str, Any]:
    """The deliverable as it is stored. Raises BadInput with what the model must put right."""
    if isinstance(deliverable, Review) and step.reviews:
        authors = sorted({dossier.started.plan.step(name).role for name in step.reviews})
        if deliverable.verdict == "revise" and deliverable.role not in authors:
            raise BadInput(f"a revise must name in `role` one of: {', '.join(authors)}")
    if isinstance(deliverable, Backtest):
        deliverable = _measure(deliverable, state)
    output: dict[str, Any] = msgspec.to_builtins(deliverable)
    if isinstance(deliverable, Digest):
        for earlier in filter(None, map(dossier.output, given.inputs)):
            if earlier.type == "state_diff":
                output["diff"] = earlier.content
    return output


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
