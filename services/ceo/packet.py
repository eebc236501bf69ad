"""Assembles the Final_Decision_Packet from what the steps handed in."""

from proto.plan import Step
from proto.work import Packet, PacketReview, Usage
from services.ceo.state import FlowState


def assemble(state: FlowState, step: Step) -> Packet:
    assert step.approve is not None
    outputs = {
        name: output for name, source in step.approve.packet.items() if (output := state.output(source))
    }
    reviews = [
        PacketReview(
            title=earlier.title,
            task=review.task,
            verdict=review.content["verdict"],
            summary=review.content.get("summary", ""),
            findings=tuple(review.content.get("findings", ())),
        )
        for earlier in state.plan.upstream(step.id)
        if earlier.kind == "review" and (review := state.output(earlier.id))
    ]
    reviewed = {name for earlier in state.plan.upstream(step.id) for name in earlier.reviews}
    written = {
        name: s for name, s in step.approve.packet.items() if state.plan.step(s).kind in ("spawn", "send")
    }
    return Packet(
        title=state.plan.title,
        kind=step.approve.kind,
        rehearsal=state.rehearsal,
        params=state.params,
        files=state.files,
        sections={name: output.content for name, output in outputs.items()},
        types={name: output.type for name, output in outputs.items()},
        reviews=tuple(reviews),
        revisions=state.history,
        usage=sum((outcome.usage for outcome in state.outcomes.values()), Usage()),
        unreviewed=tuple(name for name, source in written.items() if source not in reviewed),
        blocks=state.blocks,
    )
