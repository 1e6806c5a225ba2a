"""Views of which class each pixel got."""

import numpy as np

from treebrush.algorithms.quality.agreement import wrong_pixels
from treebrush.gui.canvas.lines import edges, enlarged
from treebrush.gui.canvas.picture import Picture
from treebrush.gui.canvas.view import View, ViewInput

HALF_WHITE = np.uint32(0xFF808080)


class MaskView(View):
    name, key = "Mask", "M"
    tip = "Each pixel in its class's colour. The background is left bare"

    def render(self, given: ViewInput) -> list[Picture]:
        """Each area has a pale rim, since a tint alone is lost on a dark image of a like colour."""
        mask = given.crop(given.result.segmentation.mask)
        pixels, rim = given.tints.take(mask), np.flatnonzero(edges(mask, given.density))
        tints = pixels.take(rim)
        pixels.put(rim, (tints >> 1 | HALF_WHITE) * (tints > 0))
        return [given.picture(pixels)]


class OutlineView(View):
    name, key = "Outlines", "O"
    tip = "The boundaries alone, each side in its class's colour"
    outlined, opacity = True, 1.0

    def render(self, given: ViewInput) -> list[Picture]:
        mask = enlarged(given.crop(given.result.segmentation.mask), given.region, given.magnification)
        return [given.picture(given.colours.take(mask * edges(mask, given.density)))]


class WrongView(View):
    name, key = "Wrong pixels", "W"
    tip = "Where the result differs from the truth mask, in the colour of the true class"
    panes = ("Wrong pixels, in the colour of their true class",)
    opacity = 0.9

    def render(self, given: ViewInput) -> list[Picture]:
        mask = given.crop(given.result.segmentation.mask)
        truth = given.truth.read(given.region) if given.truth else np.zeros_like(mask)
        return [given.picture(given.colours.take(truth * wrong_pixels(mask, truth)))]


class ComparisonView(View):
    name, key = "Effect of smoothing", "C"
    tip = "Each pixel judged alone (independent training), beside the smoothed result"
    panes = ("Without smoothing", "With smoothing")
    opacity = 0.55

    def render(self, given: ViewInput) -> list[Picture]:
        result = given.result.segmentation
        mask = given.crop(result.mask)
        independent = np.asarray(result.classes).take(given.crop(result.independent).argmax(axis=2)) * (mask > 0)
        return [given.picture(given.tints.take(labels)) for labels in (independent, mask)]
