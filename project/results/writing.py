"""Writes an image's mask and posteriors from pieces: in one go if they are small, else tile by tile."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from treebrush.algorithms.data.arrays import Array, Floats, Labels
from treebrush.algorithms.data.region import Region
from treebrush.formats.image import Image
from treebrush.formats.legend import Legend
from treebrush.formats.masks import write_mask, write_posteriors
from treebrush.formats.masks.export import Export
from treebrush.formats.masks.streaming import TileWriter, tile_writer
from treebrush.formats.outputs import all_or_none

HELD_BYTES = 256 << 20  # of posteriors; ImageJ cannot open a tiled TIFF, so only what is large becomes one
HELD_PIXELS = 32_000_000


@dataclass(frozen=True, eq=False)
class Piece:
    region: Region
    plane: int
    mask: Labels | None
    posteriors: Floats | None = None
    strangeness: float = 0.0  # the share that is unlike the training images
    blank: bool = False  # whether the image has only one value here
    doubt: float = 0.0  # the mean uncertainty of its pixels
    certainty: Array | None = None
    differences: tuple[str, ...] = ()  # from the training images, that a correction was made for


@contextmanager
def result_writer(
    like: Image, legend: Legend, mask_path: Path, posteriors_path: Path | None = None, *, learnt: Iterable[int] = ()
) -> Iterator[Callable[[Piece], None]]:
    """The files appear once the block has given every piece. The posteriors are of the classes `learnt`, or all."""
    numbers = sorted(legend.names)
    names, pixels = [legend.name(number) for number in sorted(learnt) or numbers], like.planes * math.prod(like.shape)
    classes = Export.of_classes(like, legend.names, legend.colours, numbers[-1])

    @contextmanager
    def held(export: Export, write: Callable[[Array], None]) -> Iterator[TileWriter]:
        depth = (export.channels,) if export.kind == "values" else ()
        planes = np.zeros((like.planes, *like.shape, *depth), export.dtype)
        yield lambda region, values, plane: np.copyto(planes[plane][region.slices], values)
        write(planes if like.stack_axes else planes[0])

    with all_or_none(mask_path, posteriors_path), ExitStack() as files:
        put_mask = files.enter_context(
            held(classes, lambda mask: write_mask(mask_path, mask, like, legend.names, legend.colours))
            if pixels <= HELD_PIXELS or mask_path.suffix.lower() == ".png"
            else tile_writer(mask_path, classes)
        )
        put_posteriors = None
        if posteriors_path is not None:
            path, values = posteriors_path, Export.of_values(like, np.float32, names)
            put_posteriors = files.enter_context(
                held(values, lambda posteriors: write_posteriors(path, posteriors, like, names))
                if pixels * len(names) * 4 <= HELD_BYTES
                else tile_writer(path, values)
            )

        def put(piece: Piece) -> None:
            if piece.mask is not None:
                put_mask(piece.region, piece.mask, piece.plane)
            if put_posteriors and piece.posteriors is not None:
                put_posteriors(piece.region, piece.posteriors, piece.plane)

        yield put
