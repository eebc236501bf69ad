"""Contrast, as WCAG measures it."""

Colour = tuple[int, int, int]

WHITE, BLACK, NEAR_BLACK = (255, 255, 255), (0, 0, 0), (31, 26, 23)
LEAST_CONTRAST = 4.5


def luminance(colour: Colour) -> float:
    red, green, blue = (c / 3294.6 if c <= 10 else ((c / 255 + 0.055) / 1.055) ** 2.4 for c in colour)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def contrast(one: Colour, other: Colour) -> float:
    darker, lighter = sorted(map(luminance, (one, other)))
    return (lighter + 0.05) / (darker + 0.05)


def ink_on(ground: Colour) -> Colour:
    return next(ink for ink in (WHITE, NEAR_BLACK, BLACK) if contrast(ink, ground) >= LEAST_CONTRAST)


def mixed(ground: Colour, veil: Colour, share: float) -> Colour:
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(ground, veil, strict=True))
    return red, green, blue


def veil_needed(ink: Colour, veil: Colour, grounds: list[Colour]) -> float:
    """The least opacity of `veil` over these colours at which `ink` can be read on every one."""
    worst = (max if luminance(veil) < luminance(ink) else min)(grounds, key=luminance)
    shares = (step / 20 for step in range(20))
    return next(
        (share for share in shares if contrast(ink, mixed(worst, veil, share)) >= LEAST_CONTRAST), 1.0
    )
