"""The final masks of a project's images, raw and finished, fetched from a workbench and remembered."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from treebrush.algorithms.compute.memo import Memo
from treebrush.algorithms.data.arrays import Labels
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.source import ImageSource
from treebrush.algorithms.objects.options import NO_CLEAN_UP
from treebrush.algorithms.segmentation import Segmentation
from treebrush.algorithms.sorting.selection import DEFAULT_SELECTION
from treebrush.formats.image import Image
from treebrush.project.project import ImageEntry, Project
from treebrush.project.results.finishing import Finish, block_of, blocks, check_fits_whole, finished

Ask: TypeAlias = Callable[[Callable[[Any], Any]], Any]  # calls its argument with a workbench, on that one's thread
Tile: TypeAlias = tuple[Region, Labels, int]  # with its plane
REMEMBERED_BYTES = 2 << 30


class Masks:
    """One thread at a time. It asks for a piece at a time, so that the workbench stays free for the brush."""

    def __init__(self, ask: Ask, progress: Callable[[float], object] = lambda share: None) -> None:
        self._ask, self.progress, self._memo = ask, progress, Memo(REMEMBERED_BYTES)
        self.held: tuple[object, str, Labels] | None = None  # the raw planes of the last image that was gathered

    def image(self, entry: ImageEntry) -> Image:
        """With the pixel size that the user typed."""
        image = self._memo(("image", entry.id), entry.source, lambda: self._ask(lambda bench: bench.image(entry)))
        return entry.calibrated(image)

    def scaled(self, project: Project, entry: ImageEntry) -> Image:
        """With the pixel size in which it is measured."""
        size = self._memo(
            ("pixel size", entry.id), raw_inputs(project), lambda: self._ask(lambda b: b.pixel_size(project, entry))
        )
        return replace(self.image(entry), pixel_size=size)

    def source(self, project: Project, entry: ImageEntry) -> ImageSource:
        def fetch() -> ImageSource:
            return self._ask(lambda bench: bench.source(project, entry))

        return self._memo(("source", entry.id), raw_inputs(project), fetch)

    def finish(self, project: Project, entry: ImageEntry) -> Finish:
        return Finish.of(project, entry, self.source(project, entry).zoom)

    def offer(self, project: Project, entry: ImageEntry, plane: int, result: Segmentation) -> None:
        """Saves computing a final result that the caller holds already."""
        if result.region == Region.whole(self.image(entry).shape):
            self._memo(("plane", entry.id, plane), raw_inputs(project), lambda: result.mask, result.mask.nbytes)

    def pieces(self, project: Project, entry: ImageEntry) -> Iterator[tuple[Segmentation, int]]:
        """The engine's results on every tile of every plane."""
        count, pieces = self._ask(lambda bench: bench.pieces(project, entry))
        for done in range(count):
            self.progress(done / count)
            yield self._ask(lambda bench: next(pieces))

    def holds(self, project: Project, entry: ImageEntry) -> bool:
        held = self.held
        return held is not None and held[:2] == (raw_inputs(project), entry.id)

    def gather(self, project: Project, entry: ImageEntry) -> Labels:
        """The raw (planes, H, W)."""
        if self.held and self.holds(project, entry):
            return self.held[2]
        image, self.held = self.image(entry), None
        check_fits_whole(image, "finding objects", "Export its mask without clean-up, or crop the image.")
        planes = np.zeros((image.planes, *image.shape), np.min_scalar_type(max(project.painted)))
        for piece, plane in self.pieces(project, entry):
            planes[plane][piece.region.slices] = piece.mask
        self.held = raw_inputs(project), entry.id, planes
        return planes

    def block(self, project: Project, entry: ImageEntry, plane: int) -> Labels:
        """The finished mask of the plane, or of the volume that it is a slice of. Equal inputs give one array."""
        image, finish = self.image(entry), self.finish(project, entry)
        planes = block_of(image, plane)

        def make() -> Labels:
            if len(planes) > 1:
                return finished(self.gather(project, entry)[planes.start : planes.stop], finish, planes.start)
            return finished(self._plane(project, entry, plane), finish, plane)

        size = len(planes) * image.shape[0] * image.shape[1]
        return self._memo(("block", entry.id, planes.start), (raw_inputs(project), finish), make, size)

    def plane(self, project: Project, entry: ImageEntry, plane: int) -> Labels:
        """One finished (H, W) plane."""
        planes, finish = block_of(self.image(entry), plane), self.finish(project, entry)
        if len(planes) > 1 and finish.cleans:
            return self.block(project, entry, plane)[plane - planes.start]
        return finished(self._plane(project, entry, plane), finish, plane)

    def whole(self, project: Project, entry: ImageEntry) -> Labels:
        """The finished mask, with the image's own axes."""
        image = self.image(entry)
        if image.planes > 1:
            self.gather(project, entry)
        parts = [self.block(project, entry, planes.start) for planes in blocks(image)]
        return (np.stack(parts) if len(parts) > 1 else parts[0]).reshape(*image.stack_shape, *image.shape)

    def tiles(self, project: Project, entry: ImageEntry) -> Iterator[Tile]:
        """The finished mask in pieces. Without clean-up, only one of them is in memory at a time."""
        image, finish = self.image(entry), self.finish(project, entry)
        if finish.cleans or self.holds(project, entry):
            for plane, mask in enumerate(self.whole(project, entry).reshape(-1, *image.shape)):
                yield Region.whole(image.shape), mask, plane
        else:
            for piece, plane in self.pieces(project, entry):
                yield piece.region, finished(piece.mask, finish, plane, piece.region), plane

    def _plane(self, project: Project, entry: ImageEntry, plane: int) -> Labels:
        def fetch() -> Labels:
            if self.holds(project, entry) or self._ask(lambda bench: bench.is_tiled(project, entry)):
                return self.gather(project, entry)[plane]
            return self._ask(lambda bench: bench.final(project, entry, plane)).mask

        height, width = self.image(entry).shape
        return self._memo(("plane", entry.id, plane), raw_inputs(project), fetch, height * width)


def raw_inputs(project: Project) -> object:
    """The project without all that is applied after the engine."""
    images = tuple(replace(entry, measured=None, touch_ups={}, examples=()) for entry in project.images)
    return replace(project, classes=(), images=images, clean_up=NO_CLEAN_UP, kinds=(), sorting=DEFAULT_SELECTION)
