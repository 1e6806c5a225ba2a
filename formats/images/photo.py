"""JPEG, BMP and WebP, through Pillow."""

from pathlib import Path
from typing import IO, Any, Literal

import numpy as np
from PIL import BmpImagePlugin, JpegImagePlugin, WebPImagePlugin

from treebrush.formats.images.exif import orientation
from treebrush.formats.images.raster import Raster
from treebrush.formats.reading import Damaged, check_piece

# Opened by class, since PIL.Image.open applies a size limit of its own, below ours.
OPENERS: dict[str, Any] = {
    "jpeg": JpegImagePlugin.JpegImageFile,
    "bmp": BmpImagePlugin.BmpImageFile,
    "webp": WebPImagePlugin.WebPImageFile,
}
JPEG_PIXELS_PER_BYTE = 8 * 64  # at best a bit for each 8 x 8 block


def read_photo(path: Path, kind: Literal["jpeg", "bmp", "webp"]) -> Raster:
    with path.open("rb") as file, _opened(file, kind) as picture:
        check_piece(path, picture.height, picture.width, len(picture.getbands()))
        # libjpeg would make up the rest in grey.
        if kind == "jpeg" and picture.height * picture.width > path.stat().st_size * JPEG_PIXELS_PER_BYTE:
            raise Damaged(f"it is too short for {picture.width} x {picture.height} pixels")
        samples = np.atleast_3d(np.asarray(picture.convert("RGB") if picture.mode == "CMYK" else picture))
        return Raster(
            [samples],
            "YXS",
            "rgb" if samples.shape[-1] >= 3 else "values",
            bits=1 if picture.mode == "1" else None,
            palettes=np.array(picture.getpalette(), np.uint8).reshape(1, -1, 3) if picture.mode == "P" else None,
            alpha="yes" if picture.mode == "RGBA" else "no",
            orientation=orientation(picture.getexif),
            lossy=kind == "jpeg" or (kind == "webp" and b"VP8L" not in path.read_bytes()),
        )


def _opened(file: IO[bytes], kind: str) -> Any:
    try:
        return OPENERS[kind](file)
    except (SyntaxError, OSError) as error:
        # Pillow's words for JPEG of 12 or 16 bits, and for rare kinds of BMP.
        if str(error).startswith(("cannot handle", "Unsupported BMP")):
            raise NotImplementedError(error) from error
        raise
