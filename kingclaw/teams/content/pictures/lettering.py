"""Sets a picture's words in type: as large as they fit, and never too small for a phone."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from PIL import ImageDraw, ImageFont
from pylopdf_fonts_zh_tw import sans_path, serif_path

from kingclaw.sdk import BadInput
from kingclaw.teams.content.pictures.colours import Colour
from kingclaw.teams.content.pictures.design import Design
from kingclaw.teams.content.pictures.lines import Lines, wrap

_HANGING = "，。、；："  # mostly blank, so a line that ends in one would look off centre
_NO_GLYPH = "\U0010ffff"


class _Style(NamedTuple):
    """Sizes are shares of the picture's scale. At 0.036, a feed shows 14 points."""

    largest: float
    smallest: float
    lines: int
    leading: float
    weight: float  # the font has no bold, so its strokes are widened by this share of its size


_STYLES = {
    "headline": _Style(0.1, 0.06, 2, 1.28, 0.018),
    "detail": _Style(0.044, 0.036, 2, 1.5, 0.006),
    "action": _Style(0.04, 0.036, 1, 2.1, 0.014),
}
_GAP = 0.022  # between them
_LABEL_PADDING = 0.9  # in characters, on each side


class Run(NamedTuple):
    """One of the headline, the detail and the action."""

    field: str
    lines: list[str]
    font: ImageFont.FreeTypeFont

    @property
    def line_height(self) -> float:
        return self.font.size * _STYLES[self.field].leading


class Block(NamedTuple):
    runs: list[Run]
    gap: float

    @property
    def height(self) -> float:
        return sum(run.line_height * len(run.lines) + self.gap for run in self.runs) - self.gap


class Inks(NamedTuple):
    text: Colour
    label: Colour
    on_label: Colour


@lru_cache(maxsize=8)
def _font(family: str, size: int) -> ImageFont.FreeTypeFont:
    path = serif_path() if family == "serif" else sans_path()
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)  # the same on every host


def block_of(design: Design, width: float, height: float, scale: float) -> Block:
    """Raises BadInput for words that cannot be set."""
    texts = {field: text for field in _STYLES if (text := getattr(design, field).strip())}
    _check_glyphs("".join(texts.values()), design.font)
    more_lines = design.words_at in ("left", "right")
    for shrink in (1, 0.85, 0.7, 0):
        runs = [
            _run(field, text, design.font, width, scale, shrink, more_lines) for field, text in texts.items()
        ]
        if (block := Block(runs, _GAP * scale)).height <= height:
            return block
    raise BadInput(f"the words are too many lines for {design.format}. Shorten them, or leave out `detail`")


def _check_glyphs(text: str, family: str) -> None:
    font = _font(family, 32)
    box = bytes(font.getmask(_NO_GLYPH))
    if missing := [c for c in dict.fromkeys(text) if not c.isspace() and bytes(font.getmask(c)) == box]:
        listed = ", ".join(f"{each} (U+{ord(each):04X})" for each in missing)
        raise BadInput(f"the font has no {listed}. It has Traditional Chinese and Latin, and no emoji")


def _run(field: str, text: str, family: str, width: float, scale: float, shrink: float, more: bool) -> Run:
    """The largest size that breaks only at pauses, or else the largest that fits."""
    style, is_label = _STYLES[field], field == "action"
    most, smallest = style.lines + (more and not is_label), round(style.smallest * scale)
    largest, padding = max(round(style.largest * scale * shrink), smallest), 2 * _LABEL_PADDING * is_label
    measure: Callable[[str], float] = lru_cache(None)(lambda part: _font(family, 1000).getlength(part) / 1000)
    fitting: list[tuple[Lines, int]] = []
    for size in [*range(largest, smallest, -2), smallest]:
        if lines := wrap(text, width / size - padding, most, measure):
            fitting.append((lines, size))
            if not lines.rough:
                break
    if not fitting:
        raise BadInput(
            f"`{field}` does not fit at a size that a phone can read. There is room for {most} line(s) of "
            f"{int(width / smallest - padding)} Chinese characters. Shorten it; the caption can say the rest"
        )
    lines, size = min(fitting, key=lambda each: each[0].rough)
    return Run(field, lines.texts, _font(family, size))


def draw(
    canvas: ImageDraw.ImageDraw, block: Block, x: float, top: float, inks: Inks, *, centred: bool
) -> None:
    """`x` is the middle of each line if it is `centred`, and otherwise its left end."""
    for run in block.runs:
        size, is_label = run.font.size, run.field == "action"
        for line in run.lines:
            padding = size * _LABEL_PADDING * is_label
            width = run.font.getlength(line) + 2 * padding
            hangs = size * 0.7 * (line[-1] in _HANGING and not is_label)
            left, ink = x - (width - hangs) / 2 * centred, inks.on_label if is_label else inks.text
            if is_label:
                shape = left, top, left + width, top + run.line_height
                canvas.rounded_rectangle(shape, size * 0.25, inks.label)
            baseline = (
                top + run.line_height / 2 + size * 0.38
            )  # a Chinese character rises 0.88 and falls 0.12
            stroke = size * _STYLES[run.field].weight
            canvas.text((left + padding, baseline), line, ink, run.font, "ls", stroke_width=stroke)
            top += run.line_height
        top += block.gap
