"""A backtest as a picture that reads on a phone. Labels are in English: a server seldom has Chinese fonts."""

import io
from datetime import datetime
from itertools import accumulate

from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, PercentFormatter

from kingclaw.teams.quant.market.backtest import Curve


def equity_chart(curve: Curve) -> bytes:
    """A PNG of equity and drawdown, beside buy-and-hold. The held-out bars are shaded."""
    figure = Figure(figsize=(6, 4.5), dpi=160, layout="constrained")
    top, bottom = figure.subplots(2, 1, sharex=True, height_ratios=[5, 2])
    days = date2num([datetime.fromisoformat(time) for time in curve.times])  # type: ignore[no-untyped-call]
    for label, equity, colour in [
        ("Buy and hold", curve.buy_and_hold, "#8a8f98"),
        ("Strategy", curve.strategy, "#1f6feb"),
    ]:
        top.plot(days, equity, color=colour, label=label, linewidth=1.5)
        # The account starts at 1, even if it has lost by its first close.
        falls = [
            value / max(peak, 1) - 1 for value, peak in zip(equity, accumulate(equity, max), strict=True)
        ]
        bottom.fill_between(days, falls, color=colour, alpha=0.45, linewidth=0)

    if curve.held_out_from is not None and (start := date2num(curve.held_out_from)) < days[-1]:  # type: ignore[no-untyped-call]
        for axes in (top, bottom):
            axes.axvspan(
                max(start, days[0]), days[-1], color="#f5c242", alpha=0.25, lw=0, zorder=0, label="Held out"
            )

    values = curve.strategy + curve.buy_and_hold
    if min(values) > 0 and max(values) / min(values) > 6:
        top.set_yscale("log")
        top.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        top.yaxis.set_minor_formatter(NullFormatter())
    top.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}×"))
    top.set_ylabel("Equity")
    top.legend(frameon=False)
    bottom.yaxis.set_major_formatter(PercentFormatter(1))
    bottom.set_ylabel("Drawdown")
    dates = AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
    bottom.xaxis.set_major_locator(dates)
    bottom.xaxis.set_major_formatter(ConciseDateFormatter(dates))  # type: ignore[no-untyped-call]
    for axes in (top, bottom):
        axes.grid(alpha=0.25)
        axes.margins(x=0)
        axes.spines[["top", "right"]].set_visible(False)

    png = io.BytesIO()
    figure.savefig(png, format="png")
    return png.getvalue()
