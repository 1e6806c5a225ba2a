"""What a batch keeps of each image as its pieces go by: its measurements, a thumbnail, and any warnings."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np

from treebrush.algorithms.data.arrays import Array, Flags, Labels
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.inference.accuracy import Accuracy
from treebrush.algorithms.objects.measuring import ClassTable, Measurements
from treebrush.algorithms.objects.runs import Runs
from treebrush.formats.bands import true_colour_bands
from treebrush.formats.ground import pixel_stretch
from treebrush.formats.image import Image
from treebrush.formats.legend import Legend
from treebrush.formats.pictures.contact_sheet import SIDE, OverlayThumbnail, thumbnail
from treebrush.formats.tables.mask_reports import MeasuredMask, measure_mask, spacing_of
from treebrush.formats.tables.reports import Report
from treebrush.project.batches.applying import Application
from treebrush.project.batches.doubt import Doubt
from treebrush.project.batches.review import AUTOMATIC
from treebrush.project.entry import ImageEntry
from treebrush.project.images.names import listed
from treebrush.project.images.thinning import paste_thinned
from treebrush.project.results.analysis import with_kinds
from treebrush.project.results.finishing import WHOLE_PIXELS, blocks, finished_certainty, finished_stack
from treebrush.project.results.objects import is_readable, measured_objects, reported_objects
from treebrush.project.results.writing import Piece

SHOWN_PERCENTILES = 0.5, 99.5
AXIS_WORDS = {"T": "frame", "Z": "slice"}


class ResultCollector:
    def __init__(self, application: Application, image: Image, label: str, legend: Legend) -> None:
        self._legend, self._doubt = legend, Doubt(application.saved, image)
        self._application, self._image, self._label = application, image, label
        self._pixels, self._seen = image.planes * math.prod(image.shape), 0
        self._differences: list[set[str]] = [set() for _ in range(image.planes)]
        self._blank = np.ones(image.planes, bool)  # for each plane
        dtype = np.min_scalar_type(max(legend.names))
        self._mask = np.zeros((image.planes, *image.shape), dtype) if self._pixels <= WHOLE_PIXELS else None
        self._certainty = np.zeros((0,) if self._mask is None else self._mask.shape, np.uint8)
        self._counts: list[Counter[int]] = [Counter() for _ in blocks(image)]  # for each frame
        self._stretch = pixel_stretch(image, image.pixel_size) if image.depth == 1 else None
        self._areas: list[Counter[int]] = [Counter() for _ in self._counts] if self._stretch else self._counts
        self._view, self._shown = Region.whole(image.shape, max(1, max(image.shape) // (2 * SIDE))), image.planes // 2
        self._small = np.zeros(self._view.shape, dtype)

    @property
    def share_done(self) -> float:
        return self._seen / self._pixels

    @property
    def status(self) -> str:
        return AUTOMATIC

    @property
    def classified(self) -> int:
        """How many pixels have a class, within a measured region or not."""
        if self._mask is None:
            return sum(counts.total() - counts[0] for counts in self._counts)
        return int(np.count_nonzero(self._mask))

    @property
    def doubt(self) -> float | None:
        return 1.0 if self._blank.any() else self._doubt.value

    @property
    def adapted(self) -> set[str]:
        """How it differs from the training images, as far as that was corrected."""
        return set().union(*self._differences)

    @property
    def _ignores_work(self) -> bool:
        return has_corrections(self._application.entry)

    def accuracies(self) -> tuple[Accuracy, ...]:
        return ()

    def watch(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        """Passes the pieces on. Clean-up needs whole objects, so with it the masks come after all the posteriors."""
        cleans = self._application.finish.cleans and self._mask is not None
        for piece in pieces:
            self._note(piece)
            if piece.mask is not None:
                self._add(piece.region, piece.plane, piece.mask)
            if self._mask is not None:
                self._certainty[piece.plane][piece.region.slices] = piece.certainty
            yield replace(piece, mask=None) if cleans else piece
        if cleans and self._mask is not None:
            whole, finish = Region.whole(self._image.shape), self._application.finish
            masks = finished_stack(self._mask, finish, self._image)
            self._certainty = finished_certainty(self._certainty, self._mask, masks)
            for plane, mask in enumerate(masks):
                self._add(whole, plane, mask)
                yield Piece(whole, plane, mask)

    def _note(self, piece: Piece) -> None:
        self._seen += piece.region.size
        self._differences[piece.plane].update(piece.differences)
        self._blank[piece.plane] &= piece.blank
        self._doubt.add(piece)

    def _add(self, region: Region, plane: int, mask: Labels) -> None:
        if self._mask is None:
            frame = plane // self._application.source.depth
            self._counts[frame].update(dict(enumerate(np.bincount(mask.ravel()).tolist())))
            if self._stretch:
                runs = Runs.of(mask)
                areas = self._stretch.areas(runs.origins[0] + region.top, runs.origins[1] + region.left, runs.lengths)
                self._areas[frame].update(dict(enumerate(np.bincount(runs.pick(mask), areas).tolist())))
        else:
            self._mask[plane][region.slices] = mask
        if plane == self._shown:
            paste_thinned(self._small, self._view.step, region, mask)

    @property
    def _sortable(self) -> bool:
        return self._application.source.depth == 1 and is_readable(self._image, 1)

    def warnings(self) -> tuple[str, ...]:
        application, blank = self._application, self._blank
        strange = self._doubt.unlike & ~blank
        differences = set().union(*compress(self._differences, strange))
        causes = " and ".join(sorted(differences)) or "something that was not painted"
        found = {
            f"Blank{self._where(blank)}.": blank.any(),
            f"Unlike the training images{self._where(strange)}. "
            f"Likely cause: {causes}. Check it, and paint on it too.": (strange.any()),
            "Its touch-ups, accepted areas, object edits and regions are not used: they need the project's model.": (
                self._ignores_work
            ),
            "Its measured region is not used: it is too large.": self._mask is None and application.entry.measured,
            "Measured in pixels: its slice spacing is unknown.": bool(
                application.source.depth > 1 and self._image.pixel_size and not self._image.pixel_size.z
            ),
            "Too large to list or clean up its objects; its classes are counted.": self._mask is None,
            "Its objects are not sorted: it is a volume, or too large.": bool(
                application.saved.sorter and not self._sortable
            ),
        }
        return *filter(found.get, found), *application.warnings

    def _where(self, flags: Flags) -> str:
        """Names the flagged planes as the window's sliders do, unless all are flagged."""
        if flags.all():
            return ""
        axes, places = self._image.stack_axes, np.argwhere(flags.reshape(self._image.stack_shape)) + 1
        named = [" ".join(f"{AXIS_WORDS[a]} {at}" for a, at in zip(axes, each, strict=True)) for each in places]
        return f" in {listed(named)}"

    def reports(self) -> tuple[Report, ...]:
        """One for each frame."""
        if self.measured is None:
            return tuple(self._counted(frame) for frame in range(len(self._counts)))
        return tuple(self.measured.reports)

    @cached_property
    def measured(self) -> MeasuredMask | None:
        """Its objects, once every piece has gone by; None if it is too large."""
        if self._mask is None:
            return None
        image, frames = self._image, [self._measure(self._mask, planes) for planes in blocks(self._image)]
        reports, shape = [report for _, report in frames], (*image.stack_shape, *image.shape)
        return MeasuredMask(reports, [found for found, _ in frames], np.arange(image.planes), shape)

    def _measure(self, mask: Labels, planes: range) -> tuple[Measurements, Report]:
        application, saved = self._application, self._application.saved
        part = slice(planes.start, planes.stop) if len(planes) > 1 else planes.start
        place = self._image, ImageEntry(application.entry.path), planes
        every = measured_objects(
            *place, mask[part], self._certainty[part], application.counting, application.finish.clean_up
        )
        found, report = reported_objects(self._label, *place, every, self._legend, saved.measures)
        if saved.sorter and self._sortable:
            report = with_kinds(report, found, saved.sorter, application.source, planes.start)
        return found, report

    def thumbnail(self) -> OverlayThumbnail:
        pixels, bands = self._image.read(self._view, self._shown), true_colour_bands(self._image)
        picture = _rendering(pixels[..., bands] if bands else pixels, bool(bands))
        tinted = self._small * (self._small != self._application.counting.background)
        return thumbnail(self._label, picture, tinted, self._legend, " ".join(self.warnings()))

    def _counted(self, frame: int) -> Report:
        counts, size, solid = self._counts[frame], self._image.pixel_size, self._application.source.depth > 1
        nothing, axes = np.zeros((2,) * (2 + solid), np.uint8), "Z" * solid
        blank = measure_mask(self._label, nothing, self._legend, size, stack_axes=axes).reports[0]
        numbers = sorted(number for number, count in counts.items() if number and count)
        pixels = np.array([counts[number] for number in numbers], np.int64)
        pixel_area = float(math.prod(spacing_of(size, solid)[0] or ()))
        areas = pixel_area * np.array([self._areas[frame][number] for number in numbers])
        unknown = np.full(len(numbers), np.nan)
        table = ClassTable(np.array(numbers, np.int64), pixels, areas, areas / (areas.sum() or 1), unknown)
        return replace(blank, classes=table).at_frame(frame, len(self._counts), self._image.frame_interval)


def has_corrections(entry: ImageEntry) -> bool:
    """Tell whether the image holds work that a saved model knows nothing of."""
    return bool(entry.overrides or entry.measured or entry.objects or entry.edits or entry.regions)


def _rendering(pixels: Array, rgb: bool) -> Array:
    """(h, w, 3) uint8: colour as it is, and anything else as the mean of its channels, stretched."""
    if rgb and pixels.dtype == np.uint8:
        return np.ascontiguousarray(pixels)
    values = np.nan_to_num(pixels.astype(np.float64), posinf=0, neginf=0)
    values = values if rgb else values.mean(axis=2, keepdims=True)
    low, high = np.percentile(values[::4, ::4], SHOWN_PERCENTILES)
    levels = (255 * (values - low) / (high - low or 1)).clip(0, 255).astype(np.uint8)
    return levels if rgb else np.repeat(levels, 3, axis=2)
