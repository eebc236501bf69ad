"""Released: the names that `proto.deliverables` had, and still passes on to."""

from kingclaw.teams.content.deliverables import OutwardCopy
from kingclaw.teams.engineering.deliverables import EngineeringDelivery, SourceFile
from kingclaw.teams.quant import deliverables as quant
from kingclaw.teams.quant.deliverables import *  # noqa: F403
from proto.deliverables import CONSOLIDATES, Consolidation, Deliverable, Digest, Report, Review

DELIVERABLES: dict[str, type[Deliverable]] = {
    "report": Report,
    "briefing": quant.Briefing,
    "market_structure": quant.MarketStructure,
    "case": quant.Case,
    "strategy": quant.Strategy,
    "backtest": quant.Backtest,
    "analysis": quant.Analysis,
    "review": Review,
    "outward_copy": OutwardCopy,
    "engineering_delivery": EngineeringDelivery,
    "compaction": Consolidation,
    "dream": Consolidation,
    "digest": Digest,
}
SEALED = frozenset({*CONSOLIDATES, "holdout_score"})
GATED = frozenset({"strategy", "backtest", "outward_copy", "engineering_delivery"})

__all__ = ["DELIVERABLES", "GATED", "SEALED", "SourceFile"]
