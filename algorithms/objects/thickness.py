"""Local thickness: the diameter of the largest disc or ball that fits inside and holds the pixel.

The definition is Hildebrand and Rüegsegger's (1997). Neither scikit-image nor SciPy has it.
"""

import math

import numpy as np

from treebrush.algorithms.compute.kernels import kernel
from treebrush.algorithms.compute.threads import check_cancelled, spans
from treebrush.algorithms.data.arrays import Array, Flags, Floats
from treebrush.algorithms.objects.measuring import Measurements
from treebrush.algorithms.objects.runs import forward_steps
from treebrush.algorithms.objects.splitting import edge_distances

BALLS_AT_ONCE = 256
SLOPE = 0.9  # a ball whose neighbour is larger by this much of the step between them adds next to nothing


def thickness_map(found: Measurements) -> Floats:
    """Return the local thickness of each class in its objects, and 0 elsewhere. It is good to about a pixel."""
    thickness, counted = np.zeros(found.mask.shape, np.float32), found.number_image > 0
    for number in np.unique(found.objects.classes):
        inside = found.mask == number
        if not inside.all():
            thickness += local_thickness(inside, found.spacing) * counted
    return thickness


def local_thickness(inside: Flags, spacing: tuple[float, ...]) -> Floats:
    """Return it for the flagged pixels, which are taken to go on beyond the image's edge."""
    scale = np.array(spacing) / spacing[-1]
    depths = np.pad(edge_distances(inside, scale), 1, mode="edge")

    def beside(step: Array) -> Floats:
        return depths[tuple(slice(1 + move, side + 1 + move) for move, side in zip(step, inside.shape, strict=True))]

    steps, own, ridge = np.array(forward_steps(inside.ndim, corners=True)), beside(np.zeros(inside.ndim, int)), inside
    for step in steps:
        ridge = ridge & (np.maximum(beside(step), beside(-step)) < own + SLOPE * np.linalg.norm(step * scale))
    radii, shifts, sides = own[ridge], [], []
    for step, side in zip(np.eye(inside.ndim, dtype=int), scale, strict=True):
        before, after = beside(-step)[ridge], beside(step)[ridge]
        # The middle of a layer with an even number of pixels lies between two of them.
        shifts.append(np.where(radii >= np.maximum(before, after), np.abs(after - before) / 2, 0))
        sides.append((radii - np.minimum(before, after)) / side)
    # A depth reaches to the centre of the pixel outside, half a pixel beyond the edge.
    diameters = 2 * (radii + np.max(shifts, axis=0)) - scale[np.argmax(sides, axis=0)]
    thickness = np.zeros((1, *inside.shape)[-3:], np.float32)
    centres = np.argwhere(ridge.reshape(thickness.shape))
    for start, stop in spans(len(centres), BALLS_AT_ONCE):
        check_cancelled()
        balls = centres[start:stop], radii[start:stop], diameters[start:stop].astype(np.float32)
        _paint_balls(thickness, *balls, np.append(1, scale)[-3:])
    return thickness.reshape(inside.shape) * inside * np.float32(spacing[-1])


@kernel
def _paint_balls(thickness: Floats, centres: Array, radii: Floats, diameters: Floats, scale: Array) -> None:
    depth, height, width = thickness.shape
    for ball in range(len(radii)):
        (z0, y0, x0), radius = centres[ball], radii[ball]
        deep, tall = int(radius / scale[0]), int(radius / scale[1])
        for z in range(max(0, z0 - deep), min(depth, z0 + deep + 1)):
            for y in range(max(0, y0 - tall), min(height, y0 + tall + 1)):
                left = radius**2 - ((z - z0) * scale[0]) ** 2 - ((y - y0) * scale[1]) ** 2
                if left >= 0:
                    wide = int(math.sqrt(left))
                    row = thickness[z, y, max(0, x0 - wide) : min(width, x0 + wide + 1)]
                    for x in range(len(row)):
                        row[x] = max(row[x], diameters[ball])
