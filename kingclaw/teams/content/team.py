"""What the content team adds to a company."""

from kingclaw.sdk import ApprovalNotes, DeliverableType, FigureFields, OutputType, Raise, Team
from kingclaw.teams.content import cards, rehearsal
from kingclaw.teams.content.checks import check_copy
from kingclaw.teams.content.deliverables import OutwardCopy
from kingclaw.teams.content.pictures.design import COMPOSE

team = Team(
    __name__,
    DeliverableType(
        cards.OUTWARD_COPY,
        OutwardCopy,
        gated=True,
        check=check_copy,
        figures=FigureFields(unread=("pictures",)),
        show=cards.show,
        warnings=cards.warnings,
        exact=("text", "headline"),
        to_copy="text",
        copies=cards.copies,
        raises=(Raise("outward_message", "ad_release", "placement", "paid"),),
    ),
    ApprovalNotes(
        "outward_message",
        warnings=lambda packet, words: [*cards.may_be_an_ad(packet, words), *cards.too_long(packet, words)],
    ),
    ApprovalNotes("ad_release", warnings=cards.too_long),
    OutputType(COMPOSE, prose=True),
    rehearsal.RULES,
)
