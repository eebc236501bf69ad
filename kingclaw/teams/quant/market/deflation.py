"""Discounting a Sharpe ratio for the number of strategies that were tried."""

import ast
import hashlib
import math
import statistics
from collections.abc import Sequence

from kingclaw.teams.quant.market.backtest import Result
from kingclaw.teams.quant.market.indicators import rounded
from kingclaw.teams.quant.market.source import parse

_EULER_MASCHERONI = 0.5772156649015329
_LEAST_RETURNS = 30  # the formula is asymptotic
_NORMAL = statistics.NormalDist()


def deflated_sharpe(result: Result, trial_sharpes: Sequence[float]) -> float | None:
    """The probability that the true Sharpe ratio beats the best that luck gives in this many trials.

    After Bailey and López de Prado (2014). `trial_sharpes` are the annualised ratios of every distinct
    trial, this one included. None means too few bars, or returns that never vary.
    """
    count = result.bars - 1
    if count < _LEAST_RETURNS or result.skew is None or result.kurtosis is None or not result.bars_per_year:
        return None
    if result.ruined_at is not None:  # its mean return can still be positive
        return 0.0
    scale = math.sqrt(result.bars_per_year)
    sharpe = result.sharpe / scale
    variance = 1 - result.skew * sharpe + (result.kurtosis - 1) / 4 * sharpe**2
    if variance <= 0:
        return None
    luck = _best_by_luck([trial / scale for trial in trial_sharpes], count)
    return rounded(round(_NORMAL.cdf((sharpe - luck) * math.sqrt((count - 1) / variance)), 6))


def _best_by_luck(sharpes: list[float], returns: int) -> float:
    """The expected highest Sharpe ratio per bar among this many trials that have no skill."""
    if (trials := len(sharpes)) < 2:
        return 0.0
    # Near-identical trials have no spread, and so would cost nothing. The floor is the spread of pure noise.
    spread = max(statistics.stdev(sharpes), 1 / math.sqrt(returns - 1))
    near, far = (_NORMAL.inv_cdf(1 - 1 / n) for n in (trials, trials * math.e))
    return spread * ((1 - _EULER_MASCHERONI) * near + _EULER_MASCHERONI * far)


def fingerprint(code: str) -> str:
    """Equal for code that differs only in comments, layout and docstrings."""
    tree = parse(code)
    try:
        text = ast.unparse(_WithoutDocstrings().visit(tree)) if tree else code
    except (RecursionError, ValueError):  # nested too deeply, or a number too long to print
        text = code
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_Pass(self, node: ast.Pass) -> None:
        """A docstring can stand in for `pass`."""
