"""What live strategies add to a company."""

from kingclaw.sdk import Guard, OutputType, Reaction
from kingclaw.teams.quant import paper
from kingclaw.teams.quant.portfolio.live import card, chat, flows, requests

EXTENSIONS = (
    requests.GO_LIVE,
    requests.HALT,
    requests.REPORT,
    Reaction("tickets", flows.TRIGGERS, flows.react, every=60),
    Guard(paper.ORDER, flows.guard_job),
    Guard(flows.ORDER, flows.guard_ticket),
    # Its prices are held-out bars to research on the same symbol.
    OutputType(
        "order_ticket",
        sealed=True,
        show=card.show,
        highlights=card.highlights,
        warnings=card.warnings,
        measured=True,
    ),
    *chat.EXTENSIONS,
)
