"""Suggested classes for one of a project's planes, and how they join the classes and strokes that it has."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np

from treebrush.algorithms.clustering.result import Clustering
from treebrush.algorithms.clustering.suggestion import suggest_classes, thinning
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import TILE, Strokes
from treebrush.formats.image import Image
from treebrush.formats.strokes.imported import ImportedStrokes
from treebrush.project.editing.importing import classes_in_use, with_imported
from treebrush.project.entry import ImageEntry
from treebrush.project.images.exclusion import excluded_on
from treebrush.project.images.thinning import read_thinned
from treebrush.project.project import Project, free_numbers

SPILL = 0.05  # a cluster with less of a class's paint than this was only brushed against
CLEAR_LEAD = 0.8  # the share of a cluster's paint that gives it to one class


def suggest(project: Project, entry: ImageEntry, image: Image, plane: int, method: str) -> Clustering:
    """From the channels that are trained on, without what is excluded."""
    step = thinning(image.shape)
    pixels = read_thinned(image, step, plane)
    if region := excluded_on(project, entry, image.shape):
        excluded = region.read(Region.whole(image.shape, step)) > 0
        pixels = np.ma.masked_array(pixels, np.broadcast_to(excluded[..., None], pixels.shape))
    try:
        clustering = suggest_classes(pixels, method, rgb=image.is_rgb, channels=project.settings.channels)
    except InputError as error:
        raise InputError(f"{image.name}: {error}") from error
    return clustering.enlarged(image.shape, step)


def class_numbers(project: Project, strokes: Strokes, clustering: Clustering, count: int) -> dict[int, int]:
    """Each cluster's class: the one painted in it, a new one if none is, and 0 if several are."""
    paint: dict[int, Counter[int]] = defaultdict(Counter)
    for (y, x), tile in strokes.tiles.items():
        clusters = clustering.mask(count, Region(y, x, y + TILE, x + TILE))
        labels = tile.labels[: clusters.shape[0], : clusters.shape[1]]
        for number in tile.counts:
            for cluster, amount in enumerate(np.bincount(clusters[labels == number]).tolist()):
                paint[cluster][number] += amount
    free, numbers = free_numbers(classes_in_use(project)), {}
    for cluster in range(1, count + 1):
        meant = Counter({n: amount for n, amount in paint[cluster].items() if amount >= SPILL * strokes.counts[n]})
        if meant:
            leader, amount = meant.most_common(1)[0]
            numbers[cluster] = leader if amount >= CLEAR_LEAD * meant.total() else 0
        else:
            numbers[cluster] = next(free)
    return numbers


def with_suggested(
    project: Project, entry: ImageEntry, plane: int, interiors: Strokes, numbers: Mapping[int, int]
) -> Project:
    """The clusters' interiors become strokes, under those that the plane has."""
    own = ImportedStrokes({plane: entry.strokes_on(plane, interiors.shape)})
    return with_imported(project.with_strokes(entry.id, plane, interiors.relabelled(numbers)), entry.id, own)
