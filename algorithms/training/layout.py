"""Tells an image of a few wide regions from one of scattered or thin objects.

Position and wide context take a third off the errors of the first kind, and erase objects in the second.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from treebrush.algorithms.data.arrays import Array, Labels
from treebrush.algorithms.data.settings import Settings
from treebrush.algorithms.decision import decide
from treebrush.algorithms.evidence import Source, blend
from treebrush.algorithms.field.combination import combine
from treebrush.algorithms.model import Scores
from treebrush.algorithms.scene import Painting

# Light smoothing, which thin classes survive on the overview's coarse grid.
SKETCH = Settings(smoothing=8, edge_sensitivity=12, evidence=0.8)

# Each measure counts for nothing at its first value, and in full from its second.
COVERAGE = 0.62, 0.75  # the share of a class that lies in regions with a stroke
REACHED = 0.66, 0.76  # the same for the whole image
RAGGEDNESS = 0.28, 0.2  # the share of those regions that lies on their boundary
DOUBT = 0.06, 0.1  # how far the fine network's best posterior falls short of 1


def sketch(painting: Painting, sources: Sequence[Source], classes: Array, settings: Settings = SKETCH) -> Labels:
    """A rough mask on the overview, as indices into `classes`."""
    overview, teacher = painting.overview, painting.teacher
    evidence = blend(sources, overview.region, settings.evidence)
    certainties = np.eye(len(classes), dtype=np.float32)
    evidence.pixels[teacher.on(overview.region)] = certainties[np.searchsorted(classes, teacher.numbers)]
    return decide(combine(evidence, overview.edges, settings), np.arange(len(classes)))


def wideness(painting: Painting, rough: Labels, scores: Scores) -> float:
    """From 0 to 1: how far each class lies in a few compact regions, all of which were painted.

    It is 0 where fine detail alone leaves no doubt: there, what lies away from the strokes is an object, not an error.
    """
    classes, doubt = scores.model.classes, 1 - blend(scores.sources(0, 0), painting.overview.region).pixels.max(axis=2)
    rows, columns = painting.teacher.on(painting.overview.region)
    coverage, raggedness, reached = [], [], 0
    for index, number in enumerate(classes):
        inside = rough == index
        if painting.overview.missing is not None:
            inside &= ~painting.overview.missing
        count, pieces = cv2.connectedComponents(inside.view(np.uint8), ltype=cv2.CV_32S)
        own, touched = painting.teacher.numbers == number, np.zeros(count, np.uint8)
        touched[pieces[rows[own], columns[own]]] = 1
        touched[0] = 0
        painted: Array = touched.take(np.asarray(pieces, np.int32))
        area = cv2.countNonZero(painted)
        core = cv2.countNonZero(cv2.erode(painted, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))))
        coverage.append(area / max(1, int(np.count_nonzero(inside))))
        raggedness.append(1 - core / max(1, area))
        reached += area
    known = rough.size - (0 if painting.overview.missing is None else int(painting.overview.missing.sum()))
    measures = (coverage, COVERAGE), ([reached / max(1, known)], REACHED), (raggedness, RAGGEDNESS), (doubt, DOUBT)
    return math.prod(ramp(float(np.mean(values)), *ends) for values, ends in measures)


def ramp(value: float, none: float, full: float) -> float:
    return min(1.0, max(0.0, (value - none) / (full - none)))
