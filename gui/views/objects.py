"""Views of the objects: each in a colour of its own, and their local thickness."""

from collections.abc import Callable

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.gui.canvas.lines import edges, enlarged
from treebrush.gui.canvas.picture import Picture, argb
from treebrush.gui.canvas.view import ColourBar, View, ViewInput, shade
from treebrush.gui.state.analysis import Findings
from treebrush.project.project import PaintClass
from treebrush.resources.colours import LISTED, class_colour

COLOURS = np.array([argb(class_colour(len(LISTED) + at)) for at in range(1, 252)], np.uint32)
EDGE = np.uint32(0xFF000000)
THIN_TO_THICK = ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725")


class ObjectsView(View):
    name, key = "Objects", "J"
    tip = "Each object in a colour of its own"
    opacity = 0.55

    def render(self, given: ViewInput) -> list[Picture]:
        if not (findings := given.findings) or (place := given.place_in_findings) is None:
            return []
        objects, numbers = (
            findings.analysis.report.objects,
            enlarged(findings.numbers[place], given.region, given.magnification),
        )
        # By place and not by number, so that an edit recolours only the objects that it changes.
        top, left = objects.boxes[:, 0, -2:].T
        colours = COLOURS[(37 * top + 11 * left) % len(COLOURS)] * (given.colours[objects.classes] > 0)
        pixels = np.append(np.uint32(0), colours).take(numbers)
        pixels[_seams(numbers, given.density) & (pixels > 0)] = EDGE
        return [given.picture(pixels)]


class ThicknessView(View):
    name, key = "Thickness", "Shift+H"
    tip = "The local thickness of the objects. The Measure tab has its figures"
    opacity = 0.8

    def __init__(self, findings: Callable[[], Findings | None]) -> None:
        self._findings = findings  # for the colour bar, which the GUI thread draws

    def render(self, given: ViewInput) -> list[Picture]:
        if not (findings := given.findings) or (place := given.place_in_findings) is None:
            return []
        whole = findings.analysis.thickness.reshape(findings.numbers.shape)
        return [given.picture(shade(whole[place] / (whole.max() or 1), THIN_TO_THICK) * (whole[place] > 0))]

    def colour_bar(self, chosen: PaintClass | None) -> ColourBar:
        findings, top = self._findings(), ""
        if findings and "max_thickness" in findings.columns:
            top = f"{np.nanmax(findings.columns['max_thickness'], initial=0):.3g} {findings.analysis.report.unit}"
        return ColourBar("Local thickness", "0", top, THIN_TO_THICK)


def _seams(numbers: Array, density: float) -> Array:
    """The cells where two objects touch."""
    return edges(numbers, density) & ~edges(numbers > 0, density)
