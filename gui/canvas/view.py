"""What every view has. Pass one to `window.add_view`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from treebrush.algorithms.data.arrays import Array
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import Strokes
from treebrush.gui.canvas.picture import Picture, colour_table
from treebrush.gui.requests import Result
from treebrush.gui.state.analysis import Findings
from treebrush.project.project import PaintClass, Project
from treebrush.resources.colours import to_rgb


@dataclass(frozen=True)
class ViewInput:
    """All that a view renders from, frozen: a result, the part of it that is in sight, and the work around it."""

    result: Result
    view: Region
    magnification: float  # device pixels per image pixel
    density: float  # device pixels per logical pixel
    project: Project
    current_class: int
    truth: Strokes | None
    findings: Findings | None
    background: int = 0  # a class, or 0

    @cached_property
    def colours(self) -> Array:
        return colour_table(self.project.classes)

    @cached_property
    def tints(self) -> Array:
        """The colours that cover the image: the background has none."""
        return colour_table(each for each in self.project.classes if each.number != self.background)

    @property
    def place_in_findings(self) -> tuple[int, slice, slice] | None:
        """Where `region` lies in the arrays of the findings, if those are about this plane."""
        findings, request = self.findings, self.result.request
        if not (findings and request.plane in findings.analysis.planes):
            return None
        at = request.plane - findings.analysis.planes.start
        return (at, *self.region.slices) if findings.mask.shape[1:] == request.image.shape else None

    @cached_property
    def _cells(self) -> Region:
        """The rows and columns of the result's arrays that are in view."""
        covered, view = self.result.segmentation.region, self.view
        stride = max(1, view.step // covered.step)
        pitch = stride * covered.step
        top, left = (view.top - covered.top) // pitch * stride, (view.left - covered.left) // pitch * stride
        bottom, right = -((covered.top - view.bottom) // covered.step), -((covered.left - view.right) // covered.step)
        return Region(top, left, bottom, right, stride).within(covered.shape)

    @property
    def region(self) -> Region:
        """The image's pixels that `crop` picks."""
        covered, cells = self.result.segmentation.region, self._cells
        y, x, step = covered.top, covered.left, covered.step
        top, bottom = y + cells.top * step, y + cells.bottom * step
        return Region(top, x + cells.left * step, bottom, x + cells.right * step, cells.step * step)

    def crop(self, array: Array) -> Array:
        """What is in view of an array laid out as the result's are. It picks pixels and never averages them."""
        return array[self._cells.slices]

    def picture(self, pixels: Array) -> Picture:
        return Picture(self.region, pixels)


@dataclass(frozen=True)
class ColourBar:
    title: str
    low: str
    high: str
    colours: tuple[str, ...]  # evenly spaced


class View:
    name = ""
    key = ""
    tip = ""
    panes: tuple[str, ...] = ("",)  # their titles, side by side
    outlined = False  # whether the side views show boundaries, and not the mask
    opacity = 0.4  # the user's slider changes it

    def render(self, given: ViewInput) -> list[Picture]:
        """Return one picture a pane. This runs off the GUI thread, so it may read nothing but its argument."""
        raise NotImplementedError

    def colour_bar(self, chosen: PaintClass | None) -> ColourBar | None:
        return None


def shade(values: Array, colours: tuple[str, ...], solid: bool = True) -> Array:
    """Values from 0 to 1 as premultiplied 0xAARRGGBB along a colour bar. Unless `solid`, 0 is clear."""
    levels = np.linspace(0, 1, 256)
    alpha = np.ones_like(levels) if solid else np.sqrt(levels)
    table = np.rint(255 * alpha).astype(np.uint32)
    for primary in np.array([to_rgb(colour) for colour in colours]).T:
        amounts = alpha * np.interp(levels, np.linspace(0, 1, len(colours)), primary)
        table = table << 8 | np.rint(amounts).astype(np.uint32)
    return table.take((np.fmin(np.fmax(values, 0), 1) * 255 + 0.5).astype(np.uint8))
