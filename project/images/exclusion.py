"""The excluded region, such as a microscope's data bar, which holds on other images only if the user chose that."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import Strokes, Tile
from treebrush.formats.image import Image
from treebrush.project.entry import ImageEntry
from treebrush.project.images.names import listed
from treebrush.project.project import Project

if TYPE_CHECKING:
    from treebrush.algorithms.data.segmentation import Segmentation


COVERED = 0.9
Shared: TypeAlias = Mapping[tuple[int, int], Strokes]  # by the images' shape


def shared_exclusions(entries: Iterable[ImageEntry]) -> Shared:
    """The regions that the user chose to exclude on all images of their size."""
    shared: dict[tuple[int, int], Strokes] = {}
    for entry in entries:
        if entry.shares_excluded and (region := entry.excluded):
            shared[region.shape] = joined(region, shared.get(region.shape)) or region
    return shared


def excluded_on(project: Project, entry: ImageEntry, shape: tuple[int, int]) -> Strokes | None:
    """The image's own region, with those that are shared."""
    return joined(entry.excluded, shared_exclusions(project.images).get(shape))


def remark_on_unshared(entries: Sequence[ImageEntry]) -> str:
    """For a user who has excluded a caption strip on one image and may expect that on all; empty if any is shared."""
    names = [entry.name for entry in entries if entry.excluded]
    if not names or shared_exclusions(entries):
        return ""
    return f"What is excluded on {listed(names)} holds on no other image, unless you tick On all images under Exclude."


def caption_of(image: Image) -> Strokes | None:
    """The strip at the bottom that the image's file calls a caption."""
    if not image.caption_rows:
        return None
    strip = _strip(image)
    return Strokes(image.shape).edited(strip, np.ones(strip.shape, np.uint16))


def counts_caption(image: Image, excluded: Strokes | None) -> bool:
    """Whether a caption would be measured. A region that was drawn over it by hand may miss a little."""
    return bool(image.caption_rows) and not (excluded and np.mean(excluded.read(_strip(image)) > 0) > COVERED)


def _strip(image: Image) -> Region:
    return Region(image.shape[0] - image.caption_rows, 0, *image.shape)


def joined(first: Strokes | None, second: Strokes | None) -> Strokes | None:
    if not (first and second) or first == second:
        return first or second
    overlap = first.tiles.keys() & second.tiles.keys()
    both = {at: Tile(np.maximum(first.tiles[at].labels, second.tiles[at].labels)) for at in overlap}
    return Strokes(first.shape, {**first.tiles, **second.tiles, **both})


def blanked(result: "Segmentation", excluded: Strokes | None) -> "Segmentation":
    """A thinned result at another magnification can step over the gaps that the model reads there."""
    return result.without(excluded.read(result.region) > 0) if excluded else result
