"""The view of the sorted objects."""

import numpy as np

from treebrush.gui.canvas.lines import edges, enlarged
from treebrush.gui.canvas.picture import Picture, colour_table
from treebrush.gui.canvas.view import View, ViewInput

WHITE = np.uint32(0xFFFFFFFF)


class KindsView(View):
    name, key = "Classified objects", "Shift+O"
    tip = "Each classified object in its kind's colour"
    opacity = 0.6

    def render(self, given: ViewInput) -> list[Picture]:
        findings, region, plane = given.findings, given.region, given.result.request.plane
        if not (
            findings
            and plane in findings.analysis.planes
            and findings.mask.shape[1:] == given.result.request.image.shape
        ):
            return []
        kinds = findings.analysis.report.kinds
        numbers = enlarged(
            findings.numbers[plane - findings.analysis.planes.start][region.slices], region, given.magnification
        )
        if kinds is None:
            return [given.picture(edges(numbers, given.density) * WHITE)]
        colours = colour_table(findings.project.kinds).take(np.append(0, kinds.numbers))
        pixels = colours.take(numbers)
        pixels[edges(numbers, given.density) & (pixels == 0)] = WHITE
        return [given.picture(pixels)]
