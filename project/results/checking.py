"""How accurate an image's final mask is, by the points that the user classified and by its truth mask."""

from contextlib import suppress

import numpy as np

from treebrush.algorithms.data.arrays import Labels
from treebrush.algorithms.data.errors import InputError
from treebrush.algorithms.inference.accuracy import Accuracy, accuracy_from_points, accuracy_from_truth
from treebrush.project.entry import ImageEntry


def measured_part(mask: Labels, entry: ImageEntry) -> Labels:
    """Return the finished mask as (planes, H, W), with 0 outside the region that is measured."""
    planes = mask.reshape(-1, *mask.shape[-2:])
    return planes * (entry.measured.read() > 0) if entry.measured else planes


def accuracies(mask: Labels, entry: ImageEntry) -> tuple[Accuracy, ...]:
    """Return the accuracy by the points, and then by the truth, as far as the entry has enough of either."""
    planes, found = measured_part(mask, entry), []
    if entry.points:
        with suppress(InputError):
            found.append(accuracy_from_points(planes, entry.points))
    if entry.truth:
        # What the user painted or accepted keeps its class whatever the model does, and would only flatter it.
        unlabelled = {at: entry.labels[at].read() == 0 if at in entry.labels else True for at in entry.truth}
        truth = np.stack([each.read() * unlabelled[at] for at, each in entry.truth.items()])
        with suppress(InputError):
            found.append(accuracy_from_truth(planes[list(entry.truth)], truth))
    return tuple(found)
