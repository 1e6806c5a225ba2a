"""What is drawn over the image: the regions, the touch-ups, what is accepted, the picked object and the examples."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from treebrush.algorithms.data.arrays import Array, Flags
from treebrush.algorithms.data.region import Region
from treebrush.algorithms.data.strokes import Strokes
from treebrush.gui.canvas.camera import Camera
from treebrush.gui.canvas.canvas import Canvas
from treebrush.gui.canvas.layers import Layer
from treebrush.gui.canvas.lines import CELL_WIDTH, MARK_RADIUS, edges, enlarged, line_cells
from treebrush.gui.canvas.picture import Picture
from treebrush.gui.state.analysis import Findings

MOST_NAMES = 50
STRIPE_PITCH = 7  # in lines
# Premultiplied 0xAARRGGBB.
WHITE, BLACK, VEIL, STRIPE, GLOW = map(np.uint32, (0xFFFFFFFF, 0xD0000000, 0x8C000000, 0xC0808080, 0x50505050))
FLASH = np.uint32(0x90909090)
TICK_PITCH = 36  # in lines
TICK = np.array([(4, 0), (5, 1), (6, 2), (5, 3), (4, 4), (3, 5), (2, 6), (1, 7)])  # rows and columns


class DrawnLayer(Layer):
    """`draw_view(camera, *inputs())` runs on an executor, whenever the inputs or the camera change."""

    def __init__(
        self, canvas: Canvas, inputs: Callable[[], tuple[object, ...]], draw_view: Callable[..., Array]
    ) -> None:
        super().__init__(canvas)
        self._inputs, self._draw_view = inputs, draw_view
        self._drawn: object = None
        self._picture: Picture | None = None
        self._executor = self.session.tasks.executor(self._take)
        canvas.layers.append(self)
        canvas.camera_moved.connect(self.refresh)

    def refresh(self) -> None:
        """With no inputs, nothing is drawn."""
        inputs, camera = self._inputs(), self.canvas.camera
        if (wanted := inputs and (inputs, camera)) == self._drawn:
            return
        self._drawn = wanted
        if inputs:
            self._executor.submit(lambda: Picture(camera.view, self._draw_view(camera, *inputs)))
        else:
            self._executor.cancel()
            self._take(None)

    def draw(self, painter: QPainter, pane: int) -> None:
        if self._picture:
            self._picture.draw(painter, self.canvas.camera)

    def _take(self, picture: Picture | None) -> None:
        self._picture = picture
        self.canvas.update()


def _outline(pixels: Array, inside: Flags, camera: Camera) -> None:
    """White within and black without, which shows on any image."""
    edge = edges(inside, camera.density)
    pixels[edge] = np.where(inside[edge], WHITE, BLACK)


def draw_regions(
    camera: Camera, excluded: Strokes | None, measured: Strokes | None, touch_ups: Strokes | None
) -> Array:
    """The excluded region is striped, and what lies outside the measured one is dimmed."""
    on_screen = partial(enlarged, region=camera.view, magnification=camera.magnification)
    pixels = on_screen(np.zeros(camera.view.shape, np.uint32))
    if touch_ups:
        _outline(pixels, on_screen(touch_ups.read(camera.view) > 0), camera)
    if measured:
        inside = on_screen(measured.read(camera.view) > 0)
        pixels[~inside] = VEIL
        _outline(pixels, inside, camera)
    if excluded:
        inside = on_screen(excluded.read(camera.view) > 0)
        width = line_cells(camera.density)
        rows, columns = (np.arange(side, dtype=np.int32) // width % STRIPE_PITCH for side in inside.shape)
        np.copyto(pixels, np.where(rows[:, None] == STRIPE_PITCH - 1 - columns, STRIPE, VEIL), where=inside)
        _outline(pixels, inside, camera)
    return pixels


def draw_accepted(camera: Camera, accepted: Strokes) -> Array:
    """What is accepted has an outline and a pattern of ticks, which leaves the result's colours as they are."""
    inside = enlarged(accepted.read(camera.view) > 0, camera.view, camera.magnification)
    # Where the view is not enlarged, a cell can be narrower than a line should be.
    cell = camera.magnification * camera.view.step * camera.view.shape[0] / max(1, len(inside))
    width = max(1, round(camera.density * CELL_WIDTH / cell))
    pattern = np.zeros((TICK_PITCH, TICK_PITCH), np.uint32)
    for down, colour in ((2, BLACK), (1, WHITE), (0, WHITE)):
        pattern[TICK[:, 0] + TICK_PITCH // 4 + down, TICK[:, 1] + TICK_PITCH // 4] = colour
    pattern = pattern | np.roll(pattern, TICK_PITCH // 2, (0, 1))
    rows, columns = (np.arange(side) // width % TICK_PITCH for side in inside.shape)
    pixels: Array = pattern[rows][:, columns] * inside
    _outline(pixels, inside, camera)
    return pixels


def draw_changes(camera: Camera, changed: Flags, region: Region) -> Array:
    """The pixels of `region` that have changed are lit up and outlined."""
    inside = enlarged(changed, region, camera.magnification)
    pixels: Array = FLASH * inside
    _outline(pixels, inside, camera)
    return pixels


def draw_objects(camera: Camera, findings: Findings, plane: int, selection: int) -> Array:
    """The cuts between touching objects, and the picked object."""
    on_screen = partial(enlarged, region=camera.view, magnification=camera.magnification)
    place = (plane - findings.analysis.planes.start, *camera.view.slices)
    numbers = on_screen(findings.numbers[place])
    pixels = np.zeros(numbers.shape, np.uint32)
    classes = np.append(0, findings.analysis.report.objects.classes).take(numbers)
    pixels[edges(numbers, camera.density) & ~edges(classes, camera.density)] = BLACK
    if selection:
        pixels[numbers == selection] = GLOW
        _outline(pixels, numbers == selection, camera)
    return pixels


def draw_named_regions(camera: Camera, regions: Strokes) -> Array:
    return edges(enlarged(regions.read(camera.view), camera.view, camera.magnification), camera.density) * WHITE


class RegionNames(Layer):
    """Each named region's name, at one of its first pixels."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._regions: Strokes | None = None
        self._places: dict[int, tuple[int, int]] = {}
        self._executor = self.session.tasks.executor(self._take)
        canvas.layers.append(self)

    def refresh(self) -> None:
        if (regions := self.session.entry.regions if self.session.entry else None) is not self._regions:
            self._regions = regions
            self._executor.submit(partial(_first_pixels, regions))

    def draw(self, painter: QPainter, pane: int) -> None:
        for number, name in enumerate(self.session.entry.region_names[:MOST_NAMES] if self.session.entry else (), 1):
            if place := self._places.get(number):
                box = QRectF(painter.fontMetrics().boundingRect(name).adjusted(-4, -1, 4, 1))
                box.moveTopLeft(self.canvas.camera.to_pane(place))
                painter.fillRect(box, QColor(0, 0, 0, 170))
                painter.setPen(QColor("white"))
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, name)

    def _take(self, places: dict[int, tuple[int, int]]) -> None:
        self._places = places
        self.canvas.update()


def _first_pixels(regions: Strokes | None) -> dict[int, tuple[int, int]]:
    places: dict[int, tuple[int, int]] = {}
    for (top, left), tile in sorted(regions.tiles.items()) if regions else ():
        for number in tile.counts.keys() - places.keys():
            row, column = np.argwhere(tile.labels == number)[0].tolist()
            places[number] = top + row, left + column
    return places


class ExampleLayer(Layer):
    """A dot on each example, and a hollow one where it has lost its object."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self.visible = False
        canvas.layers.append(self)

    def draw(self, painter: QPainter, pane: int) -> None:
        entry, findings = self.session.entry, self.session.analysis.findings
        colours = {kind.number: kind.colour for kind in self.session.project.kinds}
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for example in entry.examples if entry else ():
            if example.plane == self.session.plane:
                colour = QColor(colours.get(example.kind, "grey"))
                lost = findings is not None and example in findings.analysis.missed
                centre = self.canvas.camera.to_pane((example.row + 0.5, example.column + 0.5))
                painter.setBrush(QColor("black") if lost else colour)
                for pen in (QPen(QColor("black"), 4), QPen(colour if lost else QColor("white"), 2)):
                    painter.setPen(pen)
                    painter.drawEllipse(centre, MARK_RADIUS - 1, MARK_RADIUS - 1)
