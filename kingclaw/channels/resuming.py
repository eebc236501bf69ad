"""「恢復 全部」: resuming the flows that a failure stopped, and none that needs his judgement."""

import re

import msgspec

from kingclaw.errors import Conflict
from kingclaw.lib.words import Words
from kingclaw.operations import Operations
from kingclaw.platform.link import Link
from kingclaw.platform.log.outages import read_outages
from kingclaw.platform.text import clip
from kingclaw.present.documents import titled
from kingclaw.views.company import is_paused, is_paused_by_him
from kingclaw.views.flows import list_flows
from proto.plan import CHAIRMAN
from proto.views import OPEN, Flow

ALL = re.compile(r"(全部|所有)的?(工作|任務|任务|流程)?吧?|all( flows| work| tasks)?|everything", re.I)
_NEED_GUIDANCE = ("blocked", "revisions")


class Left(msgspec.Struct):
    flow: Flow
    why: str  # the last part of a key under `resuming.`
    reason: str = ""


class Resumed(msgspec.Struct):
    unpaused: bool = False
    resumed: list[Flow] = []
    left: list[Left] = []
    probed: bool = False  # there is an outage, and it is tried again at once

    @property
    def needs_guidance(self) -> bool:
        return any(each.why in _NEED_GUIDANCE for each in self.left)


async def resume_all(link: Link, *, by: str = CHAIRMAN, key: str | None = None) -> Resumed:
    """It ends his pause too, and has each outage probed. If it fails midway, repeating it is safe."""
    client, done = Operations(link), Resumed(unpaused=await is_paused_by_him(link.log))
    if done.unpaused or not await is_paused(link.log):
        done.probed = bool(await read_outages(link.log.database))
    if done.unpaused or done.probed:
        await client.unpause(by=by, key=key)
    for flow in reversed(await list_flows(link.log, OPEN, None)):
        if why := _why_left(flow):
            done.left.append(Left(flow, why))
        elif stopped_on_failure(flow):
            try:
                done.resumed.append(await client.resume(flow.id, by=by, key=key))
            except Conflict as error:
                done.left.append(Left(flow, "refused", str(error)))
    return done


def stopped_on_failure(flow: Flow) -> bool:
    return flow.escalation is not None and _why_left(flow) is None


def _why_left(flow: Flow) -> str | None:
    if flow.damage:
        return "damaged"
    if raised := flow.escalation:
        if any(task.status == "cancelled" for task in flow.tasks if task.id in _tasks_of_failed_steps(flow)):
            return "stopped"
        return None if raised.cause == "failed" else raised.cause
    if any(approval.in_trouble for approval in flow.approvals):
        return "action"
    return "approval" if flow.pending else None


def _tasks_of_failed_steps(flow: Flow) -> set[str | None]:
    return {step.task for step in flow.steps if step.status == "failed"}


def in_words(done: Resumed, words: Words, most: int | None = None) -> list[str]:
    """With `most`, each list is cut to that many."""

    def named(flow: Flow) -> dict[str, str]:
        return {"title": clip(titled(flow, words), 60), "id": flow.id}

    def listed(heading: str, lines: list[str]) -> list[str]:
        hidden = len(lines) - len(lines[:most])
        more = [words("chat.more", count=hidden)] if hidden else []
        return [words(heading, count=len(lines)), *lines[:most], *more] if lines else []

    resumed = [words("resuming.line", **named(flow)) for flow in done.resumed]
    left = [
        words("resuming.left_line", why=words(f"resuming.{each.why}", reason=each.reason), **named(each.flow))
        for each in done.left
    ]
    opening = [words("chat.unpaused")] if done.unpaused else []
    opening += [words("outage.trying")] if done.probed else []
    if not (opening or resumed):
        opening = [words("resuming.none")]
    return [*opening, *listed("resuming.resumed", resumed), *listed("resuming.left", left)]
