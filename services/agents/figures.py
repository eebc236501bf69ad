"""What becomes of the figures in a piece of work: written, sourced, sent back or marked. No I/O."""

from collections.abc import Iterable
from typing import Any

import msgspec

from kingclaw.errors import BadInput
from kingclaw.lib.figures.check import Checker
from kingclaw.lib.figures.evidence import Evidence
from kingclaw.lib.figures.facts import Fact
from kingclaw.lib.figures.material import FigureFields
from kingclaw.lib.figures.references import Written
from kingclaw.lib.figures.verdicts import Verdict, findings
from proto import task_events as te
from services.agents.state import TaskState

MAX_SEND_BACKS = 2
_OPENING = "These figures are not what their names say:"
_ADVICE = (
    "Put each right, best by reference, and hand in the whole again. If one is true as it stands, name what "
    "it measures or use `calculate`; left unchanged, it is shown to the chairman as disputed."
)


class WrongFigures(BadInput):
    """Code can misread prose, so this does not count among the model's mistakes."""


def with_figures_checked(
    work: dict[str, Any],
    fields: FigureFields,
    evidence: Evidence,
    state: TaskState,
    may_send_back: bool,
) -> dict[str, Any]:
    """The work with its references written out, and its `sources` and doubts attached."""
    written: Written = {}
    work = evidence.references.fill(work, written, fields.unread)
    verdicts = Checker(evidence).check(work, fields, written)
    wrong = [each for each in verdicts if each.status == "wrong"]
    if any(each.is_price_field for each in wrong):
        raise BadInput(_complaint(wrong))
    told = [text for text in _corrections(state) if text.startswith(_OPENING)]
    news = [each for each in wrong if not any(f'"{each.figure.phrase}"' in text for text in told)]
    if news and may_send_back and len(told) < MAX_SEND_BACKS:
        raise WrongFigures(_complaint(wrong))
    return {**work, **msgspec.to_builtins(findings(verdicts))}


def _corrections(state: TaskState) -> Iterable[str]:
    yield from (returned.error or "" for _, returned in state.results)
    yield from (entry.text for entry in state.history if isinstance(entry, te.TaskCorrected))


def _complaint(wrong: list[Verdict]) -> str:
    lines = [f'- "{each.figure.phrase}": {_instead(each)}' for each in wrong[:20]]
    return "\n".join([_OPENING, *dict.fromkeys(lines), _ADVICE])


def _instead(verdict: Verdict) -> str:
    text = verdict.figure.number.text
    if verdict.sealed:
        return verdict.sealed
    if not verdict.expected:
        return f"no tool gave the price {text}. Look it up, and quote it exactly"
    right = "; ".join(dict.fromkeys(map(_described, verdict.expected[:4])))
    return f"not {text}, but {right}"


def _described(fact: Fact) -> str:
    about = [value.replace("\n", " ") for aspect, value in fact.about.items() if aspect in ("name", "date")]
    return f"{fact.shown} ({', '.join([f'{fact.tool}: {fact.formula or fact.address}', *about])})"
