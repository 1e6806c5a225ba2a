"""The driver's front for one image or volume in memory."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from treebrush.algorithms.classifier.model import Model
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.pixels import real_pixels
from treebrush.algorithms.data.region import Region, size_text
from treebrush.algorithms.data.segmentation import Segmentation, stacked
from treebrush.algorithms.data.settings import DEFAULTS, Settings
from treebrush.algorithms.data.source import ImageSource, LabelledSlice
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.driver import Driver
from treebrush.algorithms.features import weights
from treebrush.algorithms.features.stack import FeatureStack
from treebrush.algorithms.labels.truth import truth_classes
from treebrush.algorithms.task import Task
from treebrush.algorithms.tiles.windows import FeatureWindow
from treebrush.algorithms.tuning.plan import DEFAULT_PLAN, Plan
from treebrush.algorithms.tuning.tuner import TuningStep, tuning_steps

MOST_CHANNELS = 1024


class Segmenter:
    """Segments one (H, W) or (H, W, C) image of any real dtype; NaN marks pixels without data.

    `rgb` says whether three channels are a true colour picture. By default, only 8-bit ones are.
    `deep` adds pretrained features whatever the settings say, and needs the `deep` extra.
    With `spacing`, the distance between slices in pixels, it is a volume: every array then has a first axis z.
    The features are computed on first use and kept. One thread may use it at a time.
    """

    def __init__(
        self, image: ArrayLike, *, rgb: bool | None = None, deep: bool = False, spacing: float | None = None
    ) -> None:
        if deep:
            weights.locate()  # a missing extra is reported now, and the download is made now
        self._is_volume = spacing is not None
        if spacing is not None and not (0 < spacing < np.inf and np.ndim(image) in (3, 4) and np.size(image)):
            raise InputError("A volume must have the shape (Z, H, W) or (Z, H, W, C), and a spacing above 0.")
        slices = [checked_image(each) for each in (real_pixels(image) if self._is_volume else [image])]
        height, width, channels = slices[0].shape
        rgb = channels == 3 and (slices[0].dtype == np.uint8 if rgb is None else rgb)
        self._source = ImageSource(
            (height, width), channels, rgb, lambda at, z: slices[z][at.slices], len(slices), len(slices), spacing or 1.0
        )
        self._driver, self._deep = Driver(), deep
        self._latest: dict[int, Strokes] = {}

    def segment(self, strokes: Strokes | ArrayLike, settings: Settings = DEFAULTS) -> Segmentation:
        """Learn from `strokes`, which are 0 where unpainted and else a class number, and segment the image."""
        return self._result(self._task(strokes, settings))

    def objects(self, strokes: Strokes | ArrayLike, of: int, settings: Settings = DEFAULTS) -> Array:
        """Return the numbers of one class's objects, with 0 between them. Touching ones come apart."""
        from treebrush.algorithms.objects.painted import painted_objects  # most callers never need its imports

        result, source, planes = self.segment(strokes, settings), self._source, range(self._source.planes)
        image = np.stack([source.read(source.grid, at) for at in planes]).reshape(*result.mask.shape, -1)
        labels = np.stack([self._latest[at].read() for at in planes]).reshape(result.mask.shape)
        return painted_objects(of, result.mask, result.posteriors, labels, image, source.spacing, self._deep)

    def fit(self, strokes: Strokes | ArrayLike, settings: Settings = DEFAULTS) -> Model:
        """Return the model that these strokes train, for any segmenter's `predict`."""
        task = self._task(strokes, settings)
        return replace(
            self._driver.model(task), reference=self._driver.inputs.reference(task), channels=self._source.channels
        )

    def predict(self, model: Model, settings: Settings = DEFAULTS) -> Segmentation:
        """Segment the image with a model that was fitted on any image of the same channels and range."""
        if model.channels != self._source.channels:
            raise InputError(f"The model reads {model.channels} channels, but the image has {self._source.channels}.")
        return self._result(Task((), settings, self._source, model=model))

    def preview(self, strokes: Strokes | ArrayLike, settings: Settings, view: Region, plane: int = 0) -> Segmentation:
        """Return a quick approximation that covers `view` on one slice, on as fine a grid as the time allows."""
        return self._driver.preview(self._task(strokes, settings), plane, view)

    def features(self, settings: Settings = DEFAULTS) -> FeatureStack:
        """Return the first slice's features at its own size, for the chosen channels."""
        source = self._source
        task = Task([LabelledSlice(source, 0, Strokes(source.shape))], replace(self._own(settings), scale=1), source)
        return self._driver.inputs.features(FeatureWindow(source, 0, source.grid), self._driver.inputs.normaliser(task))

    def tune(self, strokes: Strokes | ArrayLike, plan: Plan = DEFAULT_PLAN, truth: ArrayLike | None = None) -> Settings:
        """Return the settings that do best on held-out strokes, or on `truth`, a mask with 0 where unknown."""
        steps = list(self.tuning(strokes, plan, truth))
        return steps[-1].settings if steps else self._own(plan.start)

    def tuning(
        self, strokes: Strokes | ArrayLike, plan: Plan = DEFAULT_PLAN, truth: ArrayLike | None = None
    ) -> Iterator[TuningStep]:
        """Do the same, step by step. Of a volume's truth, the slice on which the most is known is used."""
        slices, known = self._task(strokes, plan.start).slices, None
        if truth is not None:
            masks = self._each_slice(truth, "truth mask")
            plane = int(np.argmax([np.count_nonzero(np.asarray(mask)) for mask in masks]))
            painted = max((each.strokes for each in slices), key=lambda each: len(each.counts))
            known = LabelledSlice(self._source, plane, truth_classes(masks[plane], painted))
        return tuning_steps(self._driver, slices, replace(plan, start=self._own(plan.start)), known)

    def _own(self, settings: Settings) -> Settings:
        return replace(settings, deep=True) if self._deep else settings

    def _result(self, task: Task) -> Segmentation:
        if not self._is_volume:
            return self._driver.final(task)
        planes = range(self._source.planes)
        if self._driver.inputs.tiling(task).side:
            return stacked(self._driver.final(task, plane) for plane in planes)
        return stacked(self._driver.pieces(task, Region.whole(self._source.shape), planes))

    def _task(self, strokes: Strokes | ArrayLike, settings: Settings) -> Task:
        given = [strokes] if isinstance(strokes, Strokes) else self._each_slice(strokes, "strokes")
        for plane, each in enumerate(given):
            own = each if isinstance(each, Strokes) else Strokes.from_array(each, self._latest.get(plane))
            if own.shape != self._source.shape:
                sizes = [size_text(shape) for shape in (own.shape, self._source.shape)]
                raise InputError(
                    f"The strokes are {sizes[0]} but the image is {sizes[1]}. Paint on the image at its own size."
                )
            self._latest[plane] = own
        slices = [LabelledSlice(self._source, plane, self._latest[plane]) for plane in range(len(given))]
        task = Task(slices, self._own(settings), self._source)
        return replace(task, slices=task.painted)

    def _each_slice(self, labels: ArrayLike, name: str) -> list[ArrayLike]:
        if not self._is_volume:
            return [labels]
        if np.ndim(labels) != 3 or np.shape(labels)[0] != self._source.planes:
            raise InputError(f"The {name} of a volume of {self._source.planes} slices cannot be {np.shape(labels)}.")
        return list(np.asarray(labels))


def checked_image(image: ArrayLike) -> Array:
    """As (H, W, C), with a masked array's gaps as NaN."""
    pixels = real_pixels(image)
    if pixels.ndim not in (2, 3) or not pixels.size:
        raise InputError(f"An image must have the shape (H, W) or (H, W, C), not {pixels.shape}.")
    if pixels.ndim == 3 and pixels.shape[2] > MOST_CHANNELS:
        raise InputError(
            f"The image has {pixels.shape[2]} channels, and the limit is {MOST_CHANNELS}. Channels go last."
        )
    return np.atleast_3d(pixels)


def warm_up() -> None:
    """Load or compile the kernels that the first strokes need."""
    image, strokes = np.random.default_rng(0).random((24, 24)), np.zeros((24, 24), np.uint8)
    strokes[[0, 2]], strokes[[-3, -1]] = 1, 2
    segmenter = Segmenter(image)
    segmenter.segment(strokes, Settings(position=1.0))
    next(segmenter.tuning(strokes))
    phases = np.indices(strokes.shape)[0] // 8 + 1
    Segmenter(phases).segment(phases)
