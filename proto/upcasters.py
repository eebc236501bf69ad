"""Each turns the stored data of one version of an event into the next. Once released, none is changed."""

from typing import Any

# What the core itself knew of the teams, before a plan held these rules.
_SEALED = {"compaction", "dream", "holdout_score"}
_RAISES = [
    {"kind": "outward_message", "to": "ad_release", "field": "placement", "equals": "paid"},
    {"kind": "deployment", "to": "schema_change", "field": "database", "equals": "changed"},
    {"kind": "deployment", "to": "schema_change", "field": "schema_signs"},
]


def flow_started_1(data: dict[str, Any]) -> dict[str, Any]:
    for step in data["plan"]["steps"]:
        step["sealed"] = (step.get("tool") or step.get("deliverable")) in _SEALED
        if step.get("approve"):
            step["approve"]["raises"] = _RAISES
    return data
