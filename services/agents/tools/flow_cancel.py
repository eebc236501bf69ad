from kingclaw.company.job_rules import may_have_lost_its_guard, why_guarded
from kingclaw.errors import BadInput
from kingclaw.sdk import ToolContext, in_conversation
from kingclaw.views.dossier import load_dossier
from proto import requests, subjects
from proto.flow_events import FlowStarted
from services.agents.proposals import AwaitsHisPress, do_or_propose, propose


def offered(flow: FlowStarted) -> bool:
    """Only in answer to his own words, and not to a result, which may quote anyone's."""
    return in_conversation(flow) and flow.root is None


async def flow_cancel(context: ToolContext, flow: str, reason: str) -> requests.Accepted | AwaitsHisPress:
    """Stop a flow for good, when the chairman asks for that. If it is unclear which he means, ask him."""
    if flow == context.flow.flow:
        raise BadInput("that is this very turn of the conversation")
    found = await load_dossier(context.log, flow)  # he is never asked about a flow that does not exist
    request = requests.Cancel(id=flow, reason=reason, by=context.assignment.role, key=context.key)
    order, params, company = found.view.order, found.view.params, context.company
    if may_have_lost_its_guard(order, company) or await why_guarded(order, params, context.log, company):
        return await propose(context, subjects.CEO_CANCEL, request)
    return await do_or_propose(context, subjects.CEO_CANCEL, request, requests.Accepted)
