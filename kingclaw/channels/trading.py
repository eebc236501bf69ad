"""All that the channels know of trading."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from kingclaw.lib.words import Words
from kingclaw.platform.log.store import EventLog
from kingclaw.views.jobs import PAPER, JobState, on_paper
from proto.cron import Spec
from proto.deliverables import GATED
from proto.views import Approval


def job_begun(spec: Spec, words: Words) -> str | None:
    """What he is told when this job is added, if anything."""
    return words("paper.live", **spec.params) if spec.order == PAPER else None


def stop_label(order: str | None, words: Words) -> str | None:
    """The label of the choice that stops a job of this order, if its notices offer one."""
    return words("paper.stop") if order == PAPER else None


async def stoppable_jobs(log: EventLog) -> list[JobState]:
    """The jobs that 「停止」 may mean."""
    return await on_paper(log)


def action_alone(approval: Approval) -> Approval:
    """Without what else its approval began, which a failed action does not touch."""
    return replace(approval, on_paper=False)


def curve_of(content: Mapping[str, Any]) -> str | None:
    """The hash of the equity curve that is drawn beside this output."""
    return content.get("curve")


def is_gated(deliverable: str) -> bool:
    return deliverable in GATED
