from datetime import date, timedelta
from pathlib import Path

import pytest

from kingclaw.teams.quant.market.prices import Bar, Prices


@pytest.fixture(scope="session")
def series():
    """Build one bar a day from closes, or from (open, close) pairs."""

    def build(values, start=date(2024, 1, 1), spread=0.0):
        bars = []
        for index, value in enumerate(values):
            open_, close = map(float, value if isinstance(value, tuple) else (value, value))
            high, low = max(open_, close) + spread, min(open_, close) - spread
            bars.append(Bar(str(start + timedelta(index)), open_, high, low, close, 100.0))
        return Prices(bars)

    return build


@pytest.fixture
def vendor_file():
    folder = Path(__file__).parents[5] / "shared" / "data" / "market"
    if not folder.is_dir():
        pytest.skip("the public price files are not beside this checkout")
    return lambda name: (folder / name).read_bytes()
