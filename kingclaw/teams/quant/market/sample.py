"""Generated prices, for trying the company without a price file."""

import math
import random
from datetime import date, timedelta

_BARS = 1300
_SEED = 7
# Daily drift and volatility of a rise, a range and a fall. Each lasts some months.
_REGIMES = [(0.0016, 0.012), (0.0016, 0.012), (0.0, 0.010), (-0.0015, 0.019)]


def sample_csv(last_day: date) -> bytes:
    """Five years of weekdays in Yahoo's form. The prices are always the same; only the dates move."""
    recent = (last_day - timedelta(back) for back in range(2 * _BARS))
    days = [day for day in recent if day.weekday() < 5][:_BARS]
    rng = random.Random(_SEED)
    lines = ["Date,Open,High,Low,Close,Adj Close,Volume"]
    close = 100.0
    drift, volatility = _REGIMES[0]
    for day in reversed(days):
        if rng.random() < 1 / 70:
            drift, volatility = rng.choice(_REGIMES)
        gap, move = rng.gauss(0, 0.4), rng.gauss(0, 0.9)
        open_ = close * math.exp(gap * volatility)
        close = open_ * math.exp(drift + move * volatility)
        high = max(open_, close) * (1 + abs(rng.gauss(0, volatility / 2)))
        low = min(open_, close) * (1 - abs(rng.gauss(0, volatility / 2)))
        volume = round(2e7 * rng.lognormvariate(0, 0.25) * (1 + abs(gap + move) / 2), -3)
        lines.append(f"{day},{open_:.2f},{high:.2f},{low:.2f},{close:.2f},{close:.2f},{volume:.0f}")
    return "\n".join([*lines, ""]).encode()
