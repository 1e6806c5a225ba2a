"""What the exported pictures share: a font, a legend and saving."""

from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import PIL.Image
from PIL import ImageDraw, ImageFont

from treebrush.algorithms.data.errors import InputError
from treebrush.formats.atomic import PathLike, Protected, replacing
from treebrush.formats.legend import Legend

PAPER, INK = "white", "black"
MOST_LEGEND_ENTRIES = 40
PNG = {"compress_level": 2}  # more takes several times as long, and hardly shrinks a photograph
JPEG = {"quality": 92, "subsampling": 0}
SAVE_OPTIONS: dict[str, dict[str, int]] = {".png": PNG, ".tif": {}, ".tiff": {}, ".jpg": JPEG, ".jpeg": JPEG}
JPEG_LARGEST_SIDE = 65500


@lru_cache(maxsize=8)
def font(size: int) -> ImageFont.FreeTypeFont:
    """DejaVu Sans, which comes with Matplotlib; it is found without the wait of importing that."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    with (Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf").open("rb") as file:
        return ImageFont.truetype(file, size)


def fitted(text: str, size: int, width: float) -> str:
    """The text on one line, shortened in the middle until it fits, since file names differ at their ends."""
    text = shown = " ".join(text.encode(errors="replace").decode().split())
    kept = min(len(text) // 2, int(width))
    while kept > 1 and font(size).getlength(shown) > width:
        kept -= 1 + kept // 20
        shown = f"{text[:kept]}…{text[-kept:]}"
    return shown


def with_legend(picture: PIL.Image.Image, classes: Sequence[int], legend: Legend, size: int) -> PIL.Image.Image:
    """The picture above a strip of the classes' colours and names, in letters `size` pixels high."""
    if not classes:
        return picture
    margin, swatch, line = size // 2, size * 4 // 3, size * 3 // 2
    entries = [(legend.colour(number), legend.name(number)) for number in classes[:MOST_LEGEND_ENTRIES]]
    if len(classes) > len(entries):
        entries.append((PAPER, f"and {len(classes) - len(entries)} more"))
    placed = []
    x, y = margin, picture.height + margin
    for colour, name in entries:
        label = fitted(name, size, picture.width - 2 * margin - swatch)
        width = swatch + round(font(size).getlength(label))
        if x > margin and x + width > picture.width - margin:
            x, y = margin, y + line
        placed.append((x, y, colour, label))
        x += width + size
    page = PIL.Image.new("RGB", (picture.width, y + size + margin), PAPER)
    page.paste(picture)
    draw = ImageDraw.Draw(page)
    for x, y, colour, label in placed:
        draw.rectangle((x, y, x + size, y + size), fill=colour)
        draw.text((x + swatch, y + size / 2), label, INK, font(size), anchor="lm")
    return page


def save_picture(path: PathLike, picture: PIL.Image.Image, protect: Protected = (), dpi: int | None = None) -> None:
    options = SAVE_OPTIONS.get(Path(path).suffix.lower())
    if options is None:
        raise InputError(f"{path} has no ending that a picture can have. Use .png, .tif or .jpg.")
    if options is JPEG and max(picture.size) > JPEG_LARGEST_SIDE:
        raise InputError(f"{path} was not written: a JPEG ends at {JPEG_LARGEST_SIDE} pixels a side. Use .png.")
    with replacing(path, protect) as draft:
        picture.save(draft, None, **options, **({"dpi": (dpi, dpi)} if dpi else {}))
