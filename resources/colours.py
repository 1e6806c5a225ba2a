"""The colours that classes start with."""

import colorsys

# Seven from Okabe and Ito's palette, but for a brighter blue: over a dark image theirs is too like the green. Each
# later one lies far (CIEDE2000) from those before it: up to the tenth also as seen with protanopia and deuteranopia.
LISTED = (
    "#e69f00", "#0850f8", "#009e73", "#cc79a7", "#f0e442", "#56b4e9", "#d55e00", "#771122", "#88ffdd", "#1100cc",
    "#444400", "#004444", "#ffccbb", "#665577", "#11dd00", "#778800", "#ee1144", "#ddccff", "#9955ff", "#bbbb99",
    "#bb0077", "#663300", "#006633", "#8888aa", "#886655", "#886600", "#44bbbb", "#bbeeff", "#ff8888", "#224477",
    "#008899", "#6688ff", "#ff44ff", "#aa2200", "#998866", "#662255", "#9900bb", "#bbee99", "#ee9966", "#667755",
)  # fmt: skip
EARLIER_BLUE = "#0072b2"  # class 2 in the masks of release 0.1.0
GOLDEN_TURN = 0.6180339887498949


def class_colour(number: int) -> str:
    """The default "#rrggbb" of a class; 0, which is no class, is black."""
    if number <= len(LISTED):
        return LISTED[number - 1] if number else "#000000"
    red, green, blue = colorsys.hsv_to_rgb(number * GOLDEN_TURN % 1, (0.9, 0.6, 0.35)[number % 3], 1 - number % 4 / 8)
    return to_hex((round(255 * red), round(255 * green), round(255 * blue)))


def to_hex(rgb: tuple[int, ...]) -> str:
    return "#{:02x}{:02x}{:02x}".format(*rgb)


def to_rgb(colour: str) -> tuple[int, int, int]:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return red, green, blue
