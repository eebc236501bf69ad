"""A flow has one mode, decided here when it starts. Only a live flow reaches a connector or an MCP server."""

from collections.abc import Mapping
from typing import Literal

from proto.plan import AS_OF, FileRef

Mode = Literal["live", "trial", "rehearsal"]
TrialCause = Literal["generated", "as_of"]


def trial_causes(params: Mapping[str, str], files: Mapping[str, FileRef]) -> list[TrialCause]:
    """What in a flow's own inputs keeps it from being about today's world."""
    causes: list[TrialCause] = ["generated"] if any(file.generated for file in files.values()) else []
    return [*causes, "as_of"] if AS_OF in params else causes


def mode_of(
    rehearsal: bool, draws_on_trial: bool, params: Mapping[str, str], files: Mapping[str, FileRef]
) -> Mode:
    """`rehearsal` and `draws_on_trial` are inherited from every flow that starts or feeds this one."""
    if rehearsal:
        return "rehearsal"
    return "trial" if draws_on_trial or trial_causes(params, files) else "live"
