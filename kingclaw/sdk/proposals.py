"""How a tool puts a request to the chairman, whose press alone sends it."""

import msgspec

from kingclaw.company.streams import request_at
from kingclaw.errors import BadInput
from kingclaw.sdk.context import ToolContext
from kingclaw.views.dossier import load_dossier
from kingclaw.views.proposals import made_in
from proto.contract import REQUESTS
from proto.proposals import ProposalMade, proposal_id
from proto.requests import Request

MOST_IN_A_TURN = 5


class AwaitsHisPress(msgspec.Struct):
    note: str = "Not done yet. After your reply code shows him exactly this, with a button. Do not repeat it."


async def propose(context: ToolContext, subject: str, request: Request) -> AwaitsHisPress:
    """For a turn of a conversation. The subject is that of a `ChairmanRequest` with an `ask`.

    If it is one of the core's, `channels.chat.proposals` must know it.
    """
    flow, drafted = context.flow.flow, msgspec.to_builtins(msgspec.structs.replace(request, key=None))
    if subject not in REQUESTS:
        await _check_for_team(context, subject, drafted)
    of_this_call = [fact for fact in context.facts if isinstance(fact, ProposalMade)]
    made = [*await made_in(context.log, flow), *of_this_call]
    as_stored = msgspec.json.decode(msgspec.json.encode(drafted))
    if any((each.subject, each.request) == (subject, as_stored) for each in made):
        return AwaitsHisPress()
    if len(made) >= MOST_IN_A_TURN:
        raise BadInput(f"one reply may put {MOST_IN_A_TURN} proposals to him; tell him what is left")
    context.record(ProposalMade(proposal_id(flow, context.key + "+" * len(of_this_call)), subject, as_stored))
    return AwaitsHisPress()


async def _check_for_team(context: ToolContext, subject: str, drafted: object) -> None:
    """Now, while the model can still put it right."""
    kind = request_at(subject, context.company)
    if kind is None or kind.ask is None:
        raise BadInput(f"{subject} cannot be proposed")
    if not (await load_dossier(context.log, context.flow.flow)).view.is_turn:
        raise BadInput("this can be put to him only in a conversation with him")
    try:
        msgspec.convert(drafted, kind.request)
    except msgspec.ValidationError as error:
        raise BadInput(str(error)) from None
