"""A query's result as a picture that reads on a phone."""

import io
import math
import textwrap
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

import msgspec
from rich.cells import cell_len

from kingclaw.errors import BadInput
from kingclaw.lib.sql.engine import Result, Value
from kingclaw.platform.subprocess_call import Stopped, subprocess_call

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Shape = Literal["line", "bar"]
MAX_POINTS: dict[Shape, int] = {"line": 10_000, "bar": 30}

_COLOURS = ("#1f6feb", "#e8710a", "#1a7f37", "#8250df", "#cf222e", "#6e7781")


class Chart(msgspec.Struct, frozen=True):
    shape: Shape
    title: str
    result: Result


def draw(chart: Chart) -> bytes:
    """A PNG. The first column is the axis, and each other one a series."""
    result = chart.result
    if result.more_rows or not result.rows:
        raise BadInput(f"a {chart.shape} chart needs from 1 to {MAX_POINTS[chart.shape]:,} rows")
    if not 1 < len(result.columns) <= len(_COLOURS) + 1:
        raise BadInput(
            f"select a column of labels or dates, then from 1 to {len(_COLOURS)} columns of numbers"
        )
    for index, name in enumerate(result.columns[1:], 1):
        values = [row[index] for row in result.rows if row[index] is not None]
        if not values or any(isinstance(value, str) or abs(value or 0) > 1e30 for value in values):
            raise BadInput(f"the column {name!r} does not hold numbers that can be drawn")
    if len({row[0] for row in result.rows}) < len(result.rows):
        raise BadInput(
            f"{result.columns[0]!r} repeats; group by it, and give each series a column of its own"
        )
    try:
        # matplotlib's settings are global, and its memory is never given back.
        return subprocess_call(_draw, chart, 60, 1024)
    except Stopped as error:
        raise BadInput(f"drawing the chart {error}") from None


def _draw(chart: Chart) -> bytes:
    import matplotlib
    from matplotlib import font_manager
    from matplotlib.figure import Figure
    from pylopdf_fonts_zh_tw import sans_path

    font_manager.fontManager.addfont(sans_path())
    fonts = [font_manager.get_font(path) for path in (sans_path(), font_manager.findfont("DejaVu Sans"))]
    families = [font.family_name for font in fonts]
    matplotlib.rcParams.update({"font.family": families, "font.size": 11, "text.parse_math": False})

    def label(value: Value, limit: int) -> str:
        """On two lines at most. A character that neither font has would be drawn as a box."""
        text = " ".join(str("—" if value is None else value).split())
        text = "".join(c if any(font.get_char_index(ord(c)) for font in fonts) else "?" for c in text)
        width = max(1, limit * len(text) // max(1, cell_len(text)))  # Chinese is twice as wide
        lines = textwrap.wrap(text, width)
        # Names often differ only at their end.
        return "\n".join(lines if len(lines) < 3 else [lines[0], f"…{text[-width:]}"])

    _, *names = chart.result.columns
    along, *columns = zip(*chart.result.rows, strict=True)
    series = [[math.nan if value is None else float(value) for value in column] for column in columns]
    height = max(3, 1.4 + len(along) * (0.3 + 0.14 * len(series))) if chart.shape == "bar" else 4.2
    figure = Figure(figsize=(6.4, height), dpi=160, layout="constrained")
    axes = figure.subplots()
    drawn = (_bars if chart.shape == "bar" else _lines)(axes, along, series, label)
    figure.suptitle(label(chart.title, 60), fontsize=13)
    figure.legend(
        drawn, [label(name, 28) for name in names], loc="outside lower center", ncols=2, frameon=False
    )
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(png := io.BytesIO(), format="png")
    return png.getvalue()


_Label = Callable[[Value, int], str]


def _bars(axes: "Axes", along: tuple[Value, ...], series: list[list[float]], label: _Label) -> list[Any]:
    """Lying down, so that long names can be read."""
    thickness, drawn = 0.8 / len(series), []
    for number, (values, colour) in enumerate(zip(series, _COLOURS, strict=False)):
        places = [row - 0.4 + thickness * (number + 0.5) for row in range(len(along))]
        drawn.append(axes.barh(places, values, thickness, color=colour))
        axes.bar_label(drawn[-1], fmt=_figure, padding=3, fontsize=9)
    axes.set_yticks(range(len(along)), [label(name, 26) for name in along])
    axes.set_ylim(len(along) - 0.4, -0.6)
    axes.set_xticks([])
    axes.margins(x=0.2)
    return drawn


def _lines(axes: "Axes", along: tuple[Value, ...], series: list[list[float]], label: _Label) -> list[Any]:
    from matplotlib.dates import AutoDateLocator, DateFormatter

    places: list[Any]
    try:
        places = [
            datetime.fromisoformat(str(v) if isinstance(v, str) else "").replace(tzinfo=None) for v in along
        ]
        days = (max(places) - min(places)).days
        axes.xaxis.set_major_locator(AutoDateLocator(minticks=2, maxticks=6))  # type: ignore[no-untyped-call]
        spelling = "%Y-%m" if days > 180 else "%Y-%m-%d" if days > 2 else "%m-%d %H:%M"
        axes.xaxis.set_major_formatter(DateFormatter(spelling))  # type: ignore[no-untyped-call]
    except ValueError:
        numeric = all(isinstance(value, int | float) for value in along)
        places = [*along] if numeric else [*range(len(along))]
        if not numeric:
            step = math.ceil(len(along) / 6)
            axes.set_xticks(places[::step], [label(name, 12) for name in along[::step]], rotation=20)
    order = sorted(range(len(places)), key=places.__getitem__)
    axes.yaxis.set_major_formatter(lambda value, _: f"{value:,.10g}")
    axes.grid(alpha=0.25)
    marker = "o" if len(places) <= 31 else ""
    return [
        axes.plot([places[n] for n in order], [values[n] for n in order], color=colour, marker=marker, ms=4)[
            0
        ]
        for values, colour in zip(series, _COLOURS, strict=False)
    ]


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
