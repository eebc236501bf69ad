"""Yahoo's splits and dividends: the actions that they stand for, and the prices before it divided them."""

import math
from bisect import bisect_left
from datetime import date

from kingclaw.teams.quant.market.actions import Action, ActionKind
from kingclaw.teams.quant.market.bars import OHLC, Bar
from kingclaw.teams.quant.market.instruments import Instrument

# A smaller split cannot be told from a day's move.
_PLAIN_SPLIT = math.log(1.5)
_DAYS_MOVE = math.log(1.11)


def applied(splits: dict[date, float], quotes: list[Bar]) -> dict[date, float]:
    """The splits that the quotes are divided by. Now and then one is listed, but still shows as a jump."""

    def shows(day: date, ratio: float) -> bool:
        at = bisect_left(quotes, day, key=lambda bar: bar.day)
        if not 0 < at < len(quotes) or abs(math.log(ratio)) < _PLAIN_SPLIT:
            return False
        return abs(math.log(quotes[at].close / quotes[at - 1].close * ratio)) < _DAYS_MOVE

    return {day: ratio for day, ratio in splits.items() if not shows(day, ratio)}


def undivided(bar: Bar, ratio: float, instrument: Instrument) -> Bar:
    """The bar as it traded, if its prices were divided by `ratio` and its volume multiplied."""
    if ratio == 1 or bar.fault():
        return bar

    def price(quote: float) -> float:
        value, cents = quote * ratio, round(quote * ratio, 2)
        noise = value * 1e-5 + ratio * 1e-6  # a quote has single precision, and six decimals at most
        is_in_cents = instrument.market == "taiwan" or abs(value - cents) <= noise
        return cents if is_in_cents else float(f"{value:.6g}")

    open_, high, low, close = (price(getattr(bar, field)) for field in OHLC)
    return Bar(bar.time, open_, high, low, close, float(round(bar.volume / ratio)))


def actions(
    splits: dict[date, float],
    dividends: dict[date, float],
    quotes: list[Bar],
    instrument: Instrument,
    source: str,
) -> list[Action]:
    """A dividend is in the money of the quotes, which are the possible bars in order."""
    events = [(day, _kind(ratio, instrument), 1 / ratio) for day, ratio in splits.items() if ratio != 1]
    for day, amount in dividends.items():
        at = bisect_left(quotes, day, key=lambda bar: bar.day)
        if at and 0 < amount < quotes[at - 1].close:
            events.append((day, "dividend", 1 - amount / quotes[at - 1].close))
    factors: dict[tuple[date, ActionKind], float] = {}
    for day, kind, factor in events:
        at = bisect_left(quotes, day, key=lambda bar: bar.day)
        if at:
            # Yahoo may date it within a suspension.
            key = quotes[at].day if at < len(quotes) else day, kind
            factors[key] = factors.get(key, 1) * factor
    return [Action(*key, float(f"{factor:.8g}"), source) for key, factor in sorted(factors.items())]


def _kind(ratio: float, instrument: Instrument) -> ActionKind:
    """Yahoo also calls a Taiwanese company's stock dividend, or its reduction of capital, a split."""
    if instrument.market != "taiwan" or instrument.is_taiwanese_fund or ratio >= 2:
        return "split"
    return "dividend" if ratio > 1 else "capital_reduction"
