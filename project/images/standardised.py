"""A project's images as the model reads them: all converted to the standard that the painted ones set."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from treebrush.algorithms.compute.memo import Memo
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import size_text
from treebrush.algorithms.data.source import ImageSource, LabelledSlice
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.features.brightness import Exposure, matched
from treebrush.algorithms.features.choice import DECIDING_SLICES
from treebrush.formats.image import Image
from treebrush.formats.traits import Traits
from treebrush.project.entry import ImageEntry
from treebrush.project.images.conversion import Conversion, Outline, standard_of
from treebrush.project.images.exclusion import Shared, joined, shared_exclusions
from treebrush.project.project import Project

OPEN_IMAGES = 4


@dataclass(frozen=True)
class Standard:
    """What every image is converted to."""

    traits: Traits
    exclusions: Shared
    exposure: Exposure | None = None  # if brightness is matched


class OpenImages:
    """The few that were used last. Any thread may call, since a source is read wherever it is handed."""

    def __init__(self, open_image: Callable[[ImageEntry], Image]) -> None:
        self._open, self._memo, self._lock = open_image, Memo(OPEN_IMAGES), threading.Lock()

    def get(self, entry: ImageEntry, opened: Image | None = None) -> Image:
        with self._lock:
            return self._memo(entry.id, entry.source, lambda: opened or self._open(entry), 1)


class StandardisedImages:
    """One thread at a time."""

    def __init__(self, open_image: Callable[[ImageEntry], Image]) -> None:
        self.images, self._memo = OpenImages(open_image), Memo()

    def standard(self, project: Project) -> Standard:
        def find() -> Standard:
            painted = [(entry, plane) for entry in project.images for plane in entry.labels]
            if not painted:
                raise InputError("There is nothing to learn from yet. Paint a stroke for each class.")
            return self.standard_of(project, painted)

        return self._memo("standard", (project.images, project.match_brightness), find)

    def standard_of(self, project: Project, painted: Sequence[tuple[ImageEntry, int]]) -> Standard:
        # A calibration of the values can be undone to fit the other images, but not lent to them.
        outlines = sorted((self.outline(entry) for entry, _ in painted), key=lambda each: bool(each.value_calibration))
        traits = standard_of([each.traits for each in outlines])
        standard = Standard(traits, shared_exclusions(project.images))
        if not project.match_brightness:
            return standard
        exposures = [self._exposure(entry, plane, standard) for entry, plane in painted[:DECIDING_SLICES]]
        return replace(standard, exposure=Exposure.usual(exposures))

    def excluded(self, entry: ImageEntry, standard: Standard) -> Strokes | None:
        regions = entry.excluded, standard.exclusions.get(self.outline(entry).shape)
        return self._memo(("excluded", entry.id), regions, lambda: joined(*regions))

    def _exposure(self, entry: ImageEntry, plane: int, standard: Standard) -> Exposure:
        """Before any matching."""
        conversion = Conversion.of(self._fitting(entry), standard.traits, any_depth=True)
        excluded = self.excluded(entry, standard)
        source, inputs = self._converted(entry, conversion, excluded), (entry.source, conversion, excluded)
        return self._memo(("exposure", entry.id, plane), inputs, partial(Exposure.of, source, plane))

    def _fitting(self, entry: ImageEntry) -> Outline:
        outline = self.outline(entry)
        for plane, strokes in entry.labels.items():
            if strokes.shape != outline.shape or plane >= outline.planes:
                raise InputError(
                    f"{entry.name} is {size_text(outline.shape, outline.planes)}, but was painted at "
                    f"{size_text(strokes.shape)} on plane {plane + 1}. Put the original image back."
                )
        return outline

    def slices(self, project: Project) -> list[LabelledSlice]:
        def gather() -> list[LabelledSlice]:
            standard, painted = self.standard(project), (entry for entry in project.images if entry.labels)
            sources = ((self.source(entry, standard), entry) for entry in painted)
            return [_labelled(source, entry, plane) for source, entry in sources for plane in entry.labels]

        return self._memo("slices", (project.images, project.match_brightness), gather)

    def outline(self, entry: ImageEntry) -> Outline:
        inputs = entry.source, entry.pixel_size
        return self._memo(("outline", entry.id), inputs, lambda: Outline.of(self.images.get(entry), entry.pixel_size))

    def source(self, entry: ImageEntry, standard: Standard) -> ImageSource:
        """The same object as long as the same pixels are read the same way, since features are kept by it."""
        usual, excluded = standard.exposure, self.excluded(entry, standard)
        conversion = Conversion.of(self._fitting(entry), standard.traits, any_depth=bool(usual))

        def make() -> ImageSource:
            source = self._converted(entry, conversion, excluded)
            return matched(source, usual) if usual else source

        return self._memo(("source", entry.id), (entry.source, conversion, usual, excluded), make)

    def _converted(self, entry: ImageEntry, conversion: Conversion, excluded: Strokes | None) -> ImageSource:
        # The memo keeps this reader, so it must hold neither `self`, which would be a cycle, nor the strokes.
        images, link = self.images, ImageEntry(entry.path, entry.options, id=entry.id)
        return conversion.source(
            self.outline(entry), lambda region, plane: images.get(link).read(region, plane), excluded
        )


def _labelled(source: ImageSource, entry: ImageEntry, plane: int) -> LabelledSlice:
    if not (accepted := entry.accepted.get(plane)):
        return LabelledSlice(source, plane, entry.labels[plane])
    drawn = entry.strokes_on(plane, source.shape).overlaid(entry.touch_ups.get(plane))
    return LabelledSlice(source, plane, entry.labels[plane], accepted, accepted.under(drawn))
