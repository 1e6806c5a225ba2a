"""The final masks of a project's images, raw and finished, fetched from a workbench and remembered."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Protocol

import numpy as np

from treebrush.algorithms.compute.memo import Memo
from treebrush.algorithms.data.arrays import Array, Labels
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.source import ImageSource
from treebrush.algorithms.objects.certainty import SURE, certainty_of
from treebrush.algorithms.objects.counting import DEFAULT_COUNTING
from treebrush.algorithms.objects.measures import DEFAULT_MEASURES
from treebrush.algorithms.objects.options import NO_CLEAN_UP
from treebrush.algorithms.sorting.selection import DEFAULT_SELECTION
from treebrush.formats.image import Image, PixelSize
from treebrush.project.entry import ImageEntry
from treebrush.project.project import Project
from treebrush.project.results.finishing import (
    Finish,
    block_of,
    blocks,
    check_fits_whole,
    finished,
    finished_certainty,
    pixel_count,
)
from treebrush.project.results.writing import HELD_PIXELS
from treebrush.project.study import NO_STUDY

if TYPE_CHECKING:
    from treebrush.algorithms.data.segmentation import Segmentation

REMEMBERED_BYTES = 2 << 30
PART_SIDE = 4096  # a result holds posteriors too, so no more than this is fetched at once


class MaskSource(Protocol):
    """The part of a `Workbench` that masks come from. The window has a proxy of it, for use from other threads."""

    def image(self, entry: ImageEntry) -> Image: ...
    def pixel_size(self, project: Project, entry: ImageEntry) -> PixelSize | None: ...
    def source(self, project: Project, entry: ImageEntry) -> ImageSource: ...
    def is_tiled(self, project: Project, entry: ImageEntry) -> bool: ...
    def final(self, project: Project, entry: ImageEntry, plane: int, view: Region | None = None) -> "Segmentation": ...
    def pieces(self, project: Project, entry: ImageEntry) -> tuple[int, Iterator[tuple["Segmentation", int]]]: ...


@dataclass(frozen=True, eq=False)
class RawMask:
    """All of an image's mask, before the excluded region, the clean-up and the touch-ups."""

    inputs: object  # see `raw_inputs`
    image_id: str
    planes: Labels  # (planes, H, W)
    certainty: Array  # the same shape

    def belongs_to(self, project: Project, entry: ImageEntry) -> bool:
        return self.image_id == entry.id and self.inputs == raw_inputs(project)


