"""A picture of a mask over its image, with a legend and a scale bar."""

import math

import numpy as np
import PIL.Image
from PIL import ImageDraw

from treebrush.algorithms.data.arrays import Array, Labels
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.objects.runs import Runs
from treebrush.formats.atomic import PathLike, Protected
from treebrush.formats.image import PixelSize
from treebrush.formats.legend import PIXELS, Legend
from treebrush.formats.pictures.drawing import INK, PAPER, font, save_picture, with_legend
from treebrush.formats.units import scale_bar
from treebrush.resources.colours import to_rgb

OPACITY = 0.45
LEAST_SIDE = 480  # a smaller image is enlarged, so that the lettering does not cover it
LETTERS_ACROSS = 40
LONGEST_BAR = 1 / 4  # of the picture's width


def write_overlay(
    path: PathLike,
    rendering: Array,
    mask: Labels,
    legend: Legend,
    pixel_size: PixelSize | None = None,
    protect: Protected = (),
) -> None:
    """Write `overlay_picture` as PNG, TIFF or JPEG."""
    save_picture(path, overlay_picture(rendering, mask, legend, pixel_size), protect)


def overlay_picture(
    rendering: Array, mask: Labels, legend: Legend, pixel_size: PixelSize | None = None
) -> PIL.Image.Image:
    """An (H, W) mask over an (H, W, 3) uint8 rendering, with the legend below. Without a size, the bar is in pixels."""
    tinted, classes = tint(rendering, mask, legend, OPACITY)
    zoom = math.ceil(LEAST_SIDE / max(tinted.size))
    width, height = tinted.width * zoom, tinted.height * zoom
    size = max(width, LEAST_SIDE) // LETTERS_ACROSS
    picture = PIL.Image.new("RGB", (max(width, LEAST_SIDE // 2), max(height, 4 * size)), PAPER)
    picture.paste(tinted.resize((width, height), PIL.Image.Resampling.NEAREST))
    step, unit = (pixel_size.x, pixel_size.unit) if pixel_size else (1.0, PIXELS)
    draw_scale_bar(picture, step / zoom, unit, size)
    return with_legend(picture, classes, legend, size)


def tint(rendering: Array, mask: Labels, legend: Legend, opacity: float) -> tuple[PIL.Image.Image, list[int]]:
    """The rendering blended with the classes' colours, bare where the mask is 0; and the classes it shows."""
    if rendering.shape != (*mask.shape, 3) or rendering.dtype != np.uint8 or mask.ndim != 2:
        raise InputError(f"A mask of shape {mask.shape} cannot lie over {rendering.shape} of {rendering.dtype}.")
    runs = Runs.of(mask)
    numbers, rows = np.unique(runs.pick(mask), return_inverse=True)
    palette = [(*to_rgb(legend.colour(number)), round(255 * opacity) if number else 0) for number in numbers.tolist()]
    packed = np.array(palette, np.uint8).view(np.uint32).ravel()
    colours = PIL.Image.fromarray(runs.paint(packed[rows]).view(np.uint8).reshape(*mask.shape, 4))
    picture = PIL.Image.fromarray(rendering)
    picture.paste(colours, mask=colours)
    return picture, [int(number) for number in numbers if number]


def draw_scale_bar(picture: PIL.Image.Image, step: float, unit: str, size: int) -> None:
    """In the lower right corner, on a plate of its own so that it reads on any image."""
    length, label = scale_bar(picture.width * LONGEST_BAR * step, unit)
    bar, margin = round(length / step), size // 2
    width = max(bar, math.ceil(font(size).getlength(label))) + 2 * margin
    right, bottom = picture.width - margin, picture.height - margin
    bar_left, bar_top = right - (width + bar) // 2, bottom - margin - size // 3
    draw = ImageDraw.Draw(picture)
    draw.rectangle((right - width, bar_top - size - 2 * margin, right, bottom), fill=PAPER)
    draw.rectangle((bar_left, bar_top, bar_left + bar - 1, bottom - margin), fill=INK)
    draw.text((right - width / 2, bar_top - margin), label, INK, font(size), anchor="ms")
