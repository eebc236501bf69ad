"""What delivering a change adds to the team."""

from kingclaw.sdk import (
    ApprovalNotes,
    CheckTool,
    DeliverableType,
    FigureFields,
    OutputType,
    Reaction,
    TeamConnector,
)
from kingclaw.teams.engineering.change import card, push
from kingclaw.teams.engineering.change.base import CHECKING_TOOL, look_for_step
from kingclaw.teams.engineering.change.records import CODE_CHANGE, Findings
from kingclaw.teams.engineering.change.testing import BaseTested as BaseTested  # so that the log can be read
from kingclaw.teams.engineering.deliverables import RAISES, CodeChange
from proto.flow_events import StepStarted

_MEASURED = {"tests", "changed"}

EXTENSIONS = (
    DeliverableType(
        CODE_CHANGE,
        CodeChange,
        gated=True,
        check_tool=CheckTool("check_change", ("commit_message",)),
        figures=FigureFields(
            unread={"commit_message", "how_to_check", *Findings.__struct_fields__} - _MEASURED,
            measured=_MEASURED,
        ),
        raises=RAISES,
        show=card.show,
        appendix=card.appendix,
        warnings=card.warnings,
        highlights=card.highlights,
    ),
    OutputType(CHECKING_TOOL, show=card.show_base, warnings=card.base_warnings),
    Reaction("repository_bases", [StepStarted.TYPE], look_for_step),
    TeamConnector(CODE_CHANGE, push.destination, push.push, push.SECONDS),
    *(ApprovalNotes(kind, consequence=card.consequence) for kind in ("deployment", "schema_change")),
)
