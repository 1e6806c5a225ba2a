"""A project's images that hold work get the window's result in a batch, by the same code that the window uses."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from treebrush.algorithms.data.arrays import Labels
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.inference.accuracy import Accuracy
from treebrush.algorithms.objects.measuring import Measurements
from treebrush.formats.image import Image
from treebrush.formats.legend import Legend
from treebrush.formats.packing import pack
from treebrush.formats.tables.reports import Report
from treebrush.project.batches.applying import Application
from treebrush.project.batches.collecting import ResultCollector
from treebrush.project.batches.review import ACCEPTED, AUTOMATIC, CORRECTED
from treebrush.project.entry import ImageEntry
from treebrush.project.project import Project
from treebrush.project.results.analysis import Analyser
from treebrush.project.results.checking import accuracies
from treebrush.project.results.masking import Masks, MaskSource
from treebrush.project.results.writing import Piece
from treebrush.project.storing.records import ImageRecord, settings_text


def holds_work(entry: ImageEntry) -> bool:
    """Tell whether the image has more than an excluded region, which the model alone can follow."""
    return replace(entry, excluded=None).marked


class ProjectWork:
    """The project that a batch's model was trained from, with its tuned settings. One thread at a time."""

    def __init__(self, project: Project, workbench: MaskSource) -> None:
        self.project, self.masks = project, _ScaledMasks(workbench)
        self.analyser = Analyser(self.masks)
        self._worked = {entry.id: entry for entry in project.images if holds_work(entry)}

    def entry_for(self, entry: ImageEntry) -> ImageEntry | None:
        """Return the project's own entry for a batch's input, if that holds work."""
        return self._worked.get(entry.id)

    def legend(self, of_model: Legend) -> Legend:
        """Return the model's classes with those that only touch-ups have."""
        project = self.project
        touched = {number for entry in project.images for each in entry.touch_ups.values() for number in each.counts}
        numbers = sorted({*of_model.names, *touched} & project.names.keys())
        return Legend({n: project.names[n] for n in numbers}, {n: project.colours[n] for n in numbers})

    def digest(self, entry: ImageEntry) -> str:
        """Return a checksum of all that the entry's result depends on beside the model and the image."""
        digest = hashlib.sha256(pack(replace(ImageRecord.of(entry, "", None), id="", looks=())))
        digest.update(settings_text(self.project).encode())
        for paint in entry.paint.values():
            for corner in sorted(paint.tiles):
                digest.update(ascii(corner).encode() + paint.tiles[corner].labels.tobytes())
        return digest.hexdigest()


class _ScaledMasks(Masks):
    """A batch may be told another pixel size or frame interval than the project has."""

    def __init__(self, workbench: MaskSource) -> None:
        super().__init__(workbench)
        self.current: dict[str, Image] = {}  # the image in hand, by its entry's id

    def scaled(self, project: Project, entry: ImageEntry) -> Image:
        return self.current.get(entry.id) or super().scaled(project, entry)


class ProjectCollector(ResultCollector):
    def __init__(
        self, application: Application, image: Image, label: str, legend: Legend, work: ProjectWork, entry: ImageEntry
    ) -> None:
        super().__init__(application, image, label, legend)
        self._work, self._entry = work, entry
        self._checks = len(entry.labels) < image.planes  # whether some plane is one that the model never saw
        self._unaccepted = 0  # pixels with a class
        work.masks.current = {entry.id: image}

    @property
    def share_done(self) -> float:
        return super().share_done / (1 + self._checks)

    @property
    def status(self) -> str:
        entry = self._entry
        if entry.accepted and not self._unaccepted:
            return ACCEPTED
        return CORRECTED if entry.labels or entry.touch_ups or entry.objects or entry.edits else AUTOMATIC

    @property
    def doubt(self) -> float | None:
        return super().doubt if self._checks else None

    def watch(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        """Yield the window's result. The model's own `pieces` serve only to flag the planes that nobody painted."""
        masks, project, entry = self._work.masks, self._work.project, self._entry
        self._blank[:] = self._checks
        for piece in pieces if self._checks else ():
            self._note(replace(piece, strangeness=0.0) if piece.plane in entry.labels else piece)
            yield Piece(piece.region, piece.plane, None)
        for result, plane in masks.pieces(project, entry) if self._application.options.posteriors else ():
            yield Piece(result.region, plane, None, result.posteriors)
        if self._mask is not None:
            masks.gather(project, entry)  # once, for the file and for the measurements
        for region, mask, plane in masks.tiles(project, entry):
            self._add(region, plane, mask)
            self._seen += region.size
            self._count_unaccepted(region, plane, mask)
            yield Piece(region, plane, mask)

    def _count_unaccepted(self, region: Region, plane: int, mask: Labels) -> None:
        accepted = self._entry.accepted.get(plane)
        self._unaccepted += int(np.count_nonzero(mask[accepted.read(region) == 0] if accepted else mask))

    @property
    def _ignores_work(self) -> bool:
        return False

    def _measure(self, mask: Labels, planes: range) -> tuple[Measurements, Report]:
        analyser, place = self._work.analyser, (self._work.project, self._entry)
        found = analyser.sorted(*place, analyser.measured(*place, planes.start))
        return found.measurements, replace(found.report, file=self._label, legend=self._legend)

    def accuracies(self) -> tuple[Accuracy, ...]:
        return () if self._mask is None else accuracies(self._mask, self._entry)
