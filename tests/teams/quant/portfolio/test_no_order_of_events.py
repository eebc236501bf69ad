"""No order of events sends a ticket that breaks a limit, has expired or went before. Each guard is needed."""

from collections import Counter

import pytest
from msgspec.structs import replace

from kingclaw.teams.quant.portfolio import sending
from kingclaw.teams.quant.portfolio.state import Portfolio
from services.ceo import actions
from tests.support.company import default_company
from tests.teams.quant.portfolio.world import World

SEEDS, STEPS = 100, 300


@pytest.fixture(scope="module")
def words():
    return default_company().words


def complains_of(fault, words):
    """Whether the oracle finds this fault in any world. A missing guard may cause others too."""
    for seed in range(20 * SEEDS):
        try:
            World(seed, words).run(STEPS)
        except AssertionError as error:
            if fault in str(error):
                return True
    return False


def test_no_order_of_events_sends_a_wrong_ticket(words):
    seen = Counter()
    for seed in range(SEEDS):
        print("seed", seed)
        (world := World(seed, words)).run(STEPS)
        seen += world.seen
    kinds = ("sent", "fills", "done", "handed_over", "refused", "failed", "unknown", "cancelled")
    assert min(seen[kind] for kind in kinds) >= 10, seen


@pytest.mark.parametrize(
    ("obstacle", "complaint"),
    [("expired", "expired"), ("released", "twice"), ("halted", "halted"), ("altered", "forged")],
)
def test_the_oracle_sees_an_obstacle_ignored(words, monkeypatch, obstacle, complaint):
    real = sending.obstacle
    monkeypatch.setattr(
        sending, "obstacle", lambda *given: None if real(*given) == obstacle else real(*given)
    )
    assert complains_of(complaint, words)


@pytest.mark.parametrize(
    "rule", ["max_position", "max_exposure", "risk_per_trade", "max_drawdown", "no_shorts", "needs_price"]
)
def test_the_oracle_sees_a_limit_checked_only_when_the_ticket_is_made(words, monkeypatch, rule):
    real = sending.check
    monkeypatch.setattr(sending, "check", lambda *a: [each for each in real(*a) if each.rule != rule])
    assert complains_of(rule.replace("needs_price", "stale price"), words)


def test_the_oracle_sees_open_tickets_left_out(words, monkeypatch):
    monkeypatch.setattr(Portfolio, "open_orders", lambda _: [])
    assert complains_of("max_exposure", words)


@pytest.mark.parametrize(
    ("outcome", "taken_for", "complaint"),
    [("unknown", "failed", "no longer counts"), ("failed", "done", "never went")],
)
def test_the_oracle_sees_an_outcome_mistaken(words, monkeypatch, outcome, taken_for, complaint):
    real = sending.after_outcome

    def mistaken(live, order, ended, today):
        return real(
            live, order, replace(ended, outcome=taken_for) if ended.outcome == outcome else ended, today
        )

    monkeypatch.setattr(sending, "after_outcome", mistaken)
    assert complains_of(complaint, words)


def test_the_oracle_sees_a_retry(words, monkeypatch):
    real = actions.settle

    def unchecked(draft, request):
        approvals = {name: replace(each, checked=False) for name, each in draft.state.approvals.items()}
        draft.state = replace(draft.state, approvals=approvals)
        real(draft, request)

    monkeypatch.setattr(actions, "settle", unchecked)
    assert complains_of("twice", words)
