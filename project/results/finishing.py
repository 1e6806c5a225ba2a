"""From the engine's mask to the one that is shown, measured and exported."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from treebrush.algorithms.data.arrays import Array, Labels
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.objects.certainty import SURE
from treebrush.algorithms.objects.options import NO_CLEAN_UP, CleanUp
from treebrush.formats.image import Image
from treebrush.project.entry import ImageEntry
from treebrush.project.project import Project

WHOLE_PIXELS = 500_000_000  # objects are found on a whole mask, which is held in memory up to this size


@dataclass(frozen=True)
class Finish:
    clean_up: CleanUp = NO_CLEAN_UP
    excluded: Strokes | None = None
    touch_ups: Mapping[int, Strokes] = field(default_factory=dict)  # by plane; the accepted areas are among them

    @classmethod
    def of(cls, project: Project, entry: ImageEntry, zoom: tuple[float, float] = (1, 1)) -> "Finish":
        """`zoom` is the size of this image's pixels as a multiple of the training images'."""
        return cls(project.clean_up.scaled(1 / math.prod(zoom)), entry.excluded, entry.overrides)

    @property
    def cleans(self) -> bool:
        """Whether a pixel's class may depend on its whole object, so that tiles cannot be finished one by one."""
        return bool(self.clean_up.fill) or self.clean_up.drops


def finished(mask: Labels, finish: Finish, plane: int = 0, region: Region | None = None) -> Labels:
    """The mask without its excluded region, then cleaned up, then touched up. `mask` itself is not changed.

    It is (h, w) on `plane`, or a volume (Z, h, w) from that plane on. If it covers only `region`, which may be
    thinned, the clean-up is an estimate. A touch-up has the last word, except where the mask is 0.
    """
    region = region or Region.whole(mask.shape[-2:])
    if finish.excluded:
        mask = mask * (finish.excluded.read(region) == 0)
    if finish.cleans and mask.size:
        from treebrush.algorithms.objects.cleanup import clean

        mask = clean(mask, finish.clean_up.scaled(region.step**-2))
    depth = math.prod(mask.shape[:-2])
    touched = {at - plane: strokes for at, strokes in finish.touch_ups.items() if 0 <= at - plane < depth}
    if touched:
        highest = max(max(strokes.counts) for strokes in touched.values())
        mask = mask.astype(np.promote_types(mask.dtype, np.min_scalar_type(highest)))
        for index, strokes in touched.items():
            layer, labels = mask[index] if mask.ndim == 3 else mask, strokes.read(region)
            np.copyto(layer, labels, casting="unsafe", where=(labels > 0) & (layer > 0))
    return mask


def finished_certainty(certainty: Array, raw: Labels, mask: Labels) -> Array:
    """Return the certainty of `mask`, which is `raw` finished. What was cleaned or touched up is beyond doubt."""
    return np.where(mask == raw, certainty, np.uint8(SURE))


def block_of(image: Image, plane: int) -> range:
    """The planes that objects can span: the volume that this plane is a slice of, or the plane alone."""
    first = plane - plane % image.depth
    return range(first, first + image.depth)


def blocks(image: Image) -> list[range]:
    return [block_of(image, plane) for plane in range(0, image.planes, len(block_of(image, 0)))]


def finished_stack(planes: Labels, finish: Finish, like: Image) -> Labels:
    """All of an image's (planes, H, W), each volume or frame on its own."""
    parts = [
        finished(planes[b.start : b.stop] if len(b) > 1 else planes[b.start], finish, b.start) for b in blocks(like)
    ]
    return (np.stack(parts) if len(parts) > 1 else parts[0]).reshape(planes.shape)


def pixel_count(image: Image) -> int:
    return image.planes * math.prod(image.shape)


def check_fits_whole(image: Image, purpose: str, way_out: str) -> None:
    if pixel_count(image) > WHOLE_PIXELS:
        raise InputError(
            f"{image.name} has {pixel_count(image) / 10**6:,.0f} megapixels, and the limit for {purpose} is "
            f"{WHOLE_PIXELS / 10**6:,.0f}. {way_out}"
        )
