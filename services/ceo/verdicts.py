"""What a review leads to, for a step's work and for an action that a role asks for alike."""

from typing import Any, Literal, NamedTuple

from kingclaw.platform.text import clip


class Ruling(NamedTuple):
    outcome: Literal["pass", "revise", "revisions", "blocked"]  # the last two call the chairman, as its cause
    reason: str


def rule_on(review: dict[str, Any], *, valid: bool, revisions: int, limit: int) -> Ruling:
    """`revisions` is how many the flow has had. A review that is not `valid` blocks, whatever it says."""
    verdict = review.get("verdict") if valid else None
    reason = clip(" ".join([str(review.get("summary", "")), *review.get("findings", ())]), 2000)
    if verdict == "pass":
        return Ruling("pass", reason)
    if verdict == "revise":
        return Ruling("revise" if revisions < limit else "revisions", reason)
    return Ruling("blocked", reason)
