"""Checks a deliverable against its step and its type, and attaches what code measured. No I/O."""

import re

import msgspec

from kingclaw.company.company import Company
from kingclaw.company.outputs import Content, DeliverableType, Submission
from kingclaw.errors import BadInput
from kingclaw.lib.figures.evidence import Evidence
from kingclaw.lib.figures.facts import CALCULATE
from kingclaw.lib.figures.material import FigureFields, Material
from kingclaw.lib.figures.references import REFERENCE
from kingclaw.views.dossier import Dossier
from proto import task_events as te
from proto.deliverables import Digest, Report, Review
from proto.work import Assignment
from services.agents import closing
from services.agents.citations import citations
from services.agents.figures import with_figures_checked
from services.agents.files.painting import why_no_image
from services.agents.state import TaskState

SUBMIT = "submit"
MAX_CHARTS = 4
_MAY_HAVE_FIGURES = re.compile(r"\d|[一二兩三四五六七八九]成|\{=")


class Submissions:
    def __init__(
        self,
        company: Company,
        dossier: Dossier,
        assignment: Assignment,
        state: TaskState,
        lack: str | None = None,
    ) -> None:
        """`lack` is why no image can be made. It is empty if one can, and None if the role makes none."""
        self._lack = lack
        self._company = company
        self._dossier = dossier
        self._assignment = assignment
        self._state = state
        self._step = dossier.started.plan.step(assignment.step)
        self._material: Material | None = None

    @property
    def last_words(self) -> str | None:
        """The answer, if the calls that have just returned close a turn of a conversation."""
        if not self._dossier.view.is_turn or self._assignment.asked_by:
            return None
        return closing.last_words(self._state, self._company.tools)

    @property
    def needs_material(self) -> bool:
        """Whether the next step reads figures. Most do not, and then nothing is loaded for them."""
        state = self._state
        last = state.history[-1] if state.history else None
        if state.open_calls:
            call = state.open_calls[0]
        elif isinstance(last, te.ToolReturned) and last.call.name == SUBMIT:
            call = last.call  # its check tool has answered
        else:
            answer = last.text if isinstance(last, te.ModelReplied) else self.last_words
            return bool(answer and _MAY_HAVE_FIGURES.search(answer))
        pattern = _MAY_HAVE_FIGURES if call.name == SUBMIT else REFERENCE
        return call.name == CALCULATE or bool(pattern.search(call.arguments))

    def use(self, material: Material | None) -> None:
        self._material = material

    def evidence(self) -> Evidence:
        return Evidence(self._company.vocabulary, self._material or Material())

    def accept(self, kind: DeliverableType, work: msgspec.Struct, *, is_last_try: bool = False) -> Content:
        """The deliverable as it is stored. Raises BadInput with what the model must put right."""
        if isinstance(work, Review):
            self._check_verdict(work)
        written: Content = msgspec.to_builtins(work)
        inputs = filter(None, map(self._dossier.output, self._assignment.inputs))
        earlier = {each.type: each.content for each in inputs}
        no_image = None if self._lack is None else why_no_image(self._state, self._lack)
        submission = Submission(work, self._state.results, self._assignment.role, earlier, no_image)
        attached = msgspec.to_builtins((kind.check and kind.check(submission)) or {})
        # Memory is made from notes, which are no source, so nothing in it could be checked.
        output = (
            written if kind.sealed else self._checked(written, kind.figures or FigureFields(), is_last_try)
        )
        output |= {name: value for name, value in attached.items() if value != written.get(name, ...)}
        if kind.cites or isinstance(work, Report):
            output |= citations(written, self._assignment.text, self._state)
        drawn = [
            r.result["chart"] for _, r in self._state.results if r.call.name == "draw_chart" and r.result
        ]
        output |= {"charts": [*dict.fromkeys(drawn)][-MAX_CHARTS:]} if drawn else {}
        if isinstance(work, Digest) and "state_diff" in earlier:
            output["diff"] = earlier["state_diff"]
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
        return self.accept(kind, work, is_last_try=True) | {
            name: value for name, value in found.items() if name != "problem"
        }

    def answer(self, text: str) -> Content:
        """An answer as it is stored. Raises BadInput as `accept` does."""
        return self._checked({"text": text.strip()}, FigureFields(), False)

    def _checked(self, work: Content, fields: FigureFields, is_last_try: bool) -> Content:
        if self._material is None:
            return work
        may_send_back = not is_last_try and self._state.turns < self._company.limits.task_turns
        return with_figures_checked(work, fields, self.evidence(), self._state, may_send_back)

    def _check_verdict(self, review: Review) -> None:
        authors = sorted({self._dossier.started.plan.step(name).role for name in self._step.reviews})
        if authors and review.verdict == "revise" and review.role not in authors:
            raise BadInput(f"a revise must name in `role` one of: {', '.join(authors)}")
