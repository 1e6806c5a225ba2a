"""The curves of ImageJ's ROIs as (n, 2) corners, close enough together to be filled as polygons."""

import math

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.formats.strokes.shapes import ellipse

MOVE_TO, CLOSE = 0, 4  # Java's path segments; those between are Bézier curves, numbered by their degree
STEPS = 32  # to a piece of a curve
SHORTEST_PIECE = 1e-3


def rounded_box(corner: Array, size: Array, diameter: float) -> Array:
    """An oval, if the corners' diameter reaches both sides."""
    radii = np.minimum(diameter, size) / 2
    arcs = ellipse(np.zeros(2), radii)
    return corner + size / 2 + arcs + np.copysign(size / 2 - radii, arcs)


def spline(nodes: Array, closed: bool) -> Array:
    """The cubic spline through the nodes, with knots spaced as ImageJ has them: by the roots of the distances."""
    from scipy.interpolate import CubicSpline

    nodes = np.vstack([nodes, nodes[0]]) if closed else nodes
    knots = np.cumsum([0, *np.maximum(np.hypot(*np.diff(nodes, axis=0).T) ** 0.5, SHORTEST_PIECE)])
    places = np.interp(np.arange((len(knots) - 1) * STEPS + 1) / STEPS, np.arange(len(knots)), knots)
    return CubicSpline(knots, nodes, bc_type="periodic" if closed else "natural")(places)


def path_rings(path: Array) -> list[Array]:
    """Of a composite ROI, which lists each segment's kind and then its points. roifile reads only straight ones."""
    values, at = path.tolist(), 0
    rings: list[list[float]] = []
    while at < len(values):
        kind = range(CLOSE + 1).index(values[at])
        end = at + 1 + (0 if kind == CLOSE else 2 * max(1, kind))
        points, at = values[at + 1 : end], end
        if kind == MOVE_TO:
            rings.append([])
        rings[-1] += _bezier(rings[-1][-2:] + points) if len(points) > 2 else points
    return [np.reshape(ring, (-1, 2)) for ring in rings]


def _bezier(controls: list[float]) -> list[float]:
    degree, along = len(controls) // 2 - 1, np.linspace(0, 1, STEPS + 1)[1:]
    weights = [math.comb(degree, power) * along**power * (1 - along) ** (degree - power) for power in range(degree + 1)]
    return (np.transpose(weights) @ np.reshape(controls, (-1, 2))).ravel().tolist()
