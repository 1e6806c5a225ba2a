"""The view of the sorted objects."""

import numpy as np

from treebrush.gui.canvas.lines import edges, enlarged
from treebrush.gui.canvas.marks import WHITE
from treebrush.gui.canvas.picture import Picture, colour_table
from treebrush.gui.canvas.view import View, ViewInput
from treebrush.project.project import PaintClass


class KindsView(View):
    name, key = "Classified objects", "Shift+O"
    tip = "Each classified object in its type's colour"
    opacity = 0.6

    def render(self, given: ViewInput) -> list[Picture]:
        if not (findings := given.findings) or (place := given.place_in_findings) is None:
            return []
        kinds = findings.analysis.report.kinds
        numbers = enlarged(findings.numbers[place], given.region, given.magnification)
        if kinds is None:
            return [given.picture(edges(numbers, given.density) * WHITE)]
        table = colour_table(PaintClass(number, "", colour) for number, colour in kinds.legend.colours.items())
        colours = table.take(np.append(0, kinds.numbers))
        pixels = colours.take(numbers)
        pixels[edges(numbers, given.density) & (pixels == 0)] = WHITE
        return [given.picture(pixels)]
