"""A mask over its image as a figure for print: of a given width and resolution, with lettering of a given size."""

from pathlib import Path

import numpy as np
import PIL.Image

from treebrush.algorithms.data.arrays import Array, Labels
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.formats.atomic import PathLike, Protected
from treebrush.formats.composite import default_looks, rendering
from treebrush.formats.image import Image, PixelSize
from treebrush.formats.legend import PIXELS, Legend
from treebrush.formats.pictures.drawing import save_picture, with_legend
from treebrush.formats.pictures.figure_style import COLUMN_WIDE, FigureStyle
from treebrush.formats.pictures.overlay import OPACITY, draw_scale_bar, tint

MILLIMETRES_PER_INCH, POINTS_PER_INCH = 25.4, 72
LETTER_POINTS = 8
OUTLINE_POINTS = 0.4  # on each side of a boundary
MOST_PIXELS = 100_000_000
PIXELS_ACROSS_A_DOT = 3  # at least so many are averaged, of an image that is too large to read whole


def write_print_figure(
    path: PathLike,
    image: Image | Array,
    mask: Labels,
    legend: Legend | None = None,
    pixel_size: PixelSize | None = None,
    style: FigureStyle = COLUMN_WIDE,
    protect: Protected = (),
    plane: int = 0,
) -> None:
    """Write an (H, W) mask over one plane of an image as PNG, TIFF or JPEG. Where the mask is 0, the image is bare.

    The image is shown as the window first shows it, so (H, W, 3) uint8 stays as it is. Oblong pixels keep their shape.
    """
    if not isinstance(image, Image):
        image = Image.from_array(image, is_rgb=True if image.shape[2:] == (3,) else None)
    if mask.shape != image.shape:
        raise InputError(f"A mask of shape {mask.shape} cannot lie over {image.name}, whose shape is {image.shape}.")
    size = pixel_size or image.pixel_size or PixelSize(1, 1, PIXELS, "")
    legend, dots = legend or Legend(), style.dpi / POINTS_PER_INCH
    width = round(style.width / MILLIMETRES_PER_INCH * style.dpi)
    height = max(1, round(width * mask.shape[0] * size.y / (mask.shape[1] * size.x)))
    if width * height > MOST_PIXELS:
        raise InputError(f"{Path(path).name} would be {width} x {height} dots. Choose a smaller width or resolution.")
    # Enlarged, the image shows its own pixels and no invented ones.
    resampling = PIL.Image.Resampling.NEAREST if width > mask.shape[1] else PIL.Image.Resampling.BOX
    step = max(1, min(mask.shape[0] // height, mask.shape[1] // width) // PIXELS_ACROSS_A_DOT)
    seen = rendering(image.read(Region.whole(image.shape, step), plane), default_looks(image, plane))
    pixels = np.asarray(PIL.Image.fromarray(seen).resize((width, height), resampling))
    centres = ((np.arange(new) + 0.5) * old / new for new, old in zip((height, width), mask.shape, strict=True))
    shown = mask[np.ix_(*(each.astype(int) for each in centres))]
    if style.outlines:
        shown = shown * _near_boundary(shown, max(1, round(OUTLINE_POINTS * dots)))
    picture, classes = tint(pixels, shown, legend, 1.0 if style.outlines else OPACITY)
    letters = round(LETTER_POINTS * dots)
    draw_scale_bar(picture, size.x * mask.shape[1] / width, size.unit, letters)
    save_picture(path, with_legend(picture, classes, legend, letters), protect, style.dpi)


def _near_boundary(mask: Labels, reach: int) -> Array:
    from scipy import ndimage

    return np.asarray(ndimage.maximum_filter(mask, 2 * reach + 1) != ndimage.minimum_filter(mask, 2 * reach + 1))
