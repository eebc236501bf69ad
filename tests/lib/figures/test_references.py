import pytest

from kingclaw.errors import BadInput
from kingclaw.lib.figures.check import Checker
from kingclaw.lib.figures.material import FigureFields
from services.agents.calculation import Calculate, Wanted, calculated
from tests.support.figures import QUANT, evidence

TABLE = {"sql_query": {"columns": ["shop", "revenue"], "rows": [["A", 1200], ["B", 3400.5]]}}


def filled(text, results=QUANT):
    return evidence(results).references.fill(text, {})


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("勝率 {=backtest.figures.win_rate}", "勝率 29.3%"),
        ("{=backtest.max_drawdown}% and {=backtest#1.buy_and_hold.max_drawdown}", "18.3% and 68%"),
        ("{=price_levels.supports[1].price}", "533"),
        ("+{=price_stats.returns.1_bar}", "-3.21%"),
        ("`{=SUM(A1:A3*B1:B3)}`", "`{=SUM(A1:A3*B1:B3)}`"),
        ("{braces} and {= stay", "{braces} and {= stay"),
    ],
)
def test_code_writes_the_value(text, written):
    assert filled(text) == written


def test_a_cell_is_named_by_its_column_or_its_place():
    assert filled("{=sql_query.rows[1].revenue} {=sql_query.rows[1][1]}", TABLE) == "3,400.5 3,400.5"


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("{=backtest.winrate}", "win_rate"),
        ("{=holdout.sharpe}", "backtest#1"),
        ("{=price_levels.supports.price}", r"could be any of: price_levels#1.supports\[0\].price"),
    ],
)
def test_a_bad_reference_says_what_there_is(text, advice):
    with pytest.raises(BadInput, match=advice):
        filled(text)


def test_a_reference_under_the_wrong_name_is_caught():
    given, written = evidence(), {}
    work = given.references.fill({"summary": "勝率 {=backtest.buy_and_hold.max_drawdown}"}, written)
    [verdict] = Checker(given).check(work, FigureFields(), written)
    assert (verdict.status, verdict.expected[0].shown) == ("wrong", "29.3%")


@pytest.mark.parametrize(
    "text", ["樣本外報酬 {=backtest.total_return}", "鴻海收盤 {=price_stats.last_close}"]
)
def test_a_reference_cannot_be_passed_off_as_anothers(text):
    given, written = evidence(), {}
    work = given.references.fill({"summary": text}, written)
    assert [each.is_doubted for each in Checker(given).check(work, FigureFields(), written)] == [True]


def test_the_name_of_a_querys_column_never_changes_its_value():
    table = {"sql_query": {"columns": ["returns", "refund_rate"], "rows": [[88, 1.5]]}}
    assert filled("{=sql_query.rows[0].returns}, {=sql_query.rows[0].refund_rate}%", table) == "88, 1.5%"
    assert worked_out("{=sql_query.rows[0][0]} - 8", given=evidence(table))[0]["value"] == 80


def worked_out(*expressions, given=None):
    wanted = Calculate([Wanted("未實現虧損", each) for each in expressions])
    return calculated(wanted, given or evidence())["figures"]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("{=price_stats.last_close} - {=price_stats.moving_averages.20_bars}", 12.01),
        ("({=price_stats.last_close} - 610) × 2,000", -104_000),
        ("500萬 * 1% / (price_stats.last_close - price_levels.supports[1].price)", 2000),
        ("{=price_stats.last_close} * 1.08", 602.64),
        ("floor(max({=backtest.sharpe}, 2) ^ 2)", 4),
    ],
)
def test_calculate_works_from_references_and_his_figures(expression, value):
    assert worked_out(expression)[0]["value"] == value


@pytest.mark.parametrize(
    ("expression", "error"),
    [
        ("{=price_stats.last_close} * 3.945", "3.945 is in nothing that you were told"),
        ("77 * 88", "all its numbers are your own choices"),
        ("{=backtest.sharpe} / 0", "it has no value"),
        ("{=backtest.trades} ^ 99 ^ 99", "it has no value"),
        ("{=backtest.sharpe} + open('x')", "use only references"),
        ("(" * 300 + "610" + ")" * 300, "use only references"),
        ("610 + " * 300 + "610", "may have 1,500 characters"),
    ],
)
def test_a_calculation_that_fails_costs_the_next_nothing(expression, error):
    failed, good, chained = worked_out(expression, "610 * 2", "c2 / 4")
    assert error in failed["error"] and (good["value"], chained["value"]) == (1220, 305)


def test_a_formula_brackets_what_is_negative():
    assert worked_out("1 + {=price_stats.returns.1_bar}")[0]["formula"] == "1 + (-3.21%)"


def test_a_calculated_figure_passes_only_under_its_own_name():
    given = evidence()
    worked_out("(610 - {=price_stats.last_close}) * 2000", given=given)
    work = {"true": "未實現虧損 10.4 萬元", "false": "ATR 104,000"}
    assert [each.status for each in Checker(given).check(work, FigureFields(), {})] == ["sourced", "wrong"]
