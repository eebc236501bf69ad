import io
from datetime import date

import pytest
from matplotlib.image import imread
from msgspec.structs import replace

from kingclaw.teams.quant.market.backtest import Curve
from kingclaw.teams.quant.market.chart import equity_chart

pytestmark = pytest.mark.slow

CURVE = Curve(["2020-01-01", "2022-01-01", "2024-01-01"], [1, 1.5, 1.2], [1, 0.8, 2])


@pytest.mark.parametrize(
    ("start", "share"), [(None, 0), (date(2025, 1, 1), 0), (date(2023, 1, 1), 0.25), (date(2010, 1, 1), 1)]
)
def test_the_held_out_part_is_shaded(start, share):
    pixels = imread(io.BytesIO(equity_chart(replace(CURVE, held_out_from=start))))
    yellow = (pixels[..., 0] - pixels[..., 2] > 0.1).mean(axis=0) > 0.3
    # The axes take some 82% of the width.
    assert yellow.mean() == pytest.approx(share * 0.82, abs=0.03)
