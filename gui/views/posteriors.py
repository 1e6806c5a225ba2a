"""Views of how sure the result is."""

import numpy as np

from treebrush.algorithms.quality.doubt import uncertainty
from treebrush.gui.canvas.picture import Picture
from treebrush.gui.canvas.view import ColourBar, View, ViewInput, shade
from treebrush.project.project import PaintClass

# Both grow steadily lighter, so they read the same with any colour vision.
PROBABILITY_COLOURS = ("#2b0a57", "#35548c", "#1f918c", "#62c962", "#fbe723")
UNCERTAINTY_COLOURS = ("#50127b", "#e0307a", "#ff8c42", "#fff59d")


class PosteriorView(View):
    name, key = "Probability", "R"
    tip = "The chosen class's posterior map: how likely each pixel is to belong to it"
    opacity = 0.8

    def render(self, given: ViewInput) -> list[Picture]:
        result = given.result.segmentation
        classes, known = list(result.classes), given.crop(result.mask) > 0
        if given.current_class in classes:
            values = given.crop(result.posteriors)[..., classes.index(given.current_class)]
        else:
            values = np.zeros(known.shape, np.float32)
        return [given.picture(shade(values, PROBABILITY_COLOURS) * known)]

    def colour_bar(self, chosen: PaintClass | None) -> ColourBar | None:
        return ColourBar(f"Probability of {chosen.name}", "0", "1", PROBABILITY_COLOURS) if chosen else None


class UncertaintyView(View):
    name, key = "Uncertainty", "U"
    tip = "Where the two likeliest classes are close. Strokes there help most"
    opacity = 0.9

    def render(self, given: ViewInput) -> list[Picture]:
        result = given.result.segmentation
        doubt = uncertainty(given.crop(result.posteriors)) * (given.crop(result.mask) > 0)
        return [given.picture(shade(doubt, UNCERTAINTY_COLOURS, solid=False))]

    def colour_bar(self, chosen: PaintClass | None) -> ColourBar:
        return ColourBar("Uncertainty", "sure", "a toss-up", UNCERTAINTY_COLOURS)
