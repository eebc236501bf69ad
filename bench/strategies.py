"""Strategies for the backtest benchmarks. Each does the same work on every bar."""

CROSSOVER = """
from collections import deque
closes = deque(maxlen=60)
def on_bar(bar):
    closes.append(bar["close"])
    return len(closes) == 60 and sum(list(closes)[-20:]) / 20 > sum(closes) / 60 * 1.001
"""

# Long above the highs of 55 bars and short below their lows, so it is always reversing.
BREAKOUT = """
from collections import deque
highs, lows, side = deque(maxlen=55), deque(maxlen=55), 0
def on_bar(bar):
    global side
    if len(highs) == 55:
        side = 1 if bar["close"] > max(highs) else -1 if bar["close"] < min(lows) else side
    highs.append(bar["high"])
    lows.append(bar["low"])
    return side
"""

# A quarter of equity for each of the last four bars that closed lower, so it is always resizing.
DIPS = """
from collections import deque
closes = deque(maxlen=5)
def on_bar(bar):
    closes.append(bar["close"])
    return sum(closes[n] < closes[n - 1] for n in range(1, len(closes))) / 4
"""
