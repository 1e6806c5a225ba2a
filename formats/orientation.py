"""How a picture's stored pixels are turned to stand upright.

Treebrush works on the upright picture, as viewers show it. ilastik, ImageJ, Labkit and QuPath work on the stored one.
"""

from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.data.arrays import Array


@dataclass(frozen=True)
class Orientation:
    """First rows and columns change places, then either runs backwards.

    Points are (n, 2) x, y from the outer corner of the first pixel, and `shape` is the upright picture's.
    """

    swapped: bool = False
    flip_rows: bool = False
    flip_columns: bool = False

    def other_shape(self, shape: tuple[int, int]) -> tuple[int, int]:
        """The upright shape from the stored one, or the reverse."""
        return shape[::-1] if self.swapped else shape

    def upright(self, stored: Array) -> Array:
        """A view of (h, w, ...) pixels."""
        pixels = stored.swapaxes(0, 1) if self.swapped else stored
        return pixels[:: -1 if self.flip_rows else 1, :: -1 if self.flip_columns else 1]

    def upright_points(self, stored: Array, shape: tuple[int, int]) -> Array:
        return self._flipped(stored[:, ::-1] if self.swapped else stored, shape)

    def stored_points(self, upright: Array, shape: tuple[int, int]) -> Array:
        return self._flipped(upright, shape)[:, :: -1 if self.swapped else 1]

    def _flipped(self, points: Array, shape: tuple[int, int]) -> Array:
        return np.where((self.flip_columns, self.flip_rows), shape[::-1] - points, points)


UPRIGHT = Orientation()
# By the value of the EXIF and TIFF tag.
ORIENTATIONS = {
    2: Orientation(False, False, True),
    3: Orientation(False, True, True),
    4: Orientation(False, True, False),
    5: Orientation(True, False, False),
    6: Orientation(True, False, True),
    7: Orientation(True, True, True),
    8: Orientation(True, True, False),
}
