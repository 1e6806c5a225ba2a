"""The engine's front for one image in memory."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.pixels import real_pixels
from treebrush.algorithms.data.region import Region, size_text
from treebrush.algorithms.data.settings import DEFAULTS, Settings
from treebrush.algorithms.data.source import ImageSource, LabelledSlice
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.engine import Engine, Task
from treebrush.algorithms.features import weights
from treebrush.algorithms.labels.truth import truth_classes
from treebrush.algorithms.scene import Scene
from treebrush.algorithms.segmentation import Segmentation
from treebrush.algorithms.trainer import Spot
from treebrush.algorithms.tuning.plan import DEFAULT_PLAN, Plan
from treebrush.algorithms.tuning.tuner import TuningStep

MOST_CHANNELS = 1024


class Segmenter:
    """Segments one (H, W) or (H, W, C) image of any real dtype; NaN marks pixels without data.

    `rgb` says whether three channels are a true colour picture. By default, only 8-bit ones are.
    `deep` adds pretrained features whatever the settings say, and needs the `deep` extra.
    The features are computed on first use and kept. One thread may use it at a time.
    """

    def __init__(self, image: ArrayLike, *, rgb: bool | None = None, deep: bool = False) -> None:
        if deep:
            weights.locate()  # a missing extra is reported now, and the download is made now
        pixels = checked_image(image)
        self._source = ImageSource.of(
            pixels, pixels.shape[2] == 3 and (pixels.dtype == np.uint8 if rgb is None else rgb)
        )
        self._engine, self._deep = Engine(), deep
        self._latest: Strokes | None = None

    def segment(self, strokes: Strokes | ArrayLike, settings: Settings = DEFAULTS) -> Segmentation:
        """`strokes` is (H, W): 0 where unpainted, else a class number."""
        return self._engine.final(self._task(strokes, settings))

    def objects(self, strokes: Strokes | ArrayLike, of: int, settings: Settings = DEFAULTS) -> Array:
        """The (H, W) numbers of one class's objects, with 0 between them. Touching ones come apart."""
        from treebrush.algorithms.objects.painted import painted_objects  # most callers never need its imports

        result, image = self.segment(strokes, settings), self._source.read(self._source.grid, 0)
        labels = self._sheet(strokes).strokes.read()
        return painted_objects(of, result.mask, result.posteriors, labels, image, deep=self._deep)

    def preview(self, strokes: Strokes | ArrayLike, settings: Settings, view: Region) -> Segmentation:
        """A quick approximation that covers `view`, on as fine a grid as the time allows."""
        return self._engine.preview(self._task(strokes, settings), 0, view)

    def scene(self, settings: Settings = DEFAULTS) -> Scene:
        """The once-per-image work, for the chosen channels."""
        trainer, source = self._engine.trainer, self._source
        colouring = trainer.colouring([LabelledSlice(source, 0, Strokes(source.shape))], self._own(settings))
        return trainer.scene(Spot(source, 0, source.grid), colouring)

    def tune(self, strokes: Strokes | ArrayLike, plan: Plan = DEFAULT_PLAN, truth: ArrayLike | None = None) -> Settings:
        """The settings that do best on held-out strokes, or on `truth`, a mask with 0 where unknown."""
        steps = list(self.tuning(strokes, plan, truth))
        return steps[-1].settings if steps else self._own(plan.start)

    def tuning(
        self, strokes: Strokes | ArrayLike, plan: Plan = DEFAULT_PLAN, truth: ArrayLike | None = None
    ) -> Iterator[TuningStep]:
        """The same, step by step."""
        labelled = self._sheet(strokes)
        known = None if truth is None else LabelledSlice(self._source, 0, truth_classes(truth, labelled.strokes))
        return self._engine.trainer.tuning([labelled], replace(plan, start=self._own(plan.start)), known)

    def _own(self, settings: Settings) -> Settings:
        return replace(settings, deep=True) if self._deep else settings

    def _task(self, strokes: Strokes | ArrayLike, settings: Settings) -> Task:
        return Task([self._sheet(strokes)], self._own(settings), self._source)

    def _sheet(self, strokes: Strokes | ArrayLike) -> LabelledSlice:
        strokes = strokes if isinstance(strokes, Strokes) else Strokes.from_array(strokes, self._latest)
        if strokes.shape != self._source.shape:
            sizes = [size_text(shape) for shape in (strokes.shape, self._source.shape)]
            raise InputError(
                f"The strokes are {sizes[0]} but the image is {sizes[1]}. Paint on the image at its own size."
            )
        self._latest = strokes
        return LabelledSlice(self._source, 0, strokes)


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
