"""What trading costs."""

import msgspec

from kingclaw.errors import BadInput

# Anything higher is a percentage typed where a fraction was meant.
_MOST = 0.1
_SLIPPAGE = 0.0005


class Costs(msgspec.Struct, frozen=True):
    """Fractions of the value traded. Fee and slippage apply both ways; the tax applies to every sale."""

    fee: float = 0.0
    sell_tax: float = 0.0
    slippage: float = 0.0

    def __post_init__(self) -> None:
        for name, value in msgspec.structs.asdict(self).items():
            if not 0 <= value <= _MOST:
                raise BadInput(
                    f"the {name.replace('_', ' ')} must be a fraction from 0 to {_MOST}, not {value} "
                    "(0.1425% is 0.001425)"
                )

    @property
    def buying(self) -> float:
        """What is lost on buying one unit of value."""
        return (1 + self.slippage) * (1 + self.fee) - 1

    @property
    def selling(self) -> float:
        """What is lost on selling one unit of value."""
        return 1 - (1 - self.slippage) * (1 - self.fee - self.sell_tax)


def costs_for(symbol: str) -> Costs:
    """Taiwan's undiscounted commission and sell tax; elsewhere a 0.1% fee. Slippage is 0.05%."""
    symbol = symbol.strip().upper()
    if symbol.endswith((".TW", ".TWO")):
        # The codes of ETFs begin with 00, and those of ETNs with 02.
        return Costs(
            fee=0.001425, sell_tax=0.001 if symbol.startswith(("00", "02")) else 0.003, slippage=_SLIPPAGE
        )
    return Costs(fee=0.001, slippage=_SLIPPAGE)
