"""Checks a deliverable against its step and its type, and attaches what code measured. No I/O."""

from collections.abc import Iterator
from typing import Any

import msgspec

from kingclaw.company.company import Company
from kingclaw.company.outputs import Content, DeliverableType, OutputType, Submission
from kingclaw.errors import BadInput
from kingclaw.lib.figures.evidence import FigureFields, Measured, measured_in, proposed_in, trace
from kingclaw.lib.figures.prose import Figure
from kingclaw.views.dossier import Dossier
from proto.deliverables import Digest, Report, Review
from proto.plan import CHAIRMAN, DATA
from proto.task_events import READ_RESULT
from proto.work import Assignment, Output
from services.agents.citations import citations
from services.agents.state import TaskState

SUBMIT = "submit"
MAX_CHARTS = 4
# These return what a model wrote. A page may be of one of them, or cut a number in two, so the whole counts.
_HEARSAY = ("sessions_send", "memory_", "flow_status", READ_RESULT)
_NO_SOURCE = "no tool result in this flow has the price"


class Submissions:
    def __init__(self, company: Company, dossier: Dossier, assignment: Assignment, state: TaskState) -> None:
        self._company = company
        self._dossier = dossier
        self._assignment = assignment
        self._state = state
        self._step = dossier.started.plan.step(assignment.step)

    def accept(self, kind: DeliverableType, work: msgspec.Struct) -> Content:
        """The deliverable as it is stored. Raises BadInput with what the model must put right."""
        if isinstance(work, Review):
            self._check_verdict(work)
        written: Content = msgspec.to_builtins(work)
        attached = kind.check(Submission(work, self._state.results)) if kind.check else None
        output: Content = written | msgspec.to_builtins(attached or {})
        if (fields := self._traced_fields(kind)) is not None:
            proposed = proposed_in(written, fields, self._assignment.task)
            sources, unsupported = self._trace(written, fields, [*proposed])
            self._refuse_invented_prices(unsupported)
            output |= _evidence(sources, unsupported)
        if isinstance(work, Report):
            output |= citations(f"{work.summary}\n{work.body}", self._assignment.text, self._state)
        drawn = [
            r.result["chart"] for _, r in self._state.results if r.call.name == "draw_chart" and r.result
        ]
        output |= {"charts": [*dict.fromkeys(drawn)][-MAX_CHARTS:]} if drawn else {}
        if isinstance(work, Digest):
            earlier = filter(None, map(self._dossier.output, self._assignment.inputs))
            diffs = [each.content for each in earlier if each.type == "state_diff"]
            output |= {"diff": diffs[-1]} if diffs else {}
        return output

    def checked(self, kind: DeliverableType) -> Content | None:
        """The deliverable as it is stored, once its check tool has answered. A problem goes back once."""
        if kind.check_tool is None:
            return None
        answered = [
            (msgspec.json.decode(returned.call.arguments, type=kind.schema), returned.result)
            for _, returned in self._state.results
            if returned.call.name == SUBMIT and returned.result is not None
        ]
        if not answered:
            return None
        *earlier, last = ([getattr(work, name) for name in kind.check_tool.fields] for work, _ in answered)
        work, found = answered[-1]
        if "problem" in found and last not in earlier:
            return None
        return self.accept(kind, work) | {name: value for name, value in found.items() if name != "problem"}

    def answer(self, text: str) -> Content:
        """An answer as it is stored. In work on data its figures are traced, since a packet may quote it."""
        output, flow = {"text": text.strip()}, self._dossier.view
        if DATA not in flow.files or flow.is_turn:
            return output
        return output | _evidence(*self._trace(output, FigureFields(), []))

    def _check_verdict(self, review: Review) -> None:
        authors = sorted({self._dossier.started.plan.step(name).role for name in self._step.reviews})
        if authors and review.verdict == "revise" and review.role not in authors:
            raise BadInput(f"a revise must name in `role` one of: {', '.join(authors)}")

    def _traced_fields(self, kind: DeliverableType) -> FigureFields | None:
        if kind.name != "report":
            return kind.figures
        tools = (each.name for each in self._company.teams.every(OutputType) if each.traces_reports)
        used = any(self._state.calls_made[tool] or self._dossier.work_of(tool) for tool in tools)
        return FigureFields() if used else None

    def _trace(
        self, work: Content, fields: FigureFields, proposed: list[Measured]
    ) -> tuple[dict[str, Measured], list[Figure]]:
        in_fractions = {each.name for each in self._company.teams.every(OutputType) if each.in_fractions}
        return trace(work, fields, [*self._known(), *proposed], in_fractions)

    def _known(self) -> Iterator[Measured]:
        """What this task's tools returned, and what code has measured or traced earlier in the flow."""
        dossier, assignment = self._dossier, self._assignment
        for _, returned in self._state.results:
            if returned.result and not returned.call.name.startswith(_HEARSAY):
                yield from measured_in(returned.result, returned.call.name, assignment.task)
        for output in filter(None, map(dossier.output, dossier.outcomes)):
            if not dossier.is_sealed(output.task):
                yield from self._known_from(output)
        his_words = [*assignment.guidance, *dossier.started.params.values(), self._step.task]
        yield from measured_in(his_words, CHAIRMAN, assignment.task)

    def _known_from(self, output: Output) -> Iterator[Measured]:
        kind = self._company.teams.find(DeliverableType, output.type)
        if kind is None and self._dossier.assignments[output.task].kind == "call":
            yield from measured_in(output.content, output.type, output.task)
            return
        fields = (kind and kind.figures) or FigureFields()
        for name in fields.measured:
            yield from measured_in(output.content.get(name), output.type, output.task)
        yield from proposed_in(output.content, fields, output.task)
        for source in output.content.get("sources", {}).values():
            yield Measured(**{name: source[name] for name in Measured._fields if name in source})

    def _refuse_invented_prices(self, unsupported: list[Figure]) -> None:
        """A price field must be put right. Code can misread prose, so that goes back only once."""
        warned = any(_NO_SOURCE in (returned.error or "") for _, returned in self._state.results)
        wrong = [each.text for each in unsupported if each.is_field or (each.is_price and not warned)]
        if wrong:
            raise BadInput(
                f"{_NO_SOURCE} {', '.join(wrong[:20])}. Quote each price exactly as a tool gave it, "
                "look it up, or leave it out. The chairman is shown any figure that has no source as "
                "unsupported."
            )


def _evidence(sources: dict[str, Measured], unsupported: list[Figure]) -> dict[str, Any]:
    found = {
        "sources": {figure: source._asdict() for figure, source in sources.items()},
        "unsupported": [figure.text for figure in unsupported],
    }
    return {name: value for name, value in found.items() if value}
