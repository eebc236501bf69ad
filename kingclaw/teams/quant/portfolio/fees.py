"""What a trade is taken to cost when he does not say."""

from decimal import Decimal
from math import floor

from kingclaw.teams.quant.market.costs import costs_for
from kingclaw.teams.quant.portfolio.events import ZERO, Side
from kingclaw.teams.quant.portfolio.holdings import LOT, is_taiwanese

_LEAST_FEE, _LEAST_ODD_LOT_FEE = 20, 1


def fee_and_tax(symbol: str, side: Side, shares: Decimal, price: Decimal) -> tuple[Decimal, Decimal]:
    """Taiwan's undiscounted commission and its tax, less the cents. Elsewhere nothing is assumed."""
    if not is_taiwanese(symbol):
        return ZERO, ZERO
    costs, traded = costs_for(symbol), shares * price
    fee = max(floor(traded * Decimal(str(costs.fee))), _LEAST_FEE if shares >= LOT else _LEAST_ODD_LOT_FEE)
    tax = floor(traded * Decimal(str(costs.sell_tax))) if side == "sell" else 0
    return Decimal(fee), Decimal(tax)
