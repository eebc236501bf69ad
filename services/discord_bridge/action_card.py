"""The card that calls the chairman when an attempt at an action failed or its outcome is unknown."""

from msgspec.structs import replace

from kingclaw.company.company import Company
from kingclaw.company.schema import CEO
from kingclaw.present import actions, documents
from proto.flow_events import ActionEnded
from proto.views import Approval, Flow
from services.discord_bridge.buttons import button
from services.discord_bridge.cards import GREY, RED, embed
from services.discord_bridge.markup import fit, literal
from services.discord_bridge.post import Post


def unsettled(ended: ActionEnded, approval: Approval, flow: Flow, company: Company) -> Post:
    """Its buttons name the attempt, so that a second press can never start a further one."""
    words, latest = company.words, approval.attempts == ended.attempt and approval.action != "due"
    waits = latest and approval.in_trouble
    then = replace(
        approval, action=ended.outcome, detail=ended.detail, attempts=ended.attempt, dismissed=False
    )
    lines = actions.outcome(replace(approval if latest else then, on_paper=False), words)
    heading = words(f"action.heading_{approval.action if latest else 'retried'}")
    verbs = [] if not waits else ["retry", "dismiss"] if flow.is_open else ["dismiss"]
    title, text = documents.titled(approval, words), fit(literal("\n".join(lines)), 1500)
    return Post(
        f"**{heading}** · {words(f'kind.{approval.kind}')}",
        embed(company, CEO, title, text, RED if waits else GREY, approval.id),
        tuple(button(words(f"button.{verb}"), verb, f"{approval.id}#{ended.attempt}") for verb in verbs),
        ping=waits,
        role=CEO,
        flow=flow.id,
    )
