import pytest

from services.ceo.verdicts import rule_on


@pytest.mark.parametrize(
    ("verdict", "valid", "revisions", "limit", "outcome"),
    [
        ("pass", True, 0, 2, "pass"),
        ("pass", True, 2, 2, "pass"),
        ("pass", False, 0, 2, "blocked"),
        ("revise", True, 1, 2, "revise"),
        ("revise", True, 2, 2, "revisions"),
        ("revise", True, 0, 0, "revisions"),
        ("revise", False, 0, 2, "blocked"),
        ("revise", False, 2, 2, "blocked"),
        ("block", True, 0, 2, "blocked"),
        ("PASS", True, 0, 2, "blocked"),
        (None, True, 0, 2, "blocked"),
    ],
)
def test_what_a_review_leads_to(verdict, valid, revisions, limit, outcome):
    assert rule_on({"verdict": verdict}, valid=valid, revisions=revisions, limit=limit).outcome == outcome


def test_the_reason_is_the_summary_and_the_findings_cut_to_length():
    review = {"verdict": "block", "summary": "No.", "findings": ["Too risky.", "x" * 3000]}
    reason = rule_on(review, valid=True, revisions=0, limit=2).reason
    assert reason.startswith("No. Too risky. xxx") and len(reason) <= 2000
