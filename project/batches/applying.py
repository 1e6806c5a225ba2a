"""A saved model on one image: its tiles and runs of planes as a Dask graph, on this machine or on a cluster."""

import asyncio
import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from treebrush.algorithms.classifier.novelty import places_of
from treebrush.algorithms.compute.threads import check_cancelled, spans
from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.errors import InputError, how_to_install
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.segmentation import Segmentation
from treebrush.algorithms.data.source import ImageSource
from treebrush.algorithms.driver import Driver
from treebrush.algorithms.features.brightness import matched
from treebrush.algorithms.features.stack import FeatureStack
from treebrush.algorithms.objects.certainty import certainty_of
from treebrush.algorithms.quality.doubt import uncertainty
from treebrush.algorithms.task import Task
from treebrush.algorithms.tiles.windows import FeatureWindow
from treebrush.formats.image import Image
from treebrush.formats.model_file import SavedModel
from treebrush.project.entry import ImageEntry
from treebrush.project.images.conversion import Conversion, Outline
from treebrush.project.images.exclusion import blanked, caption_of, counts_caption, joined
from treebrush.project.images.old_models import corrected
from treebrush.project.images.sources import open_source
from treebrush.project.results.finishing import Finish
from treebrush.project.results.writing import Piece

TASK_BYTES = 64 << 20  # of results
PLANES_IN_A_TASK = 4, 32  # the fewest and the most
WAVE_BYTES = 256 << 20  # of results that wait to be written, unless the cluster has more threads than that feeds
TASKS_PER_THREAD = 4
CONNECT_SECONDS = 10
DOUBT_STEP = 5
GLANCE_STEP = 32  # so few pixels show of nearly any image that it is not blank
HOW_TO_INSTALL = f"A cluster needs the cluster extra. {how_to_install('cluster')}"


@dataclass(frozen=True)
class Options:
    posteriors: bool = False
    match_brightness: bool = False
    format: Literal["png", "tif", "zarr", "nii.gz", "nrrd"] | None = None  # None follows each input
    exclusion: bool | None = None  # whether the model's excluded region holds; None leaves that to the model
    exclude_captions: bool = False  # the strip at the bottom, where a file states its height
    objects: bool = False  # whether a label image of each image's objects is written too

    def matches(self, saved: SavedModel) -> bool:
        return self.match_brightness or saved.matching == "asked"

    def excludes(self, saved: SavedModel) -> bool:
        return bool(saved.exclusions) and (saved.exclusions_chosen if self.exclusion is None else self.exclusion)


