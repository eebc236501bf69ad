"""What the engineering team adds to a company."""

from collections.abc import Iterator

from kingclaw.sdk import (
    BadInput,
    CheckTool,
    Company,
    DeliverableType,
    FigureFields,
    Health,
    HealthCheck,
    Settings,
    Team,
    TeamSettings,
    require_program,
)
from kingclaw.teams.engineering import card, rehearsal
from kingclaw.teams.engineering.change import extensions as change
from kingclaw.teams.engineering.deliverables import RAISES, EngineeringDelivery
from kingclaw.teams.engineering.settings import EngineeringSettings
from kingclaw.teams.engineering.workspace.extensions import EXTENSIONS


def _check_command(company: Company, settings: Settings) -> Iterator[tuple[Health, str]]:
    checks = company.settings_of(EngineeringSettings).checks
    if checks.command:
        try:
            require_program(checks.command, checks.env, settings)
            yield "ok", "checks has what it needs; it was not called"
        except BadInput as error:
            yield "warning", f"checks: {error}"


team = Team(
    __name__,
    DeliverableType(
        "engineering_delivery",
        EngineeringDelivery,
        gated=True,
        check_tool=CheckTool("check_delivery", ("files",)),
        figures=FigureFields(unread={"files", "how_to_check", "checks", "schema_signs"}),
        raises=RAISES,
        show=card.show,
        warnings=card.warnings,
        highlights=card.highlights,
    ),
    TeamSettings("engineering", EngineeringSettings),
    HealthCheck("outside", _check_command),
    rehearsal.RULES,
    *EXTENSIONS,
    *change.EXTENSIONS,
)
