import math

import pytest

from kingclaw.platform.backoff import Backoff


def test_waits_double_up_to_the_most():
    assert [Backoff(1, 30).after(failures) for failures in range(8)] == [0, 1, 2, 4, 8, 16, 30, 30]


def test_no_count_of_failures_overflows():
    assert Backoff(1, 30).after(10**6) == 30
    assert math.isfinite(Backoff(1, math.inf).after(10**6))


@pytest.mark.parametrize(("failures", "least", "most"), [(1, 1, 1.25), (3, 4, 5), (100, 24, 30)])
def test_jitter_spreads_the_waits_even_the_longest(failures, least, most):
    waits = {Backoff(1, 30, 0.25).after(failures) for _ in range(100)}
    assert len(waits) > 50 and least <= min(waits) and max(waits) <= most
