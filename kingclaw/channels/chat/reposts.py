"""Earlier work, posted again at the chairman's wish. It goes from the log to him, through no model."""

from kingclaw.channels.chat.actions import ChatReply
from kingclaw.company.company import Company
from kingclaw.company.outputs import DeliverableType
from kingclaw.platform.log.store import EventLog
from kingclaw.present import documents
from kingclaw.present.figures import marked_text, quoted_from
from kingclaw.present.titles import short_title
from kingclaw.views.dossier import Dossier, load_dossier
from proto.attachments import attachments_of
from proto.deliverables import ANSWER
from proto.events import types
from proto.ids import flow_of
from proto.task_events import ToolReturned
from proto.views import Approval
from proto.work import Output

_TOOL = "post_work"


def field_to_copy(kind: str, company: Company) -> str | None:
    deliverable = company.teams.find(DeliverableType, kind)
    return (deliverable.to_copy or next(iter(deliverable.exact), None)) if deliverable else None


async def asked_for_in(turn: str, log: EventLog) -> list[str]:
    """The tasks whose work was to be posted."""
    returned = (event.body for event in await log.flow(turn, types(ToolReturned)))
    results = (each.result for each in returned if isinstance(each, ToolReturned) and each.call.name == _TOOL)
    return [*dict.fromkeys(result["task"] for result in results if result and "task" in result)]


async def reposts_of(turn: str, log: EventLog, company: Company) -> list[ChatReply]:
    replies = []
    for task in await asked_for_in(turn, log):
        dossier = await load_dossier(log, flow_of(task))
        if (output := dossier.output(task)) and not dossier.is_sealed(task):
            files = tuple(attachments_of(output.content))
            replies.append(_repost(output, dossier, company)._replace(files=files))
    return replies


def _repost(output: Output, dossier: Dossier, company: Company) -> ChatReply:
    words, flow, author = company.words, dossier.view, dossier.assignments[output.task].role
    standing, is_doubtful = _standing(output.task, dossier)
    said = [words(f"repost.{standing}")] if standing else []
    field = "text" if output.type == ANSWER else field_to_copy(output.type, company)
    if not (field and isinstance(text := output.content.get(field), str)):
        document = documents.work_document(flow, output, company, company.today)
        if is_doubtful:
            return ChatReply(
                "", role=author, document=document._replace(warnings=[*said, *document.warnings])
            )
        return ChatReply("", role=author, document=document._replace(opening=(*said, *document.opening)))
    day = flow.created_at.astimezone(company.zone)
    lines = [words("repost.heading", title=short_title(flow.title), day=f"{day.month}/{day.day}")]
    lines += [f"⚠️ {line}" if is_doubtful else line for line in said]
    lines += [f"⚠️ {label}" for label in documents.labels(flow, words)]
    heading = marked_text("\n".join(lines), [quoted_from(output.content, text)], words)
    return ChatReply(heading, role=author, to_copy=text)


def _standing(task: str, dossier: Dossier) -> tuple[str, bool]:
    """How far this very version has got, and whether he should think twice before he uses it."""
    step = dossier.assignments[task].step
    if all(each.task != task for each in dossier.view.steps):
        return "sent_back", True
    approval = _approval_of(step, dossier)
    if approval and approval.status == "approved":
        return "approved", False
    if dossier.is_gated(task) and not any(
        passed.task == task for passed in filter(None, map(dossier.passed_by, dossier.assignments))
    ):
        return "unreviewed", True
    if approval and approval.status == "rejected":
        return "rejected", True
    if any(each.approve and step in each.approve.packet.values() for each in dossier.started.plan.steps):
        return "unapproved", True
    if dossier.is_gated(task):
        return "reviewed", False
    return ("said_in_chat", True) if dossier.view.is_turn else ("", False)


def _approval_of(step: str, dossier: Dossier) -> Approval | None:
    """The latest of those whose packet has the step's current work."""
    plan, flow = dossier.started.plan, dossier.view
    asking = {each.id for each in plan.steps if each.approve and step in each.approve.packet.values()}
    current = next(each.task for each in flow.steps if each.id == step)
    begun = next(task.created_at for task in flow.tasks if task.id == current)
    fitting = [each for each in flow.approvals if each.step in asking and each.requested_at >= begun]
    return fitting[-1] if fitting else None
