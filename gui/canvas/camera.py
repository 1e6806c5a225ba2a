"""Which part of the image a pane of the canvas shows, and how large."""

import math
from dataclasses import dataclass, replace

from PySide6.QtCore import QPointF, QRectF

from treebrush.algorithms.data.region import Region
from treebrush.project.editing.painting import Point

SURROUNDINGS = 64  # image pixels
MOST_ZOOM = 64.0
LEAST_SHARE = 0.25  # of the zoom that fits
FIT_SHARE = 0.97


@dataclass(frozen=True)
class Camera:
    shape: tuple[int, int] = (1, 1)  # the image's
    width: float = 1  # the pane's, in Qt's logical pixels
    height: float = 1
    density: float = 1  # device pixels per logical pixel
    zoom: float = 1  # logical pixels per image pixel
    centre: Point = (0, 0)

    def to_image(self, position: QPointF) -> Point:
        y, x = self.centre
        return y + (position.y() - self.height / 2) / self.zoom, x + (position.x() - self.width / 2) / self.zoom

    def to_pane(self, point: Point) -> QPointF:
        y, x = self.centre
        return QPointF((point[1] - x) * self.zoom + self.width / 2, (point[0] - y) * self.zoom + self.height / 2)

    def rectangle(self, region: Region) -> QRectF:
        """Where a region's samples lie, each covering `step` pixels."""
        rows, columns = region.shape
        far = (region.top + rows * region.step, region.left + columns * region.step)
        return QRectF(self.to_pane((region.top, region.left)), self.to_pane(far))

    @property
    def magnification(self) -> float:
        """Device pixels per image pixel."""
        return self.zoom * self.density

    @property
    def view(self) -> Region:
        """The visible pixels, thinned to about the screen's resolution on a grid that stays put while panning."""
        step = max(1, round(1 / self.magnification))
        top, left = (math.floor(value / step) * step for value in self.to_image(QPointF(0, 0)))
        bottom, right = map(math.ceil, self.to_image(QPointF(self.width, self.height)))
        return Region(top, left, bottom, right, step).within(self.shape)

    def fitted(self) -> "Camera":
        return self.framing(Region.whole(self.shape))

    def framing(self, region: Region) -> "Camera":
        top, left, bottom, right = region.top, region.left, region.bottom, region.right
        zoom = FIT_SHARE * min(self.height / max(1, bottom - top), self.width / max(1, right - left))
        return replace(self, zoom=min(zoom, MOST_ZOOM), centre=((top + bottom) / 2, (left + right) / 2))

    def around(self, region: Region) -> "Camera":
        """Framing a place with enough of its surroundings to tell its class."""
        return self.framing(region.within(self.shape, SURROUNDINGS))

    def showing(self, point: Point, margin: float) -> "Camera":
        """Panned just enough for the point to lie `margin` inside the pane."""
        at = self.to_pane(point)
        inside = QPointF(min(max(at.x(), margin), self.width - margin), min(max(at.y(), margin), self.height - margin))
        return self.panned(inside - at)

    def zoomed(self, factor: float, about: QPointF | None = None) -> "Camera":
        """The point under `about`, or the middle, stays where it is."""
        least = min(1 / self.density, LEAST_SHARE * self.fitted().zoom)
        zoomed = replace(self, zoom=min(MOST_ZOOM, max(least, self.zoom * factor)))
        return zoomed if about is None else zoomed.panned(about - zoomed.to_pane(self.to_image(about)))

    def panned(self, shift: QPointF) -> "Camera":
        """Some of the image always stays in sight."""

        def kept(value: float, length: int, room: float) -> float:
            slack = 0.45 * room / self.zoom
            return min(length + slack, max(-slack, value))

        y, x = self.centre[0] - shift.y() / self.zoom, self.centre[1] - shift.x() / self.zoom
        return replace(self, centre=(kept(y, self.shape[0], self.height), kept(x, self.shape[1], self.width)))
