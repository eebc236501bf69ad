"""A quant flow whose held-out part is a slide like nothing before it, and a search for its figures."""

import json
import re
import unicodedata

from kingclaw.teams.quant.market.holdout import holdout_start
from kingclaw.teams.quant.market.prices import read_prices
from tests.support.model import call, usual
from tests.support.office import PRICES

# Partly invested, so that its result is not that of the prices, which researchers do see.
CODE = "def on_bar(bar):\n    return 0.83\n"
_NUMBER = re.compile(r"(?<![A-Za-z\d.])\d+(?:,\d{3})*(?:\.\d+)?(?![A-Za-z\d])")


def _prices():
    prices = read_prices(PRICES, "prices")
    start, rows, close = holdout_start(prices), ["Date,Open,High,Low,Close,Volume"], 0
    for number, bar in enumerate(prices.bars):
        cells = bar.open, bar.high, bar.low, bar.close
        if bar.day >= start:
            opened, close = close, round(close * (0.9563 if number % 3 else 1.0391), 3)
            cells = opened, max(opened, close), min(opened, close), close
        close = cells[-1]
        rows.append(",".join(map(str, [bar.time, *cells, bar.volume])))
    return "\n".join(rows).encode()


async def research(office, model):
    """The flow, once its packet waits for him."""

    def engineer(request):
        is_new = request.deliverable == "backtest" and not request.results
        return call("backtest", code=CODE) if is_new else usual

    model.always("quant_engineer", engineer)
    files = {"data": await office.client.upload("prices.csv", _prices())}
    return await office.wait(await office.client.run("quant", params={"symbol": "2330.TW"}, files=files))


def canaries(flow):
    score = flow.packet.sections["holdout"]["held_out"]
    return [score[name] for name in ("total_return", "sharpe", "max_drawdown")]


def sent(requests):
    """All that these requests hold, as text."""
    return json.dumps([request.body for request in requests], ensure_ascii=False).replace("\\n", " ")


def spellings(values, text):
    """The numbers in `text` that are one of `values` to three digits or more, as a fraction or in percent."""
    found = set()
    for typed in set(_NUMBER.findall(unicodedata.normalize("NFKC", text))):
        digits = typed.replace(",", "")
        if len(digits.replace(".", "").lstrip("0")) >= 3:
            step = 10 ** -len(digits.partition(".")[2])
            if any(abs(float(digits) - abs(v) * scale) < step for v in values for scale in (1, 100)):
                found.add(typed)
    return found
