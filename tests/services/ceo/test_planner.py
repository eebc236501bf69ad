import pytest

from kingclaw.errors import BadInput
from services.ceo.planner import plan_discussion, plan_order, plan_send, plan_spawn
from tests.services.ceo.story import company, quant


def test_a_spawn_is_gated_by_its_deliverable_and_a_send_never_is():
    gated = {role for role in company().roles if plan_spawn(company(), role, "Go").steps[-1].kind == "review"}
    assert gated == {"quant_strategist", "quant_engineer", "engineer", "copywriter", "creative"}
    [step] = plan_send(company(), "quant_strategist", "Why?").steps
    assert (step.kind, step.deliverable) == ("send", None)


def test_the_quant_debate_is_five_sends_one_after_another():
    turns = [step for step in quant().steps if step.id.startswith("debate.")]
    assert [step.role[:4] for step in turns] == ["bull", "bear", "bear", "bull", "quan"]
    assert [step.after for step in turns] == [("bull", "bear"), *((step.id,) for step in turns[:-1])]
    assert {step.kind for step in turns} == {"send"}


def test_a_discussion_has_views_then_rebuttals_then_a_conclusion_and_minutes():
    plan = plan_discussion(company(), ["content"], "Use {name} or {0}?")
    assert [(step.role, len(plan.upstream(step.id))) for step in plan.steps] == [
        *[("copywriter", 0), ("creative", 0)],
        *[("copywriter", 2), ("creative", 2)],
        ("strategy_director", 4),
        ("secretary", 5),
    ]
    assert plan.step(plan.result).role == "strategy_director"
    assert all("Use {name} or {0}?" in step.task for step in plan.steps)


@pytest.mark.parametrize(
    ("params", "files", "cause"),
    [
        ({}, ["data"], "needs the parameter 'symbol'"),
        ({"symbol": "A", "asof": "2024-01-01"}, ["data"], "takes no parameter 'asof'"),
        ({"symbol": "A"}, ["data", "as_of"], "takes no file 'as_of'"),
    ],
)
def test_an_order_takes_exactly_its_own_parameters_and_files(params, files, cause):
    with pytest.raises(BadInput, match=cause):
        plan_order(company(), "quant", params, files)
