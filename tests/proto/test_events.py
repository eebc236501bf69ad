from datetime import UTC, datetime
from uuid import uuid4

import msgspec
import pytest

from proto.events import BODIES, Event


def event(kind, version, data):
    raw = msgspec.Raw(msgspec.json.encode(data))
    return Event(1, uuid4(), "flow-f", 1, kind, version, "f", None, "ceo", False, datetime.now(UTC), raw)


def started(version, *steps):
    steps = [{"title": "T", "role": "r", **step} for step in steps]
    plan = {"order": "o", "title": "T", "steps": steps, "result": "", "max_revisions": 3}
    return event(
        "flow.started", version, {"flow": "f", "plan": plan, "params": {}, "files": {}, "rehearsal": False}
    )


@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_every_earlier_version_has_an_upcaster(body):
    assert [*body.UPCASTERS] == [*range(1, body.SCHEMA_VERSION)]


def test_a_plan_of_the_first_version_keeps_the_rules_that_the_core_then_held():
    steps = (
        {"id": "score", "kind": "call", "tool": "holdout_score"},
        {"id": "notes", "kind": "spawn", "deliverable": "compaction"},
        {"id": "ok", "kind": "approve", "approve": {"kind": "deployment", "packet": {}, "revise": "notes"}},
    )
    old, new = (started(version, *steps).body.plan for version in (1, 2))
    assert [step.sealed for step in old.steps] == [True, True, False]
    assert [rule.to for rule in old.step("ok").approve.raises if rule.holds_for({"schema_signs": ["x"]})] == [
        "schema_change"
    ]
    assert not any(step.sealed for step in new.steps)


def test_a_field_that_a_later_release_adds_is_ignored():
    assert event("flow.resumed", 1, {"by": "chairman", "from_where": "the web"}).body.by == "chairman"


@pytest.mark.parametrize("unreadable", [event("flow.resumed", 2, {"by": "x"}), event("flow.started", 1, {})])
def test_a_meaning_that_is_not_known_is_never_guessed(unreadable):
    with pytest.raises(msgspec.DecodeError, match="version"):
        _ = unreadable.body
