"""The core's own team: the CEO, the secretary and the reviewer."""

from pathlib import Path

from kingclaw.company.extensions import Need, Supplies
from kingclaw.company.outputs import DeliverableType
from kingclaw.company.skills import requests as skills
from kingclaw.company.teams import Team
from proto.deliverables import Consolidation, Digest, Report, Review

DEFAULTS = Path(__file__).with_name("defaults")
PLAIN_SUMMARY = "plain_summary"  # the order that gives the daily summary without a model


async def _has_business(supplies: Supplies) -> bool:
    return bool(supplies.profile.business.strip())


async def _has_tables(supplies: Supplies) -> bool:
    return bool(supplies.tables)


team = Team(
    __name__,
    DeliverableType("report", Report),
    DeliverableType("review", Review),
    DeliverableType("digest", Digest),
    # These are made from private notes, so nothing passes them on.
    DeliverableType("compaction", Consolidation, sealed=True),
    DeliverableType("dream", Consolidation, sealed=True),
    Need("business", _has_business),
    Need("data", _has_tables),
    *skills.EXTENSIONS,
)
team.folder = DEFAULTS
