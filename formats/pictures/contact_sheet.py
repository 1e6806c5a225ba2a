"""Pages of small labelled overlays, to check a batch at a glance."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

import numpy as np
import PIL.Image
from PIL import ImageDraw

from treebrush.algorithms.compute.threads import parallel_map, thread_count
from treebrush.algorithms.data.arrays import Array, Labels
from treebrush.formats.atomic import PathLike
from treebrush.formats.legend import Legend
from treebrush.formats.pictures.drawing import INK, PAPER, fitted, font, save_picture, with_legend
from treebrush.formats.pictures.overlay import OPACITY, tint

SIDE = 240
COLUMNS, ROWS = 8, 8
GAP, LETTER_SIZE, LINE = 10, 13, 17
WARNING_INK = "#b00020"


@dataclass(frozen=True, eq=False)
class OverlayThumbnail:
    label: str
    pixels: Array  # (h, w, 3) uint8, at most SIDE a side
    classes: tuple[int, ...] = ()
    warning: str = ""  # shown under the label, with a frame to catch the eye


def thumbnail(label: str, rendering: Array, mask: Labels, legend: Legend, warning: str = "") -> OverlayThumbnail:
    """From an (H, W) mask and an (h, w, 3) uint8 rendering of the same scene. Either may be thinned already."""
    scale = SIDE / max(mask.shape)
    height, width = (max(1, round(side * scale)) for side in mask.shape)
    small = PIL.Image.fromarray(rendering).resize((width, height), PIL.Image.Resampling.BOX)
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int) for new, old in zip((height, width), mask.shape, strict=True)
    )
    picture, classes = tint(np.asarray(small), mask[np.ix_(rows, columns)], legend, OPACITY)
    return OverlayThumbnail(label, np.asarray(picture), tuple(classes), warning)


def write_contact_sheets(path: PathLike, thumbnails: Iterable[OverlayThumbnail], legend: Legend) -> list[Path]:
    """Write the first page to `path`, and any others beside it as NAME-2, NAME-3, ... Few are held at a time."""
    path, remaining = Path(path), iter(thumbnails)
    pages = (_page(batch, legend) for batch in iter(lambda: list(islice(remaining, COLUMNS * ROWS)), []))
    names = (path if number == 1 else path.with_stem(f"{path.stem}-{number}") for number in count(1))
    written: list[Path] = []
    while jobs := list(zip(islice(pages, thread_count()), names, strict=False)):
        parallel_map(lambda job: save_picture(job[1], job[0]), jobs)
        written += [name for _, name in jobs]
    return written


def _page(thumbnails: list[OverlayThumbnail], legend: Legend) -> PIL.Image.Image:
    columns = math.ceil(math.sqrt(len(thumbnails)))
    tallest = max(len(item.pixels) for item in thumbnails)
    width, height = SIDE + GAP, tallest + 2 * LINE + GAP
    page = PIL.Image.new("RGB", (GAP + columns * width, GAP + math.ceil(len(thumbnails) / columns) * height), PAPER)
    draw = ImageDraw.Draw(page)
    for index, item in enumerate(thumbnails):
        picture = PIL.Image.fromarray(item.pixels)
        middle, bottom = GAP + index % columns * width + SIDE // 2, GAP + index // columns * height + tallest
        left, top = middle - picture.width // 2, bottom - picture.height
        if item.warning:
            draw.rectangle((left - 3, top - 3, left + picture.width + 2, bottom + 2), fill=WARNING_INK)
        page.paste(picture, (left, top))
        for line, (text, ink) in enumerate(((item.label, INK), (item.warning, WARNING_INK)), 1):
            draw.text((middle, bottom + line * LINE), fitted(text, LETTER_SIZE, SIDE), ink, font(LETTER_SIZE), "ms")
    classes = sorted({number for item in thumbnails for number in item.classes})
    return with_legend(page, classes, legend, LINE)
