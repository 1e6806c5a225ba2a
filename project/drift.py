"""Tells which other images a change of the model has changed much, from a small part of each."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from treebrush.algorithms.compute.memo import Memo
from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.arrays import Labels
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.tiles.probe import Probe
from treebrush.formats.image import Image
from treebrush.formats.model_file import SavedModel
from treebrush.project.entry import ImageEntry
from treebrush.project.images.sources import open_source
from treebrush.project.models import predict

WINDOW_SIDE = 128
WINDOWS = 2  # along each side
PROXY_BYTES = 64 << 20


class Drift:
    """Compares each image's result with the one that it had when it was last looked at. One thread at a time."""

    def __init__(self) -> None:
        self._proxies = Memo(PROXY_BYTES)
        self._seen: dict[str, tuple[object, Labels]] = {}

    def changed(self, model: SavedModel, entries: Sequence[ImageEntry], shown: str) -> dict[str, float]:
        """Return by id the share of each image that has changed, leaving out those that cannot be read."""
        shares = {}
        for entry in entries:
            check_cancelled()
            with suppress(InputError):
                shares[entry.id] = self._share(model, entry, entry.id == shown)
        return shares

    def _share(self, model: SavedModel, entry: ImageEntry, shown: bool) -> float:
        size = (WINDOWS * WINDOW_SIDE) ** 2 * 4 * model.traits.channels
        proxy, probe, plane = self._proxies(entry.id, entry.reading, lambda: _proxy(entry), size)
        mask = predict(model, proxy, exclusion=False)
        if shown or self._seen.get(entry.id, (None,))[0] != entry.reading:
            self._seen[entry.id] = entry.reading, mask
        changed = mask != self._seen[entry.id][1]
        for held in filter(None, (entry.labels.get(plane), entry.touch_ups.get(plane), entry.excluded)):
            changed &= probe.read(held.read) == 0
        return float(changed.mean())


def _proxy(entry: ImageEntry) -> tuple[Image, Probe, int]:
    """Return a mosaic of windows from all over the middle plane, its probe, and that plane."""
    image = entry.calibrated(open_source(entry))
    plane, probe = image.planes // 2, Probe(image.shape, WINDOWS, WINDOW_SIDE)
    pixels = probe.read(lambda window: image.read(window, plane))
    readers = {1: lambda region, _: pixels[region.slices]}
    return replace(image, shape=pixels.shape[:2], readers=readers, stack_axes="", stack_shape=()), probe, plane
