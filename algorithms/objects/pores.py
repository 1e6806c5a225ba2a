"""Which faces of an image or a volume a class connects, and how much of it is open to them."""

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.objects import shapes
from treebrush.algorithms.objects.measuring import Measurements

FACES = ("left", "right", "top", "bottom", "first", "last")  # the last two are slices


def faces_touched(boxes: Array, shape: tuple[int, ...]) -> Array:
    """Return, for (n, 2, D) bounding boxes, a number with one bit for each of FACES."""
    touched = np.stack([boxes[:, 0] == 0, boxes[:, 1] == shape], axis=2)[:, ::-1].reshape(len(boxes), 2 * len(shape))
    return touched @ (1 << np.arange(2 * len(shape)))


def pore_figures(found: Measurements, number: int) -> dict[str, float]:
    """Return the shares of all that counts which are open, closed, and joined to both faces along each axis.

    Pores join through the sides of pixels, since nothing flows through a corner. An open one reaches any face.
    """
    runs = found.runs
    networks = runs.components(runs.pick(found.mask) == number, corners=False)
    shares = shapes.totals(networks, runs.lengths) / found.classes.pixels.sum()
    faces = faces_touched(shapes.bounding_boxes(runs, networks), runs.shape)
    through = {f"through_porosity_{name}": faces >> 2 * at & 3 == 3 for at, name in enumerate("xyz"[: len(runs.shape)])}
    parts = {"open_porosity": faces > 0, "closed_porosity": faces == 0, **through}
    return {name: float(shares[chosen].sum()) for name, chosen in parts.items()}
