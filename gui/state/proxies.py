"""What a job holds in place of the session: handles that reach the workbench through the worker."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.source import ImageSource
from treebrush.formats.image import Image, PixelSize
from treebrush.gui.requests import TuningRun
from treebrush.gui.worker import Worker
from treebrush.project.entry import ImageEntry
from treebrush.project.project import Project
from treebrush.project.storing.links import Fingerprint
from treebrush.project.storing.reopening import check_unchanged

if TYPE_CHECKING:
    from treebrush.algorithms.data.segmentation import Segmentation
    from treebrush.formats.model_file import SavedModel


@dataclass(frozen=True)
class WorkbenchProxy:
    """A `MaskSource` for any thread but the GUI's. Each call is short, so that the worker stays free for the brush."""

    worker: Worker

    def image(self, entry: ImageEntry) -> Image:
        return self.worker.call(lambda workbench: workbench.image(entry))

    def pixel_size(self, project: Project, entry: ImageEntry) -> PixelSize | None:
        return self.worker.call(lambda workbench: workbench.pixel_size(project, entry))

    def source(self, project: Project, entry: ImageEntry) -> ImageSource:
        return self.worker.call(lambda workbench: workbench.source(project, entry))

    def is_tiled(self, project: Project, entry: ImageEntry) -> bool:
        return self.worker.call(lambda workbench: workbench.is_tiled(project, entry))

    def final(self, project: Project, entry: ImageEntry, plane: int, view: Region | None = None) -> "Segmentation":
        return self.worker.call(lambda workbench: workbench.final(project, entry, plane, view))

    def pieces(self, project: Project, entry: ImageEntry) -> tuple[int, Iterator[tuple["Segmentation", int]]]:
        count, pieces = self.worker.call(lambda workbench: workbench.pieces(project, entry))
        return count, (self.worker.call(lambda workbench: next(pieces)) for _ in range(count))


@dataclass(frozen=True)
class PendingProject:
    """The work at one moment, whose settings may still be being tuned. Its methods wait, so they are for jobs."""

    project: Project
    tuning: TuningRun | None
    worker: Worker

    def tuned(self) -> Project:
        run = self.tuning
        while run and not run.outcome.done():
            self.worker.call(run.advance, interruptible=True)
        return replace(self.project, settings=run.outcome.result()) if run else self.project

    def model(self, seen: Mapping[Path, Fingerprint]) -> "SavedModel":
        """Train its model, unless an image is no longer as it was `seen` when painted on."""
        project = self.tuned()
        check_unchanged(project, seen)
        return self.worker.call(lambda workbench: workbench.model(project), interruptible=True)
