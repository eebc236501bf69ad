"""Assembles the Final_Decision_Packet from what the steps handed in."""

from msgspec.structs import replace

from proto.actions import REQUEST
from proto.attachments import PICTURES_UNSEEN
from proto.plan import ApprovalKind, Approve, Step
from proto.task_events import TaskCompleted
from proto.work import Output, Packet, PacketReview, Usage
from services.ceo.state import Ask, FlowState


def assemble(state: FlowState, step: Step) -> Packet:
    assert step.approve is not None
    outputs = {
        name: output for name, source in step.approve.packet.items() if (output := state.output(source))
    }
    reviews = [
        _review(earlier.title, review)
        for earlier in state.plan.upstream(step.id)
        if earlier.kind == "review" and (review := state.output(earlier.id))
    ]
    reviewed = {name for earlier in state.plan.upstream(step.id) for name in earlier.reviews}
    # A discussion can have no review of its own, so that of the work which came of it counts.
    turns = {turn for discussion in state.plan.discussions for turn in discussion.turns}
    reviewed |= {earlier.id for name in reviewed for earlier in state.plan.upstream(name)} & turns
    written = {
        name: s for name, s in step.approve.packet.items() if state.plan.step(s).kind in ("spawn", "send")
    }
    kind = _gravest(step.approve, [*outputs.values()])
    packet = _packet(state, kind, kind, outputs, reviews)
    own = packet.sections.get(step.approve.sent_by_team, {}).get("destination")
    return replace(
        packet,
        connector=packet.connector or (str(own) if own and not state.trial else None),
        unreviewed=tuple(name for name, source in written.items() if source not in reviewed),
        raised_from=None if kind == step.approve.kind else step.approve.kind,
    )


def assemble_request(state: FlowState, ask: Ask, review: TaskCompleted) -> Packet:
    request = ask.request
    outputs = {REQUEST: Output(review.task, request.type, request.content)}
    verdict = _review(state.plan.step(ask.review.step).title, Output(review.task, review.type, review.output))
    return replace(_packet(state, request.kind, request.route, outputs, [verdict]), is_request=True)


def _gravest(approve: Approve, outputs: list[Output]) -> ApprovalKind:
    """One piece of work is enough to raise the kind. Nothing lowers it."""
    for rule in approve.raises:
        if rule.kind == approve.kind and any(rule.holds_for(output.content) for output in outputs):
            return rule.to
    return approve.kind


def _review(title: str, review: Output) -> PacketReview:
    content = review.content
    return PacketReview(
        title,
        review.task,
        content["verdict"],
        content.get("summary", ""),
        tuple(content.get("findings", ())),
        content.get("advice"),
        tuple(content.get("unsupported", ())),
        tuple(content.get("disputed", ())),
        content.get("sources", {}),
        tuple(content.get(PICTURES_UNSEEN, ())),
    )


def _packet(
    state: FlowState, kind: ApprovalKind, route: str, outputs: dict[str, Output], reviews: list[PacketReview]
) -> Packet:
    sections = {name: output.content for name, output in outputs.items()}
    sent = (
        name for name, earlier in state.approvals.items() if earlier.attempts and earlier.packet.kind == kind
    )
    return Packet(
        title=state.plan.title,
        kind=kind,
        rehearsal=state.rehearsal,
        params=state.params,
        files=state.files,
        sections=sections,
        types={name: output.type for name, output in outputs.items()},
        reviews=tuple(reviews),
        revisions=state.history,
        usage=sum((outcome.usage for outcome in state.outcomes.values()), Usage()),
        blocks=state.blocks,
        connector=None if state.trial else state.connectors.get(route),
        trial=state.trial,
        follows=tuple(sent),
    )
