"""Where a notice shows: in the console's conversation, among the notices, in both, or not at all."""

from kingclaw.channels.notices import kinds
from kingclaw.channels.notices.work import key_of
from kingclaw.company.company import Company

CONVERSATION = "console"
ALERTS, SUMMARIES, WORK, DECISIONS, PROBLEMS = TOPICS = (
    "alerts",
    "summaries",
    "work",
    "decisions",
    "problems",
)
_ASKING = (kinds.PacketCard, kinds.EscalationCard, kinds.ActionCard)


def is_in_chat(notice: kinds.Notice) -> bool:
    if isinstance(notice, kinds.Started | kinds.Waiting):
        return False  # the cards themselves are there
    origin = notice.flow.origin if isinstance(notice, _ASKING) else notice.origin
    return origin is not None and origin.conversation == CONVERSATION


def topic_of(notice: kinds.Notice, company: Company) -> str | None:
    """None for what belongs only to a conversation, whichever that is."""
    routes = company.channels.routes
    if _is_said_twice(notice, company) or (isinstance(notice, kinds.ChatAnswer) and notice.reply.private):
        return None
    if isinstance(notice, kinds.DailySummary):
        return SUMMARIES
    if notice.key.startswith(key_of("")):  # a watch's result calls him, and a check's finding is plain
        return ALERTS if notice.urgent or type(notice) is kinds.Notice else WORK
    if isinstance(notice, kinds.Progress) or (notice.place is None and notice.tone != "bad"):
        return None
    if isinstance(notice, kinds.WorkReport) or notice.key.startswith("revision:"):
        return WORK
    by_place = {
        None: PROBLEMS,
        routes.errors: PROBLEMS,
        routes.approvals: DECISIONS,
        routes.decisions: DECISIONS,
    }
    return by_place.get(notice.place, ALERTS)


def _is_said_twice(notice: kinds.Notice, company: Company) -> bool:
    """Discord also has minutes in the team's channel, and an escalation among the errors."""
    if notice.key.startswith("minutes:"):
        return notice.place != company.channels.routes.minutes
    flow = notice.flow  # a job's escalation says more than its card does
    return notice.key.startswith("error:") and flow is not None and not (flow.is_turn or flow.unattended)