@dataclass
class Application:
    """It travels to a cluster's workers without its pixels, which they read from the file themselves."""

    saved: SavedModel
    entry: ImageEntry
    outline: Outline
    options: Options = field(default_factory=Options)
    image: Image | None = None

    def __post_init__(self) -> None:
        saved, matches = self.saved, self.options.matches(self.saved)
        image = self.image or open_source(self.entry)
        self.conversion = Conversion.of(self.outline, corrected(saved.traits, image), any_depth=matches)
        self.shared = saved.excluded(self.outline.shape) if self.options.excludes(saved) else None
        caption = caption_of(image) if self.options.exclude_captions else None
        self.excluded = joined(joined(self.entry.excluded, self.shared), caption)
        self.counts_caption = counts_caption(image, self.excluded)
        source = self.conversion.source(self.outline, image.read, self.excluded)
        self.source: ImageSource = matched(source, saved.exposure) if matches else source
        self._task = Task((), saved.settings, self.source, model=saved.adapting)
        self._driver = Driver()  # it remembers each slice's correction from one tile to the next
        self.tiling = self._driver.inputs.tiling(self._task)
        self.finish = Finish(self.saved.clean_up.scaled(1 / math.prod(source.zoom)))
        self.counting = saved.counting.scaled(1 / math.prod(source.zoom))

    @property
    def warnings(self) -> tuple[str, ...]:
        """What the model holds but this image does not get, and what its conversion could not check."""
        saved, options = self.saved, self.options
        found = {
            "Its caption strip is measured too. Exclude captions to leave it out.": self.counts_caption,
            "The model's excluded region is for images of another size.": options.excludes(saved) and not self.shared,
            "The model's excluded region is not used: Treebrush 0.1.0 stored it unasked. Turn it on or off.": (
                options.exclusion is None and not saved.exclusions_chosen and saved.excluded(self.outline.shape)
            ),
            "Brightness is not matched, though Treebrush 0.1.0 trained the model so. Train it again.": (
                saved.matching == "found" and not options.match_brightness
            ),
        }
        return *self.conversion.warnings, *filter(found.get, found)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return _RemoteApplication, ((self.saved, self.entry, self.outline, self.options),)

    def __call__(self, tile: Region, planes: range) -> list[Piece]:
        source, strangeness, pieces = self.source, {}, []

        causes: dict[int, tuple[str, ...]] = {}

        def look(window: FeatureWindow, features: FeatureStack) -> None:
            strangeness[window.plane] = self.saved.novelty.strangeness(places_of(features))
            causes[window.plane] = tuple(window.correction.causes)

        for plane, found in zip(
            planes, self._driver.pieces(self._task, tile, planes, keep=False, look=look), strict=True
        ):
            result = blanked(found, self.excluded)
            posteriors = result.posteriors.copy() if self.options.posteriors else None
            mask, blank = np.ascontiguousarray(result.mask), _is_blank(source.read(tile, plane))
            doubts = _doubt(result), certainty_of(result.posteriors)
            pieces.append(Piece(tile, plane, mask, posteriors, strangeness[plane], blank, *doubts, causes[plane]))
        return pieces

    def pieces(self, cluster: Any = None) -> Iterator[Piece]:
        """Every pixel of every plane, once. `cluster` is a client from `connected`."""
        tiles, classes = self.tiling.tiles(), len(self.saved.model.classes)
        plane_bytes = tiles[0].size * (2 + 4 * classes * self.options.posteriors)
        run = int(np.clip(TASK_BYTES // plane_bytes, *PLANES_IN_A_TASK))
        jobs = [(tile, range(*span)) for span in spans(self.source.planes, run) for tile in tiles]
        if len(jobs) == 1 and cluster is None:
            yield from self(*jobs[0])
            return
        from dask.base import compute
        from dask.delayed import delayed

        # Here each task spreads over all the cores itself, so running them in turn saves memory and loses little.
        threads = max(1, sum(cluster.nthreads().values())) if cluster else 1
        # In waves, so that results are written while few wait, and the caller can stop in between.
        size = (
            int(np.clip(WAVE_BYTES // (plane_bytes * len(jobs[0][1])), threads, TASKS_PER_THREAD * threads))
            if cluster
            else 1
        )
        task = delayed(self, name=f"segment-{self.entry.id}", traverse=False)
        for start, stop in spans(len(jobs), size):
            check_cancelled()
            # Left to itself, Dask names each task after the text of the whole model.
            wave = (task(*jobs[at], dask_key_name=(task.key, at)) for at in range(start, stop))
            for pieces in compute(*wave, scheduler=cluster or "synchronous"):
                yield from pieces


def _doubt(result: Segmentation) -> float:
    """Taken before the field, which makes a wrong result as sure of itself as a right one."""
    cells = np.s_[::DOUBT_STEP, ::DOUBT_STEP]
    known = uncertainty(result.independent[cells])[result.mask[cells] > 0]
    return float(known.mean()) if known.size else 0.0


def _is_blank(pixels: Array) -> bool:
    """Whether each channel of (h, w, C) pixels has one value, or none."""

    def varies(values: Array) -> bool:
        return bool((np.fmax.reduce(values, (0, 1)) > np.fmin.reduce(values, (0, 1))).any())

    return not (varies(pixels[::GLANCE_STEP, ::GLANCE_STEP]) or varies(pixels))


@dataclass(frozen=True)
class _RemoteApplication:
    """Opens the image only inside a task, where a failure is that task's, and never on the scheduler."""

    arguments: tuple[Any, ...]

    def __call__(self, tile: Region, planes: range) -> list[Piece]:
        return Application(*self.arguments)(tile, planes)


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """A client of the `dask.distributed` scheduler at `address`, or None without one."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client, Security
        from distributed.comm.core import connect
    except ImportError as error:
        raise InputError(HOW_TO_INSTALL) from error

    async def knock() -> None:
        security = Security().get_connection_args("client")  # from Dask's configuration, as a Client takes it
        await (await connect(address, timeout=CONNECT_SECONDS, **security)).close()

    try:
        # A Client that fails to start hangs, and prints a traceback, when it is collected.
        with ThreadPoolExecutor(1) as aside:  # in a notebook, this thread runs an event loop already
            aside.submit(asyncio.run, knock()).result()
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except TypeError as error:  # how Dask says that TLS has no certificates
        raise InputError(f"{address} needs certificates. Set distributed.comm.tls in Dask's configuration.") from error
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}. Check the address, and that it runs.") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError as error:
            raise InputError(f"The scheduler at {address} has no workers. Start some with `dask worker`.") from error
        yield client
