"""The scorecard, on the page of each role that makes calls."""

from datetime import UTC, datetime
from weakref import WeakKeyDictionary

from kingclaw.sdk import EventLog, facts_changed_at
from kingclaw.sdk.console import Page, PageContext, View
from kingclaw.teams.quant.score.ledger import SETTLED
from kingclaw.teams.quant.score.records import CALLERS
from kingclaw.teams.quant.score.scorecard import Scorecard, as_text, read_scorecard
from proto.task_events import FactRecorded, TaskCompleted

page = Page(__name__, "scorecard")

# A scorecard counts every call ever made, and an open page is drawn again whenever the log moves.
_counted: WeakKeyDictionary[EventLog, dict[str, tuple[object, Scorecard]]] = WeakKeyDictionary()


@page.part("role")
async def scorecard(context: PageContext, role: str) -> View | None:
    known = context.company.roles.get(role)
    if known is None or known.deliverable not in CALLERS:
        return None
    cards, state = _counted.setdefault(context.log, {}), await _state(context.log)
    if role not in cards or cards[role][0] != state:
        # What could not be priced is about the last settling, not about this role.
        cards[role] = state, (await read_scorecard(context.log, context.company, role))._replace(unpriced=[])
    text = as_text(cards[role][1], context.company).removeprefix(f"▍{context.company.title_of(role)}\n")
    return View("scorecard.html", text=text)


async def _state(log: EventLog) -> object:
    """All that a scorecard depends on."""
    calls = [await facts_changed_at(log, TaskCompleted, type=kind) for kind in CALLERS]
    return datetime.now(UTC).date(), calls, await facts_changed_at(log, FactRecorded, topic=SETTLED)
