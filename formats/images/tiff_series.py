"""Which of a TIFF's images is meant: thumbnails are passed over, and stage positions are images of their own."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from treebrush.formats.image import AmbiguousImage, AmbiguousScene

# tifffile's letters for positions and tiles. In an LSM file P is a position too, and elsewhere a phase.
POSITION_AXES = "RMJK"
THUMBNAIL_SHARE = 0.5  # of the longest side in the file


@dataclass(frozen=True)
class Choice:
    number: int  # of the series
    position: int | None = None  # within it, if it holds several
    appended: tuple[int, ...] = ()  # the series of a stack that was written page by page


def choose(file: Any, path: Path, dataset: str | None, old: bool) -> Choice:
    series = file.series
    images = [at for at, each in enumerate(series) if not each.keyframe.is_mask]
    full = [at for at in images if not series[at].keyframe.is_reduced] or images[:1]
    if not old:
        longest = max(max(_page_size(series[at])) for at in full)
        full = [at for at in full if len(series[at]) > 1 or max(_page_size(series[at])) > THUMBNAIL_SHARE * longest]
    main, pages = series[full[0]], range(len(series)) if old else full
    if len(pages) > 1 and all(_is_lone_page(series[at]) and series[at].sizes == main.sizes for at in pages):
        return Choice(full[0], appended=tuple(pages))
    if not old and (count := math.prod(main.shape[at] for at in position_axes(main))) > 1:
        holders = {at: pages_at(main, at) for at in range(count)}
        return Choice(full[0], _asked(file, path, holders, dataset, "positions"))
    if dataset is None or len(images) == 1:
        rivals = [at for at in full if main.kind == "ome" or _page_size(series[at]) == _page_size(main)]
        # Only these say that they hold several images. In other files the first is the specimen.
        if old or len(rivals) == 1 or main.kind not in ("ome", "shaped"):
            # Olympus puts a rendering, with its scale bar burnt in, before the measured values.
            return Choice(next((at for at in rivals if series[at].keyframe.is_sis and not old), full[0]))
    return Choice(_asked(file, path, {at: series[at].pages for at in images}, dataset, "images"))


def position_axes(series: Any) -> list[int]:
    letters = POSITION_AXES + "P" * (series.kind == "lsm")
    return [at for at, axis in enumerate(series.axes[: -len(series.keyframe.shape)]) if axis in letters]


def pages_at(series: Any, position: int) -> list[Any]:
    """The pages of one position, in the order of the other axes."""
    axes, shape = position_axes(series), series.shape[: -len(series.keyframe.shape)]
    numbers = np.moveaxis(np.arange(math.prod(shape)).reshape(shape), axes, range(len(axes)))
    return [series[number] for number in numbers.reshape(math.prod(numbers.shape[: len(axes)]), -1)[position].tolist()]


def _asked(file: Any, path: Path, pages: dict[int, Any], dataset: str | None, what: str) -> int:
    """Of a set with a file for each image, a file means its own."""
    choices = {str(at + 1): at for at in pages}
    if dataset in choices:
        return choices[str(dataset)]
    own = [
        at for at in pages if any(page and page.parent.filehandle.path == file.filehandle.path for page in pages[at])
    ]
    if dataset is None and len(own) == 1:
        return own[0]
    doubt = AmbiguousScene if what == "positions" or file.is_ome else AmbiguousImage
    raise doubt(f"{path} holds {len(choices)} {what}.", "dataset", list(choices))


def _page_size(series: Any) -> tuple[int, int]:
    return series.keyframe.imagelength, series.keyframe.imagewidth


def _is_lone_page(series: Any) -> bool:
    return series.kind == "shaped" and len(series) == 1
