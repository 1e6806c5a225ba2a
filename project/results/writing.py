"""Writes an image's mask and posteriors from pieces: in one go if they are small, else tile by tile."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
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
from treebrush.project.results.finishing import pixel_count

HELD_BYTES = 256 << 20  # of posteriors; ImageJ cannot open a tiled TIFF, so only what is large becomes one
HELD_PIXELS = 32_000_000


@dataclass(frozen=True, eq=False)
class Piece:
    region: Region
    plane: int
    mask: Labels | None
    posteriors: Floats | None = None
    strangeness: float = 0.0  # how unlike the training images it is, from 0 to 1
    blank: bool = False  # whether the image has only one value here
    doubt: float = 0.0  # the mean uncertainty of its pixels
    certainty: Array | None = None
    differences: tuple[str, ...] = ()  # from the training images, that a correction was made for


@contextmanager
def result_writer(
    like: Image, legend: Legend, mask_path: Path, posteriors_path: Path | None = None, *, learnt: Iterable[int] = ()
) -> Iterator[Callable[[Piece], None]]:
    """The files appear once the block has given every piece. The posteriors are of the classes `learnt`, or all."""
    names = [legend.name(number) for number in sorted(learnt) or sorted(legend.names)]
    with all_or_none(mask_path, posteriors_path), ExitStack() as files:
        put_mask = files.enter_context(mask_writer(mask_path, like, legend))
        put_posteriors = posteriors_path and files.enter_context(posteriors_writer(posteriors_path, like, names))

        def put(piece: Piece) -> None:
            if piece.mask is not None:
                put_mask(piece.region, piece.mask, piece.plane)
            if put_posteriors and piece.posteriors is not None:
                put_posteriors(piece.region, piece.posteriors, piece.plane)

        yield put


def mask_writer(path: Path, like: Image, legend: Legend) -> AbstractContextManager[TileWriter]:
    export = Export.of_classes(like, legend.names, legend.colours, max(legend.names))
    if pixel_count(like) > HELD_PIXELS and path.suffix.lower() != ".png":
        return tile_writer(path, export)
    return _held(like, export, lambda mask: write_mask(path, mask, like, legend.names, legend.colours))


def posteriors_writer(path: Path, like: Image, names: Sequence[str]) -> AbstractContextManager[TileWriter]:
    export = Export.of_values(like, np.float32, names)
    if pixel_count(like) * len(names) * 4 > HELD_BYTES:
        return tile_writer(path, export)
    return _held(like, export, lambda posteriors: write_posteriors(path, posteriors, like, names))


@contextmanager
def _held(like: Image, export: Export, write: Callable[[Array], None]) -> Iterator[TileWriter]:
    depth = (export.channels,) if export.kind == "values" else ()
    planes = np.zeros((like.planes, *like.shape, *depth), export.dtype)
    yield lambda region, values, plane: np.copyto(planes[plane][region.slices], values)
    write(planes if like.stack_axes else planes[0])
