"""The driver over a project: one model from the strokes on all its images, and results on any of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from treebrush.algorithms.classifier.novelty import STRANGE_FROM, places_of
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.section import Section, SidePreview
from treebrush.algorithms.data.segmentation import Segmentation
from treebrush.algorithms.data.source import ImageSource, LabelledSlice
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.driver import Driver
from treebrush.algorithms.quality.contradictions import Contradiction, contradictions
from treebrush.algorithms.task import Task
from treebrush.algorithms.tiles.mosaic import snapshot
from treebrush.algorithms.tiles.windows import TRAINING_SIDE, FeatureWindow
from treebrush.algorithms.tuning.plan import Plan
from treebrush.algorithms.tuning.tuner import TuningStep, tuning_steps
from treebrush.formats.image import Image, PixelSize
from treebrush.formats.legend import Legend
from treebrush.formats.model_file import Exclusion, SavedModel
from treebrush.project.entry import ImageEntry
from treebrush.project.images.conversion import measuring_size
from treebrush.project.images.exclusion import blanked
from treebrush.project.images.sources import open_source
from treebrush.project.images.standardised import StandardisedImages
from treebrush.project.project import Project
from treebrush.project.results.analysis import Analyser
from treebrush.project.results.masking import Masks
from treebrush.project.results.shares import painted_shares


class Workbench:
    """Its final results depend on the project alone; what it remembers only saves time. One thread at a time.

    An image is opened only when it is painted or asked about. `as_batch` leaves out what an image's own strokes
    add to its result (position, and keeping their classes), which gives exactly the mask of a batch.
    """

    def __init__(self, open_image: Callable[[ImageEntry], Image] = open_source) -> None:
        self._images, self._driver = StandardisedImages(open_image), Driver()

    def offer(self, entry: ImageEntry, image: Image) -> None:
        """Saves opening an image that the caller holds already."""
        self._images.images.get(entry, image)

    def prepare(self, project: Project, entry: ImageEntry, plane: int = 0) -> None:
        """The once-per-image work, done ahead on the guess that this plane is painted next."""
        task, inputs = self._expected_task(project, entry, plane), self._driver.inputs
        tiling = inputs.tiling(task)
        if tiling.side is None:
            inputs.features(FeatureWindow(tiling.source, plane, tiling.source.grid), inputs.normaliser(task))

    def missing_features(
        self, project: Project, entry: ImageEntry, plane: int, view: Region
    ) -> list[Callable[[], object]]:
        """Return the slow jobs that must run, on any thread, before this result can be had without waiting.

        Ask again once they have run, since more may then be known. The list is empty in the end.
        """
        if not project.settings.deep:
            return []
        task = self._task(project, entry) if len(project.painted) > 1 else self._expected_task(project, entry, plane)
        return self._driver.inputs.missing_tokens(task, plane, view)

    def is_tiled(self, project: Project, entry: ImageEntry, sketched: Sequence[Section] = ()) -> bool:
        """Whether the image is too large to be processed whole, so that results cover only the view."""
        return self._driver.inputs.tiling(self._task(project, entry, sketched=sketched)).side is not None

    def preview(
        self,
        project: Project,
        entry: ImageEntry,
        plane: int,
        view: Region,
        as_batch: bool = False,
        sketched: Sequence[Section] = (),
    ) -> Segmentation:
        """Quick and approximate. On a large image seen from afar, it covers only the middle of `view`.

        While the brush moves on a side view, give the sections as `sketched`: see `Driver.sketched`.
        """
        result = self._driver.preview(self._task(project, entry, as_batch, sketched), plane, view)
        return blanked(result, self._excluded(project, entry))

    def side_preview(
        self, project: Project, entry: ImageEntry, section: Section, rows: int, sketched: Sequence[Section] = ()
    ) -> SidePreview:
        """Quick and approximate. Each call adds so many `rows`, until it is done."""
        return self._driver.side_preview(self._task(project, entry, sketched=sketched), section, rows)

    def final(
        self, project: Project, entry: ImageEntry, plane: int = 0, view: Region | None = None, as_batch: bool = False
    ) -> Segmentation:
        """What an export holds: the whole plane, or on a large image the pixels of `view`, which may be thinned."""
        result = self._driver.final(self._task(project, entry, as_batch), plane, view)
        return blanked(result, self._excluded(project, entry))

    def refining(
        self, project: Project, entry: ImageEntry, plane: int, view: Region, as_batch: bool = False
    ) -> Iterator[tuple[Segmentation, float]]:
        """`final`, with the share that is done. A large image fills in tile by tile, with 0 where it is not done."""
        task, excluded = self._task(project, entry, as_batch), self._excluded(project, entry)
        tiling, visible = self._driver.inputs.tiling(task), view.within(task.source.shape)
        count = len(tiling.tiles(visible if visible.size else None))
        for done, result in enumerate(self._driver.results(task, plane, view), 1):
            yield blanked(result if done == count else snapshot(result), excluded), done / count

    def pieces(
        self, project: Project, entry: ImageEntry, as_batch: bool = False, planes: range | None = None
    ) -> tuple[int, Iterator[tuple[Segmentation, int]]]:
        """For an export: how many pieces there are, and each tile's final result on each plane, with the plane."""
        task, excluded = self._task(project, entry, as_batch), self._excluded(project, entry)
        tiles, planes = self._driver.inputs.tiling(task).tiles(), planes or range(task.source.planes)
        count = len(tiles) * len(planes)
        return count, (
            (blanked(piece, excluded), plane)
            for tile in tiles
            for plane, piece in zip(planes, self._driver.pieces(task, tile, planes, keep=count == 1), strict=True)
        )

    def tuning(
        self, project: Project, plan: Plan, truth: tuple[ImageEntry, int, Strokes] | None = None
    ) -> Iterator[TuningStep]:
        """The last step holds the result; there are none if nothing can be held out.

        `truth` is an image, a plane and its true classes, 0 where unknown, to tune against instead.
        """
        known = LabelledSlice(self.source(project, truth[0]), *truth[1:]) if truth else None
        return tuning_steps(self._driver, self._images.slices(project), plan, known)

    def model(self, project: Project, objects: bool = True) -> SavedModel:
        """What a batch needs, with the project's settings as they are. Without `objects`, only for masks."""
        if len(project.painted) == 1:
            raise InputError("Only one class is painted, which would cover everything. Paint at least two.")
        slices, standard = self._images.slices(project), self._images.standard(project)
        task = Task(slices, project.settings, slices[0].source)
        model, numbers = self._driver.model(task), list(project.painted)
        reference, analyser = self._driver.inputs.reference(task), Analyser(Masks(self))
        return SavedModel(
            model,
            replace(project.settings, position=None),
            Legend({n: project.names[n] for n in numbers}, {n: project.colours[n] for n in numbers}),
            standard.traits,
            standard.exposure or reference.exposure,
            reference.novelty,
            tuple(map(Exclusion.of, standard.exclusions.values())),
            project.clean_up,
            "asked" if standard.exposure else "off",
            analyser.saved_sorter(project) if objects else None,
            exclusions_chosen=True,
            counting=analyser.counting(project) if objects else project.counting,
            measures=project.measures,
            shares=painted_shares(Masks(self), project) if objects else (),
        )

    def is_strange(self, project: Project, entry: ImageEntry, plane: int = 0) -> bool:
        """Whether the plane, or the middle of a large one, is unlike anything that is painted."""
        task, inputs = self._task(project, entry), self._driver.inputs
        window = inputs.window(task, plane, inputs.tiling(task).middle(TRAINING_SIDE))
        features = inputs.features(window, inputs.normaliser(task))
        return inputs.reference(task).novelty.strangeness(places_of(features)) >= STRANGE_FROM

    def contradictions(self, project: Project, entry: ImageEntry, plane: int = 0) -> list[Contradiction]:
        """Return the strokes on this slice that plainly look like another class, by all the other strokes."""
        task = self._task(project, entry)
        model, source = self._driver.model(task), self._driver.inputs.tiling(task).source
        sets, (down, across) = self._driver.inputs.training_sets(task), source.zoom
        own = (each for at, each in sets.items() if (at.source, at.plane) == (source, plane))
        return [found.scaled(1 / down, 1 / across) for each in own for found in contradictions(model, each)]

    def image(self, entry: ImageEntry) -> Image:
        """As its file gives it."""
        return self._images.images.get(entry)

    def pixel_size(self, project: Project, entry: ImageEntry) -> PixelSize | None:
        """That in which the image is measured, here as in a batch."""
        return measuring_size(self._images.outline(entry).traits, self._images.standard(project).traits)

    def source(self, project: Project, entry: ImageEntry) -> ImageSource:
        """The image as the model reads it."""
        return self._images.source(entry, self._images.standard(project))

    def _expected_task(self, project: Project, entry: ImageEntry, plane: int) -> Task:
        """Return the task as it will be if this slice is painted next."""
        planes = {each.id: sorted({*each.labels, *[plane] * (each.id == entry.id)}) for each in project.images}
        painted = [(each, at) for each in project.images for at in planes[each.id]] or [(entry, plane)]
        read = partial(self._images.source, standard=self._images.standard_of(project, painted))
        slices = [
            LabelledSlice(own := read(each), at, each.labels.get(at) or Strokes(own.shape)) for each, at in painted
        ]
        return Task(slices, project.settings, read(entry))

    def _task(
        self, project: Project, entry: ImageEntry, as_batch: bool = False, sketched: Sequence[Section] = ()
    ) -> Task:
        task = Task(self._images.slices(project), project.settings, self.source(project, entry), as_batch)
        return self._driver.sketched(task, sketched) if sketched else task

    def _excluded(self, project: Project, entry: ImageEntry) -> Strokes | None:
        return self._images.excluded(entry, self._images.standard(project))


def tuned(project: Project, plan: Plan, steps: Iterable[TuningStep]) -> Project:
    """With the settings that these steps of `Workbench.tuning` end at."""
    settings = plan.start
    for step in steps:
        settings = step.settings
    return replace(project, settings=settings)