class Masks:
    """Fetches masks a piece at a time, finishes them and remembers them. One thread may use it at a time."""

    def __init__(self, workbench: MaskSource, progress: Callable[[float], object] = lambda share: None) -> None:
        self._workbench, self._progress, self._memo = workbench, progress, Memo(REMEMBERED_BYTES)
        self.gathered: RawMask | None = None  # the last one

    def image(self, entry: ImageEntry) -> Image:
        """Return the entry's image, with the pixel size that the user typed."""
        return entry.calibrated(self._memo(("image", entry.id), entry.source, partial(self._workbench.image, entry)))

    def scaled(self, project: Project, entry: ImageEntry) -> Image:
        """Return the entry's image, with the pixel size in which it is measured."""
        fetch = partial(self._workbench.pixel_size, project, entry)
        return replace(self.image(entry), pixel_size=self._memo(("pixel size", entry.id), raw_inputs(project), fetch))

    def source(self, project: Project, entry: ImageEntry) -> ImageSource:
        return self._memo(("source", entry.id), raw_inputs(project), partial(self._workbench.source, project, entry))

    def finish(self, project: Project, entry: ImageEntry) -> Finish:
        return Finish.of(project, entry, self.source(project, entry).zoom)

    def offer(self, project: Project, entry: ImageEntry, plane: int, result: "Segmentation") -> None:
        """Take a final result that the caller holds already, which saves computing it."""
        if result.region == Region.whole(self.image(entry).shape):
            self._memo(("plane", entry.id, plane), raw_inputs(project), lambda: _raw(result), 2 * result.mask.size)

    def pieces(self, project: Project, entry: ImageEntry) -> Iterator[tuple["Segmentation", int]]:
        """Yield the raw result on every tile of every plane."""
        count, pieces = self._workbench.pieces(project, entry)
        for done in range(count):
            self._progress(done / count)
            yield next(pieces)

    def holds(self, project: Project, entry: ImageEntry) -> bool:
        return bool(self.gathered and self.gathered.belongs_to(project, entry))

    def gather(self, project: Project, entry: ImageEntry) -> RawMask:
        if self.gathered and self.holds(project, entry):
            return self.gathered
        image, self.gathered = self.image(entry), None
        check_fits_whole(image, "finding objects", "Export its mask without clean-up, or crop the image.")
        planes = np.zeros((image.planes, *image.shape), np.min_scalar_type(max(project.painted)))
        certainty = np.zeros(planes.shape, np.uint8)
        for piece, plane in self.pieces(project, entry):
            planes[plane][piece.region.slices], certainty[plane][piece.region.slices] = _raw(piece)
        self.gathered = RawMask(raw_inputs(project), entry.id, planes, certainty)
        return self.gathered

    def block(self, project: Project, entry: ImageEntry, plane: int) -> Labels:
        """The finished mask of the plane, or of the volume that it is a slice of. Equal inputs give one array."""
        image, finish = self.image(entry), self.finish(project, entry)
        planes = block_of(image, plane)

        def make() -> Labels:
            if len(planes) > 1:
                return finished(self.gather(project, entry).planes[planes.start : planes.stop], finish, planes.start)
            return finished(self._plane(project, entry, plane)[0], finish, plane)

        size = len(planes) * image.shape[0] * image.shape[1]
        return self._memo(("block", entry.id, planes.start), (raw_inputs(project), finish), make, size)

    def plane(self, project: Project, entry: ImageEntry, plane: int) -> Labels:
        """One finished (H, W) plane."""
        planes, finish = block_of(self.image(entry), plane), self.finish(project, entry)
        if len(planes) > 1 and finish.cleans:
            return self.block(project, entry, plane)[plane - planes.start]
        return finished(self._plane(project, entry, plane)[0], finish, plane)

    def part(self, project: Project, entry: ImageEntry, plane: int, region: Region) -> tuple[Labels, Array]:
        """A region of one finished plane, and its certainty. Without clean-up, no more of a large one is segmented."""
        finish = self.finish(project, entry)
        if finish.cleans or self.holds(project, entry) or not self._workbench.is_tiled(project, entry):
            mask = self.plane(project, entry, plane)
            return mask[region.slices], self.certainty(project, entry, range(plane, plane + 1), mask)[region.slices]
        raw = np.zeros(region.shape, np.min_scalar_type(max(project.painted)))
        certainty = np.zeros(region.shape, np.uint8)
        for piece in region.tiles(PART_SIDE):
            place = piece.relative_to(region).slices
            raw[place], certainty[place] = _raw(self._workbench.final(project, entry, plane, piece))
        mask = finished(raw, finish, plane, region)
        _lay_work_over(certainty := finished_certainty(certainty, raw, mask), entry, plane, region)
        return mask, certainty

    def certainty(self, project: Project, entry: ImageEntry, planes: range, mask: Labels) -> Array:
        """How sure the classifier is of `mask`, the finished mask of these planes."""
        if len(planes) > 1:
            whole, part = self.gather(project, entry), slice(planes.start, planes.stop)
            raw, certainty = whole.planes[part], whole.certainty[part]
        else:
            raw, certainty = self._plane(project, entry, planes.start)
        certainty = finished_certainty(certainty, raw, mask)
        for at, layer in zip(planes, certainty.reshape(-1, *mask.shape[-2:]), strict=True):
            _lay_work_over(layer, entry, at)
        return certainty

    def raw(self, project: Project, entry: ImageEntry, plane: int, near: Region) -> tuple[Region, Labels, Array]:
        """The unfinished mask and the certainty of a plane, or on a large image of a region, and where they lie."""
        if self._workbench.is_tiled(project, entry):
            return near, *_raw(self._workbench.final(project, entry, plane, near))
        return Region.whole(self.image(entry).shape), *self._plane(project, entry, plane)

    def whole(self, project: Project, entry: ImageEntry) -> Labels:
        """The finished mask, with the image's own axes."""
        image = self.image(entry)
        if image.planes > 1:
            self.gather(project, entry)
        parts = [self.block(project, entry, planes.start) for planes in blocks(image)]
        return (np.stack(parts) if len(parts) > 1 else parts[0]).reshape(*image.stack_shape, *image.shape)

    def tiles(self, project: Project, entry: ImageEntry) -> Iterator[tuple[Region, Labels, int]]:
        """Yield the finished mask in pieces, each with its plane. A large one without clean-up is never held whole."""
        image, finish = self.image(entry), self.finish(project, entry)
        if finish.cleans or self.holds(project, entry) or pixel_count(image) <= HELD_PIXELS:
            for plane, mask in enumerate(self.whole(project, entry).reshape(-1, *image.shape)):
                yield Region.whole(image.shape), mask, plane
        else:
            for piece, plane in self.pieces(project, entry):
                yield piece.region, finished(piece.mask, finish, plane, piece.region), plane

    def _plane(self, project: Project, entry: ImageEntry, plane: int) -> tuple[Labels, Array]:
        def fetch() -> tuple[Labels, Array]:
            if self.holds(project, entry) or self._workbench.is_tiled(project, entry):
                whole = self.gather(project, entry)
                return whole.planes[plane], whole.certainty[plane]
            return _raw(self._workbench.final(project, entry, plane))

        height, width = self.image(entry).shape
        return self._memo(("plane", entry.id, plane), raw_inputs(project), fetch, 2 * height * width)


def raw_inputs(project: Project) -> object:
    """Return the project without all that is applied after segmenting."""
    plain = (replace(each, objects={}, edits=(), regions=None, region_names=(), points=None) for each in project.images)
    images = tuple(
        replace(each, measured=None, touch_ups={}, examples=(), looks=(), frame_interval=None) for each in plain
    )
    project = replace(project, study=NO_STUDY, counting=DEFAULT_COUNTING, measures=DEFAULT_MEASURES)
    return replace(project, classes=(), images=images, clean_up=NO_CLEAN_UP, kinds=(), sorting=DEFAULT_SELECTION)


def _lay_work_over(certainty: Array, entry: ImageEntry, plane: int, region: Region | None = None) -> None:
    """Make what is painted sure, and what is accepted as certain as it was then."""
    if plane in entry.strokes:
        certainty[entry.strokes[plane].read(region) > 0] = SURE
    if plane in entry.accepted_certainty:
        kept = entry.accepted_certainty[plane].read(region)
        np.copyto(certainty, kept, casting="unsafe", where=kept > 0)


def _raw(result: "Segmentation") -> tuple[Labels, Array]:
    return result.mask, certainty_of(result.posteriors)
