"""An image and a design, to the JPEG that is posted. Nothing is ever stretched."""

import io
import threading
from typing import NamedTuple, cast

from PIL import Image, ImageColor, ImageDraw, ImageFilter, ImageOps

from kingclaw.sdk import BadInput
from kingclaw.teams.content.formats import FORMATS
from kingclaw.teams.content.pictures import colours, lettering
from kingclaw.teams.content.pictures.colours import BLACK, NEAR_BLACK, WHITE, Colour
from kingclaw.teams.content.pictures.design import Design, Side
from kingclaw.teams.content.pictures.lettering import Block, Inks

Box = tuple[int, int, int, int]

MARGIN = 0.06  # of the shorter side
_COLUMN = 0.46  # of the width, for words at the left or right
_MOST_HEIGHT = 0.42  # for words at the top or bottom
_FADE = 0.2  # of the picture, over which a veil clears
_setting = threading.Lock()  # fonts are shared, and FreeType's are not thread-safe


class Composed(NamedTuple):
    jpeg: bytes
    cropped: float  # the share of the image that was cut off
    enlarged: float


class Layout(NamedTuple):
    block: Block
    words: Box
    rest: Box  # what a band behind them leaves


def compose(source: bytes, design: Design) -> Composed:
    """`source` is a JPEG of our own making. Raises BadInput."""
    if (size := FORMATS[design.format].size) is None:
        raise BadInput(f"{design.format} has no picture")
    image = Image.open(io.BytesIO(source), formats=["JPEG"]).convert("RGB")
    colour = cast(Colour, ImageColor.getrgb(design.colour))
    with _setting:
        layout = lay_out(design, size)
        has_band = bool(layout.block.runs) and design.layout == "band"
        left, top, right, bottom = layout.rest if has_band else (0, 0, *size)
        fitted, cropped, enlarged = _fit(image, (right - left, bottom - top), design.focus)
        canvas = Image.new("RGB", size, colour)
        canvas.paste(fitted, (left, top))
        if layout.block.runs:
            on_band = Inks(colours.ink_on(colour), colours.ink_on(colour), colour)
            inks = on_band if has_band else _veil(canvas, layout, design.words_at, colour)
            centred, (x, y, far, _) = design.words_at in ("top", "bottom"), layout.words
            start = (x + far) / 2 if centred else x
            lettering.draw(ImageDraw.Draw(canvas), layout.block, start, y, inks, centred=centred)
    canvas.save(saved := io.BytesIO(), "JPEG", quality=92, subsampling=0)  # or coloured words would blur
    return Composed(saved.getvalue(), cropped, enlarged)


def lay_out(design: Design, size: tuple[int, int]) -> Layout:
    (width, height), side = size, design.words_at
    margin, scale = round(MARGIN * min(size)), min(width, height * 1.25)
    top, bottom = (max(round(share * height), margin) for share in FORMATS[design.format].covered)
    if side in ("top", "bottom"):
        block = lettering.block_of(design, width - 2 * margin, _MOST_HEIGHT * height, scale)
        tall = max(round(block.height), 0)
        y = top if side == "top" else height - bottom - tall
        cut = y + tall + margin if side == "top" else y - margin
        words, halves = (margin, y, width - margin, y + tall), [(0, 0, width, cut), (0, cut, width, height)]
    else:
        column = round(_COLUMN * width)
        block = lettering.block_of(design, column - 2 * margin, height - top - bottom, scale)
        tall, cut = max(round(block.height), 0), column if side == "left" else width - column
        x, y = margin if side == "left" else cut + margin, (top + height - bottom - tall) // 2
        words, halves = (
            (x, y, x + column - 2 * margin, y + tall),
            [(0, 0, cut, height), (cut, 0, width, height)],
        )
    return Layout(block, words, halves[side in ("top", "left")])


def _fit(image: Image.Image, size: tuple[int, int], focus: float | None) -> tuple[Image.Image, float, float]:
    """Cropped; or with no `focus`, whole, on a blur of itself."""
    least, most = sorted([size[0] / image.width, size[1] / image.height])
    at = 0.5 if focus is None else focus
    filled = ImageOps.fit(image, size, Image.Resampling.LANCZOS, centering=(at, at))
    if focus is not None:
        return filled, 1 - least / most, most
    whole = ImageOps.contain(image, size, Image.Resampling.LANCZOS)
    filled = filled.filter(ImageFilter.GaussianBlur(max(size) / 20))
    filled.paste(whole, ((size[0] - whole.width) // 2, (size[1] - whole.height) // 2))
    return filled, 0, least


def _veil(canvas: Image.Image, layout: Layout, side: Side, colour: Colour) -> Inks:
    """Darkens or lightens what is behind the words, no more than they need in order to be read."""
    behind = canvas.crop(layout.words).reduce(6)
    grounds = [cast(Colour, each) for _, each in behind.getcolors(behind.width * behind.height) or ()]
    dark = colour if colours.contrast(colour, WHITE) >= 2 * colours.LEAST_CONTRAST else NEAR_BLACK
    choices = [
        (colours.veil_needed(ink, veil, grounds), ink, veil) for ink, veil in [(WHITE, BLACK), (dark, WHITE)]
    ]
    share, ink, veil = min(choices)
    canvas.paste(veil, mask=_fading(canvas.size, layout.words, side, share))
    stands_out = colours.contrast(colour, veil) >= 2
    label = colour if stands_out else ink
    return Inks(ink, label, colours.ink_on(label))


def _fading(size: tuple[int, int], words: Box, side: Side, share: float) -> Image.Image:
    """A mask that has this opacity from the picture's edge to the far end of the words, and then clears."""
    is_across = side in ("left", "right")
    length = size[0] if is_across else size[1]
    end = {"left": words[2], "top": words[3], "right": length - words[0], "bottom": length - words[1]}[side]
    left = (min(max(1 - (n - end) / (_FADE * length), 0), 1) for n in range(length))
    values = bytes(round(255 * share * each * each * (3 - 2 * each)) for each in left)
    strip = values if side in ("left", "top") else values[::-1]
    return Image.frombytes("L", (length, 1) if is_across else (1, length), strip).resize(size)
