"""Keeps the check from getting worse on the corpus. `python -m bench.figures` gives its figures."""

import random
import re

import pytest

from bench.figures.corpus import FALSE, flows, trials, true_figures
from kingclaw.lib.figures.verdicts import findings
from tests.support.figures import ADS, QUANT, verdicts


def errors(found, *kinds):
    of_kind = [each for each in found if each.kind in kinds]
    assert len(of_kind) > 100
    return sum(each.is_error for each in of_kind) / len(of_kind)


@pytest.mark.slow
def test_true_figures_pass_and_false_ones_are_caught():
    found = [each for path in flows("third") for each in trials(path, share=0.1)]
    assert errors(found, "true") < 0.06 and errors(found, *FALSE) < 0.08


@pytest.mark.slow
def test_any_jumble_of_its_prose_is_read():
    rng = random.Random(0)
    pieces = re.findall(r"[^⟦⟧]{0,25}⟦[^⟧]*⟧[^⟦⟧]{0,10}", "".join(p.read_text() for p in flows("second")))
    pieces += [*true_figures(flows()[0]), *"|\n=→、(-+×", "\n|---|\n", "0", "0%", "9" * 15]
    counted = 0
    for _ in range(100):
        text = re.sub("[⟦⟧]", "", "".join(each[rng.randrange(3) :] for each in rng.choices(pieces, k=8)))
        found = verdicts(text, rng.choice([QUANT, ADS, {}]))
        marked = findings(found).get("unsupported", [])
        assert {*marked} == {each.figure.number.text for each in found if each.is_doubted}
        counted += len(found)
    assert counted > 500
