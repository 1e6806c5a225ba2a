"""Colours a side view: the image, the result and the strokes on a section. Any thread may."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from treebrush.algorithms.compute.threads import check_cancelled
from treebrush.algorithms.data.arrays import Array, Labels
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.section import Section
from treebrush.algorithms.data.strokes import Strokes
from treebrush.algorithms.objects.options import NO_CLEAN_UP
from treebrush.formats.composite import ChannelLook, composite
from treebrush.formats.image import Image
from treebrush.gui.canvas.lines import CELL_WIDTH, edges
from treebrush.gui.canvas.picture import Picture, colour_table
from treebrush.gui.requests import Snapshot
from treebrush.gui.state.analysis import Findings
from treebrush.gui.state.sides import SideResult
from treebrush.project.results.finishing import Finish, finished


def extent(section: Section) -> Region:
    """Return where a section's pictures lie: slices from the volume's first on, by pixels from the image's edge."""
    return Region(0, section.along.start, len(section.planes), section.along.stop)


def image_picture(image: Image, section: Section, looks: tuple[ChannelLook, ...], most_slices: int) -> Picture:
    lines = []
    for plane in section.some_planes(most_slices):
        check_cancelled()
        lines.append(image.read(section.region, plane))
    return Picture(extent(section), composite(section.flat(np.stack(lines)), looks), opaque=True)


def finished_mask(result: SideResult, now: Snapshot, findings: Findings | None, as_batch: bool) -> Labels:
    """Return the mask as it is exported. Its clean-up needs the whole volume, which only the findings have."""
    section, finish = result.section, Finish.of(now.project, now.entry)
    if as_batch:
        finish = replace(finish, touch_ups={})
    elif finish.cleans and findings and (findings.project, findings.analysis.planes) == (now.project, section.planes):
        return section.flat(findings.mask[:, *section.region.slices])
    lines = np.expand_dims(result.mask(), 2 - section.axis)
    return section.flat(finished(lines, replace(finish, clean_up=NO_CLEAN_UP), section.planes.start, section.region))


def mask_picture(mask: Labels, section: Section, now: Snapshot, background: int) -> Picture:
    return Picture(extent(section), colour_table(now.project.classes).take(mask * (mask != background)))


def outline_picture(
    mask: Labels, section: Section, now: Snapshot, seen: Region, magnification: float, density: float
) -> Picture:
    """Return the boundaries in the part that is `seen`, in lines of one width whichever way they run."""
    mask = mask[seen.relative_to(extent(section)).slices]
    cells = np.ceil(np.multiply(mask.shape, (section.spacing, 1)) * magnification / CELL_WIDTH).astype(int)
    rows, columns = (np.arange(many) * own // many for own, many in zip(mask.shape, cells, strict=True))
    mask = mask[rows][:, columns]
    return Picture(seen, colour_table(now.project.classes).take(mask * edges(mask, density)))


class StrokesPicture:
    """The strokes on a section. Only the slices whose strokes have changed are coloured again."""

    def __init__(self, section: Section, colours: Array) -> None:
        self.picture = Picture(extent(section), np.zeros(section.shape, np.uint32))
        self._section, self._colours = section, colours
        self._drawn: Mapping[int, Strokes] = {}

    def follow(self, strokes: Mapping[int, Strokes]) -> bool:
        """Return whether any slice has changed."""
        planes, region = self._section.planes, self._section.region
        changed = [at for at in {*strokes, *self._drawn} if at in planes and strokes.get(at) is not self._drawn.get(at)]
        for plane in changed:
            labels = strokes[plane].read(region).ravel() if plane in strokes else 0
            self.picture.pixels[plane - planes.start] = self._colours.take(labels)
        self._drawn = strokes
        return bool(changed)
