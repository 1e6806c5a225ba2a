"""A change of exposure and sharpness that is applied to a slice before its features are computed."""

from dataclasses import dataclass

import numpy as np

from treebrush.algorithms.data.arrays import Array, Floats
from treebrush.algorithms.features.structure import blur

REACH = 24  # pixels, beyond which the strongest sharpening has no say


@dataclass(frozen=True)
class Correction:
    gain: tuple[float, ...] = ()  # for each channel
    offset: tuple[float, ...] = ()
    blur: float = 0.0  # a Gaussian's deviation, which is applied; or undone, if there are rounds
    rounds: int = 0  # of Van Cittert's iteration

    @property
    def halo(self) -> int:
        return REACH if self.blur else 0

    @property
    def causes(self) -> list[str]:
        """How the image differed, in a user's words."""
        sharpness = ["softer focus" if self.rounds else "more noise"] if self.blur else []
        return ["another exposure"] * bool(self.gain) + sharpness

    def __call__(self, pixels: Array) -> Array:
        """Return the corrected (h, w, C) pixels. Those without data stay so."""
        if self.gain:
            with np.errstate(over="ignore"):  # what overflows counts as missing
                pixels = (pixels * np.array(self.gain) + self.offset).astype(np.float32)
        if self.blur:
            pixels = np.dstack([self._filtered(each.astype(np.float32)) for each in np.moveaxis(pixels, 2, 0)])
        return pixels

    def _filtered(self, values: Floats) -> Array:
        known = np.abs(values) < np.finfo(np.float32).max / 100
        level = np.median(values[known][::16]) if known.any() else 0
        given = sharp = np.where(known, values - level, 0).astype(np.float32)
        for _ in range(self.rounds):
            sharp = sharp + given - blur(sharp, self.blur)
        return np.where(known, level + (sharp if self.rounds else blur(given, self.blur)), values)


NO_CORRECTION = Correction()
