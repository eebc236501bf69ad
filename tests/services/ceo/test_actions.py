"""The rules of an action, with no servers."""

import random

import pytest

from kingclaw.errors import KingClawError
from proto import flow_events as fe
from proto.requests import Approve, Cancel, Dismiss, Retry, Revise
from services.ceo.actions import Attempt, AttemptResult
from tests.services.ceo.story import NOW, Story, launch

ROUTES = {"outward_message": "hook", "deployment": "hook"}


def approved():
    story = Story(launch(), connectors=ROUTES)
    story.until()
    story.when(Approve(id="f-a1"))
    return story


def test_what_was_due_in_a_backup_is_unknown_and_is_not_sent():
    story = approved()
    story.commit(fe.FlowRestored(NOW))
    assert story.when(Attempt("f-a1", "hook")) == [
        fe.ActionEnded("f-a1", 0, "unknown", "a backup was restored")
    ]
    assert story.view.status == "escalated"


def test_a_maker_that_was_given_up_for_lost_spares_the_retry():
    story = approved()
    for given in [Attempt("f-a1", "hook"), Attempt("f-a1", "hook"), Retry(id="f-a1")]:
        story.when(given)
    story.when(AttemptResult("f-a1", 1, "done", ""))
    assert story.when(Attempt("f-a1", "hook")) == []
    assert (story.view.approvals[0].action, [*story.running]) == ("done", ["check"])


def test_cancelling_a_retry_leaves_the_attempt_before_it_unknown():
    story = approved()
    for given in [
        Attempt("f-a1", "hook"),
        AttemptResult("f-a1", 1, "unknown", "HTTP 504"),
        Retry(id="f-a1"),
        Cancel(id="f"),
    ]:
        story.when(given)
    [approval] = story.view.approvals
    assert (approval.action, approval.detail, approval.in_trouble) == ("unknown", "HTTP 504", True)
    assert story.when(Attempt("f-a1", "hook")) == []


def test_a_late_failure_does_not_reopen_what_he_dismissed():
    story = approved()
    for given in [Attempt("f-a1", "hook"), Attempt("f-a1", "hook"), Dismiss(id="f-a1")]:
        story.when(given)
    assert story.when(AttemptResult("f-a1", 1, "failed", "HTTP 400")) == []


@pytest.mark.parametrize("seed", range(30))
def test_in_any_order_of_inputs_each_attempt_has_a_yes_of_its_own(seed):
    dice, story = random.Random(seed), Story(launch(), connectors=ROUTES)
    for _ in range(120):
        story.until()
        name = dice.choice([*story.state.approvals][-2:])
        report = AttemptResult(name, dice.randint(1, 2), dice.choice(["done", "failed", "unknown"]), "")
        inputs = [Approve(id=name), Attempt(name, "hook"), report, Retry(id=name)] * 9
        try:
            story.when(dice.choice([*inputs, Dismiss(id=name), Revise(id=name, note="No"), Cancel(id="f")]))
        except KingClawError:
            continue
        assert [a.action for a in story.view.approvals] == [a.action for a in story.state.approvals.values()]

    allowed, ended = set(), False
    for event in story.log:
        match event:
            case fe.ApprovalDecided(decision="approved") | fe.ActionDue(retried_by=str()):
                allowed.add(event.approval)
            case fe.ActionAttempted():
                assert not ended
                allowed.remove(event.approval)
            case fe.FlowEnded():
                ended = True
