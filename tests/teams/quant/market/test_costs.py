import math

import pytest

from kingclaw.errors import BadInput
from kingclaw.teams.quant.market.costs import Costs, costs_for


@pytest.mark.parametrize("symbol", ["2330.TW", "6488.two"])
def test_taiwan_taxes_sales(symbol):
    assert costs_for(symbol) == Costs(fee=0.001425, sell_tax=0.003, slippage=0.0005)


def test_other_markets_are_not_free():
    assert costs_for("TWLO") == Costs(fee=0.001, slippage=0.0005)


@pytest.mark.parametrize("value", [-0.001, math.nan, math.inf, 0.1425])
@pytest.mark.parametrize("name", ["fee", "sell_tax", "slippage"])
def test_absurd_costs_are_refused(name, value):
    with pytest.raises(BadInput, match=f"{name.replace('_', ' ')} must be a fraction"):
        Costs(**{name: value})
