"""Has SAM outline the objects on one plane of a project's image."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from treebrush.algorithms.data.arrays import Labels
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import HIGHEST_CLASS, Strokes
from treebrush.algorithms.objects.proposing import proposed_objects
from treebrush.algorithms.objects.sam import Outliner
from treebrush.algorithms.objects.separating import painted_radius
from treebrush.project.entry import ImageEntry
from treebrush.project.project import Project
from treebrush.project.results.analysis import Analyser


def proposals(
    analyser: Analyser,
    project: Project,
    entry: ImageEntry,
    plane: int,
    number: int,
    around: int,
    outliner_of: Callable[[Region], Outliner],
    progress: Callable[[float], object],
) -> tuple[Labels, Labels]:
    """Return SAM's objects of class `number`, and their classes: `around` where else that class was, or 0."""
    found = analyser.measured(project, replace(entry, measured=None), plane).measurements
    inside, labels = found.mask == number, entry.labels.get(plane, Strokes(found.mask.shape)).read()
    own = found.number_image.astype(np.int32) * inside
    if not own.any():
        raise InputError(
            f"{project.names.get(number, 'This class')} has no objects here. Choose a class that has some."
        )
    certainty = analyser.masks.certainty(project, entry, range(plane, plane + 1), found.mask)
    radius = painted_radius(inside, labels == number, certainty)
    others = (labels > 0) & (labels != number)
    objects = proposed_objects(own, inside, labels == number, others, radius, outliner_of, progress)
    objects = np.searchsorted(np.union1d(0, objects), objects)
    if objects.max() > HIGHEST_CLASS:
        raise InputError(f"SAM found over {HIGHEST_CLASS:,} objects, which a plane cannot hold. Crop the image.")
    classes = np.where(objects > 0, number, around * inside).astype(np.uint16)
    return objects.astype(np.uint16), classes
