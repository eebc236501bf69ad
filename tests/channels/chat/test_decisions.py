"""The rule that decides approvals from his words, case by case."""

import pytest

from kingclaw.channels.chat.actions import Heard
from kingclaw.channels.chat.commands import read_command
from kingclaw.channels.chat.decisions import Pending, read_decision
from proto.plan import Origin

A, B = "aaaaaaaaa2-a1", "bbbbbbbbb2-a1"
TEA, RICE = Pending(A, "aaaaaaaaa2", "Tea"), Pending(B, "bbbbbbbbb2", "Rice")
NAMED, TALKED_OVER = TEA._replace(named=True), TEA._replace(talked_since=True)
HERE, UNSEEN = {"in_approvals": True}, {"seen": frozenset()}
ACTS, ASKS = True, False

CASES = {
    "nothing is pending": ("批准", {}, [], ASKS, [], ""),
    "the only one": ("批准", {}, [TEA], ACTS, [A], ""),
    "one of two": ("批准", HERE, [TEA, RICE], ASKS, [A, B], ""),
    "one that he had seen": ("批准", {"seen": frozenset({A})}, [TEA], ACTS, [A], ""),
    "one that came after he wrote": ("批准", HERE | UNSEEN, [TEA], ASKS, [A], ""),
    "perhaps an answer to a role": ("批准", {}, [TALKED_OVER], ASKS, [A], ""),
    "after talk, in the approvals channel": ("批准", HERE, [TALKED_OVER], ACTS, [A], ""),
    "after talk, replying to its flow": ("批准", {"flow": TEA.flow}, [TALKED_OVER, RICE], ACTS, [A], ""),
    "replying to another flow": ("批准", {"flow": RICE.flow}, [TEA], ASKS, [], ""),
    "a note in the approvals channel": ("reject too risky", HERE, [TEA], ACTS, [A], "too risky"),
    "words elsewhere that fit nothing": ("approve of the logo", {}, [TEA], ASKS, [A], "of the logo"),
    "a number that fits nothing": ("批准 2317", HERE, [TEA], ASKS, [A], "2317"),
    "capitals that fit nothing": ("approve AAPL", HERE, [TEA], ASKS, [A], "AAPL"),
    "capitals that are no name": ("approve LGTM", HERE, [TEA], ACTS, [A], "LGTM"),
    "the id of another flow": ("approve ccccccccc2", HERE, [TEA], ASKS, [A], "ccccccccc2"),
    "by name": ("批准 tea 好", {}, [NAMED, RICE], ACTS, [A], "好"),
    "by name, after talk": ("批准 tea", {}, [NAMED._replace(talked_since=True)], ACTS, [A], ""),
    "by name, unseen": ("批准 tea", UNSEEN, [NAMED], ASKS, [A], ""),
    "by a name that fits two": ("批准 tea", {}, [NAMED, RICE._replace(named=True)], ASKS, [A, B], ""),
    "by name, on a condition": ("approve tea if cheap", {}, [NAMED], ASKS, [A], "if cheap"),
    "replying to its card": ("退回 太貴", {"approval": B}, [TEA, RICE], ACTS, [B], "太貴"),
    "replying to its card by name": ("批准 tea", {"approval": A}, [NAMED, RICE], ACTS, [A], "tea"),
    "replying to one and naming another": ("批准 tea", {"approval": B}, [NAMED, RICE], ASKS, [B], "tea"),
    "a yes on a condition": ("批准 如果漲", {"approval": A}, [TEA], ASKS, [A], "如果漲"),
    "a no may have a condition": ("駁回 除非降價", {"approval": A}, [TEA], ACTS, [A], "除非降價"),
    "by id, whatever follows": (f"批准 {B.upper()} 但要小心", UNSEEN, [TEA], ACTS, [B], "但要小心"),
    "by id, over the card replied to": (f"批准 {B}", {"approval": A}, [TEA, RICE], ACTS, [B], ""),
    "an id that runs on from the keyword": ("批准2aaaaaaaaa-a1", HERE, [], ASKS, ["2aaaaaaaaa-a1"], ""),
    "a sentence in the approvals channel": ("批准流程很長", HERE, [TEA], ASKS, [A], "流程很長"),
}


def read(text, circumstances, pending):
    return read_decision(read_command(text), Heard(Origin("test"), "key", **circumstances), pending)


@pytest.mark.parametrize("text, circumstances, pending, sure, targets, note", CASES.values(), ids=CASES)
def test_it_acts_only_beyond_doubt(text, circumstances, pending, sure, targets, note):
    reading = read(text, circumstances, pending)
    assert (reading.sure, [*reading.targets], reading.note) == (sure, targets, note)


def test_elsewhere_a_sentence_that_only_begins_like_a_decision_is_talk():
    assert read("批准流程很長", {}, [TEA]) is None
