"""Model-written sentences on his portfolio, against what the CEO's tool gives."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest

from kingclaw.teams.quant.portfolio.events import ClosesRecorded, Stop
from kingclaw.teams.quant.portfolio.report import as_json, make_report
from kingclaw.teams.quant.portfolio.state import evolve
from tests.support.figures import doubted
from tests.support.ledger import TSMC, WORDS, booked, buy, cash, closing_quote, entry, june, sell

_BOOKED = booked(cash(2_000_000), buy(2500, 610, 3), sell(200, 700, 5), entry(Stop, symbol=TSMC, price=580))
_CLOSES = ClosesRecorded({TSMC: {june(3): Decimal(610), june(5): Decimal(700)}}, {june(5): Decimal("1.032")})
_REPORT = make_report(evolve(_BOOKED, _CLOSES), closing_quote(650), datetime(2024, 6, 28, 12, tzinfo=UTC))
RESULTS = {"portfolio": as_json(_REPORT, WORDS)}


@pytest.mark.parametrize(
    "text",
    [
        "你的總值 2,107,208 元，其中現金 612,208 元。",
        "總資產約 210.7 萬，現金還有 61.2 萬。",
        "你持有台積電 2,300 股，平均成本 610.87，現價 650，停損 580。",
        "台積電 2 張 300 股，總成本 1,404,999 元，市值 149.5 萬，占 70.9%。",
        "未實現損益 +90,001 元，已實現損益 17,207 元。",
        "目前報酬率 5.4%，從高點回撤 5.2%。同期 0050 的報酬是 3.2%。",
        "曝險 149.5 萬，持股比重 70.9%。",
        "You have 612,208 in cash and an unrealised profit of 90,001. Your return is 5.4%.",
    ],
)
def test_true_figures_are_not_marked(text):
    assert doubted(text, RESULTS, said={}) == []


@pytest.mark.parametrize("text", ["現金 2,107,208 元。", "未實現損益 17,207 元。", "報酬率 70.9%。"])
def test_another_measures_figure_is_caught(text):
    assert len(doubted(text, RESULTS, said={})) == 1
